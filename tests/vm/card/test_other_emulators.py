"""The departures of bhyve, Bochs and VirtualBox, as quirks of the model."""

import re

import pytest

from rig.card.spec import Card
from vm.support.capture import addressed, capture, offload_request, send, send_with_offload, wire
from vm.support.frames import EXPERIMENTAL, IPV4, TCP, pattern, stray
from vm.support.interface import set_mtu
from vm.support.settings import change, ethtool
from vm.support.strict import count, register
from vm.support.traffic import ping, transfer

pytestmark = pytest.mark.slow


def emulator(name, card="100f"):
    return pytest.mark.vm(card=Card(card, bus="pci", negotiation_ms=300, quirks=name.split()))


bhyve, virtualbox = emulator("bhyve"), emulator("virtualbox vmware-subsystem")
both = pytest.mark.parametrize(
    "_", [pytest.param(0, marks=bhyve, id="bhyve"), pytest.param(0, marks=virtualbox, id="vbox")]
)


@emulator("bochs", "100e")
def test_a_phy_whose_reset_bit_sticks_gets_a_link(guest):
    guest.run("ethtool -r eth0")
    guest.wait_for_peer()
    transfer(guest)


@bhyve
def test_a_line_that_masking_does_not_lower_makes_no_storm(guest):
    def interrupts():
        line = guest.run("grep eth0 /proc/interrupts").stdout
        return sum(map(int, re.findall(r" (\d+)(?= )", line.partition(":")[2])))

    before = interrupts()
    with guest.card.fault("interrupt-before-mask"):
        assert ping(guest, guest.peer.ipv4, 5).received == 5
    assert interrupts() - before < 20_000
    assert "nobody cared" not in guest.log()


@bhyve
def test_no_moderation_escapes_whole_milliseconds(guest):
    change(guest, "ethtool -C eth0 rx-usecs 0", "ethtool -C eth0 rx-usecs 3")
    assert register(guest, "ITR") == 0


@bhyve
def test_frames_that_fill_their_last_buffer_arrive_whole(guest):
    set_mtu(guest, 9000)
    sent = [addressed(guest.peer, guest)(pattern(n * 2048 - 18)) for n in (1, 2, 4)]
    with capture(guest, ethertype=EXPERIMENTAL) as seen:
        send(guest.peer, sent)
        guest.wait_for_peer()
    assert [frame.data for frame in seen] == sent


@both
def test_tiny_segments_neither_hang_nor_get_lost(guest, _):
    payload, resets = pattern(250 * 64), count(guest, "resets")
    frame = addressed(guest, guest.peer)(stray(TCP, payload), IPV4)
    with wire(guest) as arrived:
        send_with_offload(guest, [offload_request(frame, linear=54, checksum=(34, 16), mss=64)])
        guest.wait_for_peer()
    packets = (frame.packet for frame in arrived)
    assert b"".join(p.payload for p in packets if p and p.protocol == TCP) == payload
    assert count(guest, "resets") == resets


@both
def test_a_loopback_that_leaks_is_refused(guest, _):
    with wire(guest) as arrived:
        refusal = guest.run("ethtool -K eth0 loopback on", check=False)
        report = guest.run("ethtool -t eth0 offline", check=False).stdout
    guest.run("ethtool -K eth0 loopback off")
    assert refusal.status != 0
    assert not ethtool(guest, "-k")["loopback"]["active"]
    assert re.search(r"Interrupt test.*\s0\nLoopback test.*\s1\n", report)
    escaped = [frame.data for frame in arrived if frame.data[12:14] == EXPERIMENTAL.to_bytes(2)]
    assert len(escaped) <= 16
    assert all(frame[:6] == frame[6:12] for frame in escaped)
    guest.wait_for_peer()


@virtualbox
def test_a_card_that_claims_to_be_vmwares_turns_promiscuous_for_a_second_address(guest):
    unicast_promiscuous = 1 << 3
    assert not register(guest, "RCTL") & unicast_promiscuous
    change(guest, "ip link add second up link eth0 type macvlan", "ip link delete second")
    guest.card.wait_until(lambda state: state.registers["RCTL"] & unicast_promiscuous)
