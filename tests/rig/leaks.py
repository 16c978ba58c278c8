"""Looking for leaks, on the debugging kernel."""

from rig.shell import Shell

_KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak passes over objects that are younger, and over those that changed since its last scan.
_MINIMUM_AGE_SECONDS = 5


def find_leaks(guest: Shell) -> list[str]:
    """Unloads the driver, and gives the pages and allocations that were lost.

    The kernel itself warns of DMA mappings that are left.
    """
    guest.run("[[ ! -e /sys/module/e1000_rs ]] || rmmod e1000_rs")
    return _stalled_page_pools(guest) + _unreferenced_objects(guest)


def _stalled_page_pools(guest: Shell) -> list[str]:
    # An idle CPU keeps freed frames, and with them their pool, until it next receives one.
    guest.run("for cpu in $(seq $(nproc)); do taskset -c $((cpu - 1)) ping -nqc 1 127.0.0.1; done")
    return guest.run("python3 -IS tests/rig/page_pools.py").stdout.splitlines()


def _unreferenced_objects(guest: Shell) -> list[str]:
    command = f"""
        [[ -e {_KMEMLEAK} ]] || exit 0
        echo scan >{_KMEMLEAK}
        sleep {_MINIMUM_AGE_SECONDS}
        echo scan >{_KMEMLEAK}
        # A pointer that moves during a scan can be missed, but hardly twice.
        [[ $(<{_KMEMLEAK}) ]] || exit 0
        echo scan >{_KMEMLEAK}
        cat {_KMEMLEAK}
    """
    return guest.run(command, timeout=300).stdout.splitlines()
