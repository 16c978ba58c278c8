"""XDP at eth0: native where the driver has it, and the stack's generic XDP otherwise."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from bench import machines
from bench.errors import BenchError
from bench.figures import OURS
from bench.pktgen import Flood, require_all
from rig import bpf
from rig.guest import Guest
from rig.shell import Shell

FLOOD = Flood(32_000, burst=32)

_TRACING = "/sys/kernel/tracing"
_EVENTS = "irq:irq_handler_entry irq:irq_handler_exit irq:softirq_entry napi:napi_poll"
_EVENT = re.compile(r" (\d+): (\w+): (.*)")


class Dropped(NamedTuple):
    frames: int
    per_second: float


def drop_rate(guest: Guest) -> float:
    with _attached(guest, guest, "drop"):
        return _flood(guest, guest).per_second


def bounce_rate(guest: Guest) -> float:
    with _attached(guest, guest, "bounce"), _attached(guest, guest.peer, "drop"):
        return _flood(guest, guest.peer).per_second


def instructions_per_drop(guest: Guest) -> float:
    """The sender shares the CPU, so a trace tells the receiver's instructions from the rest."""
    with _attached(guest, guest, "drop"):
        guest.run(f"""
            cd {_TRACING}
            echo x86-tsc >trace_clock; echo 4096 >buffer_size_kb; echo {_EVENTS} >set_event
        """)
        try:
            dropped = _flood(guest, guest)
        finally:
            guest.run(f"echo >{_TRACING}/set_event")
        trace = guest.run(f"cat {_TRACING}/trace").stdout
    instructions, frames = receiver_cost(trace.splitlines(), guest.interface)
    require_all(dropped.frames, frames, "are in the trace")
    return instructions / frames


def receiver_cost(trace: Iterable[str], interface: str) -> tuple[int, int]:
    """The clock ticks in an interface's interrupt handler and polls, and the frames polled.

    A poll is traced only at its end. It began where the softirq or the poll before it did.
    """
    ticks = frames = poll_start = handler_start = 0
    handler_is_ours = False
    for match in filter(None, map(_EVENT.search, trace)):
        now, event, words = int(match[1]), match[2], match[3].split()
        if event == "irq_handler_entry":
            handler_start, handler_is_ours = now, f"name={interface}" in words
        elif event == "irq_handler_exit":
            ticks += now - handler_start if handler_is_ours else 0
            # It may have come in the middle of a poll.
            poll_start += now - handler_start
        else:
            if event == "napi_poll" and interface in words:
                ticks += now - poll_start
                frames += int(words[words.index("work") + 1])
            poll_start = now
    return ticks, frames


def _attached(guest: Guest, end: Shell, program: str) -> AbstractContextManager[None]:
    mode = "xdpdrv" if guest.config.driver == OURS else "xdpgeneric"
    attach = f"ip link set {{}} {mode} object {bpf.build(bpf.DROP_AND_BOUNCE)} program {program}"
    return machines.changed(guest, attach, f"ip link set {{}} {mode} off", end, answering=False)


def _flood(guest: Guest, last: Shell) -> Dropped:
    """Counts only the frames that reach the `last` end, since such a flood can overrun a ring."""

    def counts() -> tuple[int, int]:
        received = last.read(f"/sys/class/net/{last.interface}/statistics/rx_packets")
        return int(received), int(last.run("awk '/^Ip: [0-9]/ {print $4}' /proc/net/snmp").stdout)

    before = counts()
    rate = FLOOD.send(guest)
    received, passed = (now - then for now, then in zip(counts(), before, strict=True))
    if passed or not received:
        raise BenchError(f"{received:,} frames reached {last.interface}, and {passed:,} passed XDP")
    return Dropped(received, rate * received / FLOOD.count)
