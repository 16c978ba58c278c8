"""Puts saved results into the manual's performance page."""

import re

from bench import plots
from bench.errors import BenchError
from bench.results import Results
from rig import paths

PAGE = paths.CHECKOUT / "Documentation/performance.rst"
PLOTS = PAGE.with_suffix("")

_CONDITIONS = (
    "Measured on {date} with Linux {kernel} in QEMU {qemu}, on a host with {host}\n"
    "and a load average of {load}."
)


def refresh(suite: str, results: Results) -> None:
    page = splice(PAGE.read_text(), f"{suite}-conditions", _CONDITIONS.format(**results.conditions))
    for table in results.tables:
        page = splice(page, table.key, table.text())
    PAGE.write_text(page)
    plots.draw(results, PLOTS)


def splice(page: str, key: str, text: str) -> str:
    """Replaces what stands between the comments `.. begin KEY` and `.. end KEY`."""
    begin, end = f".. begin {key}\n", f".. end {key}\n"
    region = re.compile(f"{re.escape(begin)}.*?{re.escape(end)}", re.DOTALL)
    page, count = region.subn(lambda _: f"{begin}\n{text}\n\n{end}", page)
    if count != 1:
        raise BenchError(f"the page needs one '{begin.strip()}' and one '{end.strip()}'")
    return page
