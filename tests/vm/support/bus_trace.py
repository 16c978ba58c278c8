"""QEMU's trace of all that reaches the only 8254x: memory, I/O ports and configuration space."""

import re
from contextlib import contextmanager

from rig.trace import Access

_STAMP = r"\d+@(?P<time>[\d.]+):"
_REGION = re.compile(
    _STAMP + r"memory_region_ops_(?P<kind>\w+) .* addr (?P<at>\w+) value (?P<value>\w+) "
    r".* name 'e1000-(?P<region>mmio|io)'"
)
_CONFIG = re.compile(_STAMP + r"pci_cfg_write e1000\S* \S+ @(?P<at>\w+) <- (?P<value>\w+)")
_BAR_SIZES = {"mmio": 128 << 10, "io": 64}


class Event(Access):
    """Its kind may also be "port" or "config", for a write there. `time` is in seconds."""

    time: float


def _parse(line):
    if match := _REGION.match(line):
        kind = match["kind"] if match["region"] == "mmio" else "port"
        offset = int(match["at"], 16) % _BAR_SIZES[match["region"]]
    elif match := _CONFIG.match(line):
        kind, offset = "config", int(match["at"], 16)
    else:
        return None
    event = Event(kind, offset, int(match["value"], 16))
    event.time = float(match["time"])
    return event


@contextmanager
def bus_trace(guest):
    """Like `guest.trace()`."""
    log = guest.trace_log
    events, start = [], log.stat().st_size
    guest.qmp("trace-event-set-state", name="pci_cfg_write", enable=True)
    with guest.trace():
        yield events
    guest.qmp("trace-event-set-state", name="pci_cfg_write", enable=False)
    with log.open(errors="replace") as lines:
        lines.seek(start)
        events.extend(filter(None, map(_parse, lines)))
