"""QEMU's trace of a card's register accesses."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from rig.errors import RigError
from rig.qmp import Monitor

_EVENTS = "memory_region_ops_*"
_LINE = re.compile(r"memory_region_ops_(read|write) .* addr (0x\w+) value (0x\w+) ")


class Access(NamedTuple):
    kind: Literal["read", "write"]
    offset: int
    value: int


def parse(lines: Iterable[str], registers: range) -> Iterator[Access]:
    """The accesses that fall in `registers`, a range of bus addresses."""
    for line in lines:
        if (match := _LINE.search(line)) and (address := int(match[2], 16)) in registers:
            kind: Literal["read", "write"] = "read" if match[1] == "read" else "write"
            yield Access(kind, address - registers.start, int(match[3], 16))


@contextmanager
def record(monitor: Monitor, log: Path, card: str) -> Iterator[list[Access]]:
    """The list is filled when the block ends. `log` is the file given to QEMU's -D."""
    registers = _first_bar(monitor, card)
    accesses: list[Access] = []
    start = log.stat().st_size
    monitor.execute("trace-event-set-state", {"name": _EVENTS, "enable": True})
    try:
        yield accesses
    finally:
        monitor.execute("trace-event-set-state", {"name": _EVENTS, "enable": False})
    with log.open(errors="replace") as lines:
        lines.seek(start)
        accesses.extend(parse(lines, registers))


def _first_bar(monitor: Monitor, card: str) -> range:
    for bus in monitor.execute("query-pci", {}):
        for device in bus["devices"]:
            if device["qdev_id"] == card:
                bar = next(region for region in device["regions"] if region["bar"] == 0)
                return range(bar["address"], bar["address"] + bar["size"])
    raise RigError(f"QEMU has no PCI device with the id '{card}'")
