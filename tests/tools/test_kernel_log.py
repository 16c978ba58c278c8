"""Telling the kernel's reports from its ordinary messages."""

import pytest

from rig.kernel_log import find_report


@pytest.mark.parametrize(
    "message",
    [
        "DMA-API: debugging out of memory - disabling",
        "turning off the locking correctness validator.",
        "kmemleak: Kernel memory leak detector disabled",
        "ODEBUG: Out of memory. ODEBUG disabled",
    ],
)
def test_a_checker_that_gives_up_is_a_report(message):
    assert find_report([f"[  81.204511] {message}"])


@pytest.mark.parametrize(
    "message",
    [
        "DMA-API: debugging enabled by kernel config",
        "kmemleak: Kernel memory leak detector initialized (mem pool available: 15032)",
    ],
)
def test_a_checker_that_starts_is_none(message):
    assert not find_report([f"[  81.204511] {message}"])
