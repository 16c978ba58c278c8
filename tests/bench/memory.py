"""All the memory that an open interface holds, as the page allocator sees it.

Whatever the driver allocates, by whichever allocator, is pages that are neither free, nor in the
page cache, nor a process's. The baseline is the same guest with both cards unbound.
"""

import functools
import re
from typing import NamedTuple

from bench import machines
from bench.pktgen import Flood
from bench.tools import BULK
from rig import qemu
from rig.guest import Guest

_PAGE_KIB = 4
_CARDS = [qemu.pci_address(slot) for slot in (qemu.DUT_SLOT, qemu.PEER_SLOT)]

# The wait outlasts TCP's TIME_WAIT. Then every cache gives back what it can.
_SNAPSHOT = """
    sleep 70
    for pass in 1 2; do
        echo 3 >/proc/sys/vm/drop_caches
        sleep 1
        for cache in /sys/kernel/slab/*; do [[ -L $cache ]] || echo 1 >$cache/shrink; done
    done
    echo 1 >/proc/sys/vm/stat_refresh
    echo "$(</proc/zoneinfo)"
"""
_NOT_THE_KERNELS = re.compile(
    r"^\s*(?:pages free|count:|nr_file_pages|nr_anon_pages)\s+(\d+)$", re.MULTILINE
)


class Held(NamedTuple):
    """KiB for each card."""

    before_traffic: float
    after_traffic: float


def before_traffic(guest: Guest) -> float:
    return _measure(guest).before_traffic


def after_traffic(guest: Guest) -> float:
    return _measure(guest).after_traffic


def growth(guest: Guest) -> float:
    return after_traffic(guest) - before_traffic(guest)


@functools.cache
def _measure(guest: Guest) -> Held:
    # What the stack allocates once and for all at its first traffic belongs in the baseline.
    _carry_traffic(guest)
    _for_each_card(guest, "unbind")
    baseline = _available_kib(guest)
    _for_each_card(guest, "bind")
    _configure(guest)
    before = baseline - _available_kib(guest)
    _carry_traffic(guest)
    after = baseline - _available_kib(guest)
    return Held(before / len(_CARDS), after / len(_CARDS))


def _available_kib(guest: Guest) -> int:
    zones = guest.run(_SNAPSHOT, timeout=machines.COMMAND_SECONDS).stdout
    return _PAGE_KIB * sum(map(int, _NOT_THE_KERNELS.findall(zones)))


def _carry_traffic(guest: Guest) -> None:
    client = machines.client(guest)
    for direction in ("-t", "-r"):
        client.transfer(f"{direction} {BULK} -n24m")
    Flood(10_000).deliver(guest)


def _for_each_card(guest: Guest, action: str) -> None:
    for card in _CARDS:
        guest.write(f"/sys/bus/pci/drivers/{guest.config.driver}/{action}", card)


def _configure(guest: Guest) -> None:
    guest.run("ip link set eth1 netns peer")
    for end in (guest, guest.peer):
        end.run(f"ip address add {end.ipv4}/24 dev {end.interface}; ip link set {end.interface} up")
    machines.settle(guest)
