"""Telling a kernel's reports of trouble from its ordinary messages."""

import re
from collections.abc import Sequence

KERNEL_TROUBLE = "the kernel reported trouble"

_REPORT = re.compile(
    r"(\[[^]]*\] ?)*\s*"
    r"(-+\[ cut here \]|WARNING:|BUG:|Oops|kernel BUG|Kernel panic|general protection fault"
    r"|Call Trace:|UBSAN:|INFO: task .* blocked|rcu: INFO:|watchdog: BUG|irq \d+: nobody cared"
    r"|rust_kernel: panicked|unregister_netdevice: waiting"
    r"|DMAR: .*fault"
    # A checker that has given up would let all that follows pass.
    r"|DMA-API: .*disabling|turning off the locking correctness|(kmemleak|ODEBUG): .*disabled)"
)

# What led up to a report often explains it.
_LINES_BEFORE = 10

# From Documentation/admin-guide/tainted-kernels.rst.
_TAINTS = {5: "a bad page", 7: "an oops", 9: "a warning", 14: "a soft lockup"}


def find_report(lines: Sequence[str]) -> list[str]:
    """The log from just before the first warning, oops or BUG on; empty if there is none."""
    for index, line in enumerate(lines):
        if _REPORT.match(line):
            return list(lines[max(0, index - _LINES_BEFORE) :])
    return []


def troubles_in_taint(taint: int) -> list[str]:
    """What the kernel remembers even when its log was silenced."""
    return [trouble for bit, trouble in _TAINTS.items() if taint >> bit & 1]
