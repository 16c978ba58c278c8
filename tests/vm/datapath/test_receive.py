"""The receive path: chained buffers, GRO, the address filters, and running out of memory."""

from itertools import takewhile

import pytest

from vm.support.capture import addressed, capture, mac_address, send
from vm.support.card import wait_for_rx_descriptors
from vm.support.faults import inject, set_knobs
from vm.support.frames import BROADCAST, EXPERIMENTAL, IPV4, ethernet, pattern
from vm.support.interface import counted, set_mtu, silence, switch_off
from vm.support.registers import ICR, RCTL, RDT, TDT, reads, restarted, writes
from vm.support.survival import RECOVERY_SECONDS, complaints, surviving
from vm.support.traffic import ping, tcp, transfer

pytestmark = pytest.mark.vm(faults=True)

BUFFER = 2048
STRANGER = "02:00:00:00:00:99"
# More than the exact filter holds, and each with a bit of its own in the hash table.
GROUPS = [f"01:00:5e:40:00:{number:02x}" for number in range(100, 118)]
OTHER_GROUP = "01:00:5e:41:00:f0"


def test_frames_are_put_together_from_several_buffers(guest):
    set_mtu(guest, 16110)
    frame = addressed(guest.peer, guest)
    # Around each boundary, where the last buffer holds only the FCS or a part of it.
    sizes = [n * BUFFER + step for n in (1, 2, 7) for step in range(-5, 2)]
    sizes += [60, 255, 256, 257, 1514, 16124]
    sent = [frame(pattern(size - 14, seed=size)) for size in sizes]
    with capture(guest, ethertype=EXPERIMENTAL) as arrived:
        send(guest.peer, sent)
    assert [len(captured.data) for captured in arrived] == sizes
    assert [
        len(got.data) for got, data in zip(arrived, sent, strict=True) if got.data != data
    ] == []


def test_gro_merges_a_stream(guest):
    def longest_frame():
        with capture(guest, ethertype=IPV4) as arrived:
            transfer(guest, tcp("in", 500_000))
        return max(len(captured.data) for captured in arrived)

    # The longest interval, so that one poll finds several frames however slow the host is.
    guest.run("ethtool -C eth0 adaptive-rx off rx-usecs 10000")
    guest.defer("ethtool -C eth0 adaptive-rx on")
    assert longest_frame() > 2 * 1448
    switch_off(guest, "gro")
    assert longest_frame() == 1514


def admitted(guest):
    """The destinations that get past the card. The capture comes before the stack's own filter."""
    destinations = [mac_address(guest), BROADCAST, STRANGER, OTHER_GROUP, *GROUPS]
    source = mac_address(guest.peer)
    guest.wait_for_peer()
    with capture(guest, ethertype=EXPERIMENTAL) as arrived:
        send(guest.peer, [ethernet(address, source, pattern(50)) for address in destinations])
    seen = {captured.data[:6].hex(":") for captured in arrived}
    assert seen >= set(destinations[:2])
    return seen - set(destinations[:2])


def change_groups(guest, verb, groups):
    """By their IPv4 addresses, since `ip maddr` ends a batch after one line."""
    lines = (f"address {verb} 239.64.0.{int(g[-2:], 16)}/32 dev eth0 autojoin\n" for g in groups)
    guest.run("ip -batch -", stdin="".join(lines).encode())


def test_only_joined_multicast_groups_get_through(guest):
    assert admitted(guest) == set()
    with guest.trace() as accesses:
        change_groups(guest, "add", GROUPS)
        assert admitted(guest) == set(GROUPS)
        change_groups(guest, "del", GROUPS[::2])
        assert admitted(guest) == set(GROUPS[1::2])
        change_groups(guest, "del", GROUPS[1::2])
        assert admitted(guest) == set()
    # Each would cost a second's reception in QEMU.
    assert writes(accesses, RCTL) == []


def test_all_multicast_and_promiscuous_mode(guest):
    with guest.trace() as accesses:
        guest.run("ip link set eth0 allmulticast on")
        assert admitted(guest) == {OTHER_GROUP, *GROUPS}
        guest.run("ip link set eth0 allmulticast off promisc on")
        assert admitted(guest) == {STRANGER, OTHER_GROUP, *GROUPS}
        guest.run("ip link set eth0 promisc off")
        assert admitted(guest) == set()
    assert not restarted(accesses)


def test_a_ring_that_ran_dry_refills_by_itself(guest):
    silence(guest)
    before = guest.stats()
    with inject(guest, allocation_fail=10**9):
        with guest.trace() as drying:
            send(guest.peer, [addressed(guest.peer, guest)(pattern(1000))], repeat=300)
            wait_for_rx_descriptors(guest, lambda free: free == 0)
            # The watchdog polls an idle ring once, which must not be what helps.
            guest.run("sleep 4.5")
        with guest.trace() as accesses:
            set_knobs(guest, allocation_fail=0)
            wait_for_rx_descriptors(guest, lambda free: free > 200, RECOVERY_SECONDS)
    while_dry = list(takewhile(lambda access: access[:2] != ("write", RDT), accesses))
    assert reads(while_dry, ICR) == writes(while_dry, TDT) == []
    assert not restarted(drying + accesses)
    assert counted(guest, before)["alloc_rx_buff_failed"] > 0
    assert ping(guest, guest.peer.ipv4).received == 3
    transfer(guest, tcp("in"))


def test_a_ring_runs_dry_under_load(guest):
    with surviving(guest), inject(guest, allocation_fail=10**9):
        # TCP falls silent before it has used up the ring.
        flood = guest.peer.start(f"exec socat -u -b 1000 OPEN:/dev/zero UDP-SENDTO:{guest.ipv4}:9")
        wait_for_rx_descriptors(guest, lambda free: free == 0)
        flood.stop()
    assert complaints(guest) == []
