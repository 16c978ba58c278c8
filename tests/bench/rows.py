"""The rows of `make bench`: what is measured, in which VM, and what it must come to."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import memory, speed, xdp
from bench.figures import Need
from bench.machines import COUNTING, VIRTIO_PEER, WALL_CLOCK
from rig.guest import Config, Guest


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    measure: Callable[[Guest], float]
    need: Need | None = None
    machine: Config = COUNTING
    runs: int = 3
    relative: bool = True


def _at_least(ratio: float) -> Need:
    return Need(least=ratio, ratio=True)


def _at_most(ratio: float) -> Need:
    return Need(most=ratio, ratio=True)


_MEMORY = _at_most(1.3)
# The guest's other allocations blur a reading by a few pages.
_NO_GROWTH = Need(most=32)

ROWS = (
    Row("tcp-tso", "TCP, Mbit/s", speed.tcp, _at_least(1.1)),
    Row("tcp-no-tso", "TCP without TSO, Mbit/s", speed.tcp_without_tso, _at_least(1.1)),
    Row("tcp-fixed", "TCP into 128 KiB, Mbit/s", speed.tcp_into_fixed_buffer, _at_least(1)),
    Row("pktgen-send", "60-byte frames sent, /s", speed.frames_sent, _at_least(1.5)),
    Row("pktgen-receive", "Sent and received, /s", speed.frames_delivered, _at_least(1.2)),
    Row("round-trips", "TCP round trips, /s", speed.round_trips, _at_least(1)),
    Row("xdp-drop", "XDP drop, /s", xdp.drop_rate),
    Row("xdp-bounce", "XDP bounce, /s", xdp.bounce_rate),
    Row("xdp-cost", "Instructions per XDP drop", xdp.instructions_per_drop, _at_most(1 / 3)),
    Row("interrupts", "Interrupts per GB of TCP", speed.interrupts_per_gigabyte, _at_most(1)),
    Row(
        "rings",
        "4096 against 256 entries, % cost",
        speed.large_ring_penalty,
        Need(least=-5, most=5),
        runs=1,
        relative=False,
    ),
    Row("memory-idle", "Memory when idle, KiB", memory.before_traffic, _MEMORY, runs=1),
    Row("memory-after", "The same after traffic", memory.after_traffic, _MEMORY, runs=1),
    Row("memory-growth", "Growth, KiB", memory.growth, _NO_GROWTH, runs=1, relative=False),
    Row(
        "registers",
        "Register accesses per ping",
        speed.accesses_per_ping,
        Need(most=8),
        VIRTIO_PEER,
        runs=7,
    ),
    Row(
        "wall-clock",
        "TCP by the wall clock, Mbit/s",
        speed.tcp_by_wall_clock,
        _at_least(1),
        WALL_CLOCK,
        runs=7,
    ),
)
