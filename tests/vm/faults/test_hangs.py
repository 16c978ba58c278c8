"""Recovery from a transmitter that has stopped."""

from contextlib import contextmanager

import pytest

from vm.support.faults import broken_register
from vm.support.interface import counted, is_bus_master
from vm.support.registers import TDT, phy_writes, restarted
from vm.support.settings import BQL, wait_for_carrier
from vm.support.survival import expect_traffic_to_return, stop_bus_mastering, surviving
from vm.support.traffic import checksum_errors, tcp, transfer, udp

pytestmark = pytest.mark.vm(faults=True)

MESSAGE = "the transmitter hangs"


def wait_for_a_hang(guest, before):
    guest.wait_until(f"(( $(dmesg | grep -c '{MESSAGE}') > {before['tx_timeout_count']} ))")


@contextmanager
def expecting_recovery(guest):
    before = guest.stats()
    yield before
    expect_traffic_to_return(guest)
    # First, since it would be the one to suffer from a checksum context that the reset has lost.
    transfer(guest, udp("out"))
    transfer(guest)
    assert checksum_errors(guest.peer) == 0
    assert counted(guest, before)["tx_timeout_count"] == guest.log().count(MESSAGE) > 0


def send_one_datagram(guest):
    guest.run(f"echo >/dev/udp/{guest.peer.ipv4}/9")


def test_one_stuck_frame_is_noticed(guest):
    """The stack's own watchdog would wait for the queue to fill."""
    with expecting_recovery(guest) as before, guest.trace() as accesses:
        stop_bus_mastering(guest)
        send_one_datagram(guest)
        wait_for_a_hang(guest, before)
        guest.wait_for_peer()
    assert restarted(accesses)
    assert is_bus_master(guest)
    assert guest.log().count(MESSAGE) == 1


@pytest.mark.any_driver
def test_bus_mastering_goes_off_under_load(guest):
    before = guest.stats()
    with surviving(guest):
        stop_bus_mastering(guest)
    assert counted(guest, before)["tx_timeout_count"] == 1


def test_doorbells_get_lost(guest):
    """The restart's write of the tail is lost too, so the card goes through the old descriptors."""
    transfer(guest, tcp("out", 1_000_000))
    with expecting_recovery(guest) as before, broken_register(guest, TDT, lose_writes=True):
        send_one_datagram(guest)
        wait_for_a_hang(guest, before)


def test_frames_stuck_without_a_link_are_freed_and_the_phy_goes_on_negotiating(guest):
    before = guest.stats()
    with guest.trace() as accesses, broken_register(guest, TDT, lose_writes=True):
        send_one_datagram(guest)
        guest.set_link(False)
        wait_for_carrier(guest, False)
        guest.wait_until(f"grep -x 0 {BQL}/inflight")
        # This waits for RTNL, and so for the end of the restart.
        assert counted(guest, before)["tx_timeout_count"] == 0
    assert restarted(accesses) and phy_writes(accesses) == []
    guest.set_link(True)
    expect_traffic_to_return(guest)
    transfer(guest)
