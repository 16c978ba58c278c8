"""Neither slow readers nor large rings may use up swiotlb, which the whole machine shares."""

import signal
from contextlib import contextmanager

import pytest

from vm.support import xdp
from vm.support.capture import start_program
from vm.support.interface import more_cards, other_cards, set_mtu
from vm.support.settings import change, set_rings
from vm.support.traffic import ping

pytestmark = pytest.mark.slow

forced = pytest.mark.vm(qemu=more_cards(3), append=["swiotlb=force"])
with_high_memory = pytest.mark.vm(qemu=(*more_cards(3), "-m", "6G"))
on_both_machines = pytest.mark.parametrize(
    "bounces",
    [
        pytest.param(False, marks=with_high_memory, id="6-gb"),
        pytest.param(True, marks=forced, id="forced"),
    ],
)

MIB = 1 << 20
# A slot has 2 KiB. These are for the pool's spare pages, and for frames being sent.
SPARE_SLOTS = 1536


def check_slots(guest, bounces, buffers):
    used = int(guest.read("/sys/kernel/debug/swiotlb/io_tlb_used"))
    assert used in (range(buffers // 2, buffers + SPARE_SLOTS) if bounces else range(64))
    assert ping(guest.peer, guest.ipv4, 10, size=1400, wait=10) == (10, 10)
    assert "swiotlb buffer is full" not in guest.log()


@contextmanager
def paused_readers(guest, count, size):
    job = start_program(guest, "paused_readers", guest.ipv4, count, size)
    job.wait_for_output("paused", 120)
    yield
    job.send_signal(signal.SIGUSR1)
    job.wait()


@on_both_machines
@pytest.mark.parametrize("program", [False, True], ids=["plain", "xdp"])
@pytest.mark.parametrize("mtu", [1500, 9000])
def test_paused_readers_hold_no_bounce_slots(guest, bounces, mtu, program):
    if program:
        xdp.attach(guest, mtu)
    else:
        set_mtu(guest, mtu)
    with paused_readers(guest, 12, MIB // 2):
        check_slots(guest, bounces, buffers=256)


@with_high_memory
def test_paused_readers_hold_only_so_much_of_the_memory_that_the_card_can_reach(guest):
    with paused_readers(guest, 12, 5 * MIB):
        assert 60 * MIB < xdp.page_pool(guest)["inflight-mem"] < 68 * MIB
        check_slots(guest, bounces=False, buffers=256)


@on_both_machines
@pytest.mark.own_vm
def test_four_ports_with_the_largest_ring_take_one_slot_for_each_buffer(guest, bounces):
    others = other_cards(guest)
    assert len(others) == 3
    set_rings(guest, "rx 4096")
    # XDP's larger buffers must not take more.
    guest.run(xdp.attach_command(interface=others[0]))
    for name in others:
        up = f"ethtool -G {name} rx 4096; ip link set {name} up"
        change(guest, up, f"ip link set {name} down")
    for name in others:
        guest.wait_until(f"grep -x 1 /sys/class/net/{name}/carrier")
    with paused_readers(guest, 1, MIB):
        check_slots(guest, bounces, buffers=4 * 4096)
