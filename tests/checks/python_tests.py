"""The pytest tests: those of the rig, and those that drive the VM."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

from checks.tally import Tally
from rig.kernel_log import KERNEL_TROUBLE
from rig.paths import CHECKOUT

# A VM spends much of its time waiting, so this keeps two cores busy.
WORKERS = 3
NOTHING_SELECTED = 5
# More failures than this are not put down to a busy host.
MOST_RETRIED = 5


def test(pattern: str, marks: str, driver: str, report: Path, workers: int = WORKERS) -> Tally:
    """Tests that fail get one more try, alone: an emulated guest can miss a moment under load."""
    options = ("-k", pattern, "-m", marks, f"--driver={driver}")
    first = run_pytest(report, workers, *options)
    if not deserves_retry(first, report):
        return first
    return after_retry(first, run_pytest(report, 1, "--last-failed", "--lfnf=none", *options))


def deserves_retry(first: Tally, report: Path) -> bool:
    """A busy host is no excuse for a report of the kernel's, which may well not come again."""
    few = 0 < len(first.failed) <= MOST_RETRIED
    return few and report.exists() and KERNEL_TROUBLE not in report.read_text()


def after_retry(first: Tally, second: Tally) -> Tally:
    """The first verdict stands unless the second run has judged exactly the tests that failed."""
    repeated = second.passed + len(second.failed) == len(first.failed)
    if not repeated or not set(second.failed) <= set(first.failed):
        return first
    for name in first.failed:
        if name not in second.failed:
            print(f"UNSTEADY {name}: failed, then passed alone")
    return Tally(first.passed + second.passed, second.failed)


def run_pytest(report: Path, workers: int, *options: str) -> Tally:
    report.unlink(missing_ok=True)
    status = subprocess.call(
        [
            *("python3", "-m", "pytest", "-v", "--durations=5", f"--junitxml={report}"),
            *(f"--numprocesses={workers}", "--dist=loadgroup", "-o", f"cache_dir={report.parent}"),
            *(*options, "tests"),
        ],
        cwd=CHECKOUT,
    )
    tally = count(report) if report.exists() else Tally()
    if status not in (0, NOTHING_SELECTED) and not tally.failed:
        tally.failed.append(f"pytest could not run its tests (status {status})")
    return tally


def count(report: Path) -> Tally:
    """A skipped test counts as neither passed nor failed."""
    tally = Tally()
    for case in ElementTree.parse(report).iter("testcase"):
        outcomes = {child.tag for child in case}
        failed = bool(outcomes & {"failure", "error"})
        if failed or "skipped" not in outcomes:
            name = f"{case.get('classname')}::{case.get('name')}".partition("@")[0]
            tally.record(name, not failed)
    return tally
