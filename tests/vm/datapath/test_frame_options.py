"""The MTU, rx-all, rx-fcs, loopback and timestamps."""

import pytest

from vm.support.capture import capture, mac_address, send, start_program
from vm.support.faults import inject
from vm.support.frames import BROADCAST, DOT1Q, EXPERIMENTAL, ethernet, pattern
from vm.support.interface import add_link, set_mtu
from vm.support.settings import add_vlan, switch_on, wait_for_carrier
from vm.support.traffic import ping, transfer

pytestmark = pytest.mark.vm(faults=True)

CRC_ERROR = 1 << 40


def frame_of(length, tags=()):
    return ethernet(BROADCAST, "02:00:00:00:00:99", pattern(length - 14, length), tags=tags)


def received(guest, frames):
    with capture(guest, ethertype=EXPERIMENTAL) as seen:
        send(guest.peer, frames)
        guest.wait_for_peer()
    return [frame.data for frame in seen]


@pytest.mark.parametrize("mtu", [68, 1501, 9000, 16110])
def test_packets_of_the_full_mtu_travel_both_ways(guest, mtu):
    set_mtu(guest, mtu)
    for address in (guest.peer.ipv4, add_vlan(guest)):
        assert ping(guest, address, 1, size=mtu - 28, wait=10, options="-M do") == (1, 1)
    if mtu > 1500:
        transfer(guest)


@pytest.mark.parametrize("mtu", [9000, 16110])
def test_stacked_vlans_carry_the_whole_mtu_that_they_inherit(guest, mtu):
    set_mtu(guest, mtu)
    add_link(guest, "outer", 1, "link {end.interface} type vlan protocol 802.1ad id 100")
    far = add_link(guest, "inner", 2, "link outer type vlan id 200")
    for size in range(mtu - 4, mtu + 1):
        assert ping(guest, far, 1, size=size - 28, wait=10, options="-M do") == (1, 1), size


@pytest.mark.parametrize(("mtu", "longest"), [(68, 1518), (1450, 1518), (1501, 16380)])
def test_the_mtu_does_not_limit_what_is_received(guest, mtu, longest):
    set_mtu(guest, mtu)
    guest.peer.run("ip link set eth1 mtu 20000")
    frames = [frame_of(length) for length in (mtu + 18, mtu + 19, 1514, longest)]
    before = guest.stats()["rx_length_errors"]
    assert received(guest, frames) == frames
    assert guest.stats()["rx_length_errors"] == before


def test_rx_all_lets_in_long_foreign_and_damaged_frames(guest):
    set_mtu(guest, 1500)
    guest.peer.run("ip link set eth1 mtu 9000")
    # Without any VLAN, none is foreign.
    add_vlan(guest)
    odd = [frame_of(3000), frame_of(100, tags=[(DOT1Q, 77)])]
    plain = frame_of(200)

    def received_with_bad_crc():
        with (
            capture(guest, ethertype=EXPERIMENTAL) as seen,
            inject(guest, descriptor_set=CRC_ERROR),
        ):
            before = guest.stats()
            send(guest.peer, [plain])
            guest.wait_until(
                f"ethtool -S eth0 | awk '/ irq_rx:/ {{exit $2 == {before['irq_rx']}}}'"
            )
        return [frame.data for frame in seen]

    assert received(guest, odd) == received_with_bad_crc() == []
    switch_on(guest, "rx-all")
    guest.wait_for_peer()
    # Within one poll, the stack shows a tagged frame to a capture sooner than an untagged one.
    assert sorted(received(guest, odd), key=len) == [frame_of(100), frame_of(3000)]
    assert received_with_bad_crc() == [plain]


def test_rx_fcs_keeps_four_more_bytes(guest):
    set_mtu(guest, 9000)
    switch_on(guest, "rx-fcs")
    frames = [frame_of(length) for length in (60, 1514, 2044, 2046, 2048, 9014)]
    # QEMU counts the FCS in the length, but does not compute it.
    assert [data[:-4] for data in received(guest, frames)] == frames
    transfer(guest)


def test_loopback_returns_frames_and_keeps_them_off_the_cable(guest):
    own = mac_address(guest)
    frames = [ethernet(own, own, pattern(size)) for size in (46, 500, 1500)]
    switch_on(guest, "loopback")
    for _ in ("as switched on", "after down and up"):
        wait_for_carrier(guest)
        with (
            capture(guest, ethertype=EXPERIMENTAL) as returned,
            capture(guest.peer, ethertype=EXPERIMENTAL) as escaped,
        ):
            send(guest, frames)
        assert [frame.data for frame in returned] == frames
        assert not escaped
        # QEMU loses looped frames for a second after the receiver starts.
        guest.run("ip link set eth0 down; ip link set eth0 up; sleep 1.1")
    assert guest.run("ethtool -r eth0", check=False).status != 0
    assert "while loopback is on" in guest.log()


@pytest.mark.parametrize("size", [10, 1400], ids=["copied", "mapped"])
def test_sent_frames_get_a_software_timestamp(guest, size):
    assert "software-transmit" in guest.run("ethtool -T eth0").stdout
    times = start_program(guest, "timestamps", guest.peer.ipv4, size).wait().stdout
    before, stamp, after = map(int, times.split())
    assert before <= stamp <= after
