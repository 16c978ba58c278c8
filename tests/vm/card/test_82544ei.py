"""The card that the checksum switches were made for."""

import pytest

from rig.card.spec import Card
from vm.support import frames
from vm.support.capture import addressed, capture, mac_address, send, strays
from vm.support.card import queued_frames
from vm.support.frames import IPV4, TCP, UDP, pattern, stray
from vm.support.interface import counted, silence, switch_off
from vm.support.settings import change
from vm.support.traffic import checksum_errors, tcp, transfer, udp

pytestmark = pytest.mark.vm(card=Card("1008", negotiation_ms=300, quirks=("status-clock-flags",)))

WRONG = 0x1234


def set_switch(guest, name, on):
    usual = "off" if name == "tx-ip4-csum" else "on"
    command = f"ethtool --set-priv-flags eth0 {name}"
    change(guest, f"{command} {'on' if on else 'off'}", f"{command} {usual}")


def test_the_probe_names_the_chip_its_eeprom_and_its_phy(guest):
    log = guest.run("dmesg").stdout
    assert "Intel 82544EI, PCI-X 64-bit 133 MHz" in log
    assert "MicroWire EEPROM, 64 words" in log
    assert "PHY Marvell 88E1000" in log


def test_a_clock_flag_is_not_taken_for_the_port_number(guest):
    assert mac_address(guest) == "02:82:54:00:00:10"


@pytest.mark.parametrize("on", [True, False])
@pytest.mark.parametrize(
    ("name", "flow", "bit"),
    [("ip4", udp("out"), "ixsm"), ("tcp4", tcp("out", 1000), "txsm"), ("udp4", udp("out"), "txsm")],
    ids=["ip4", "tcp4", "udp4"],
)
def test_a_switch_decides_who_sums_what_is_sent(guest, name, flow, bit, on):
    silence(guest)
    set_switch(guest, f"tx-{name}-csum", on)
    with queued_frames(guest) as queued:
        transfer(guest, flow)
    assert any(getattr(frame, bit) for frame in queued) == on
    assert checksum_errors(guest.peer) == 0


@pytest.mark.parametrize("on", [True, False])
@pytest.mark.parametrize("name", ["ip4", "tcp4", "udp4"])
def test_a_switch_decides_who_checks_what_is_received(guest, name, on):
    silence(guest)
    switch_off(guest, "gro")
    set_switch(guest, f"rx-{name}-csum", on)
    protocol = TCP if name == "tcp4" else UDP
    damage = {"header_checksum" if name == "ip4" else "checksum": WRONG}
    packets = [stray(protocol, pattern(100)), stray(protocol, pattern(100), **damage)]

    before = guest.stats()
    with capture(guest, ethertype=frames.IPV4) as seen:
        send(guest.peer, [addressed(guest.peer, guest)(packet, IPV4) for packet in packets])
        guest.run(f"ping -6 -c 1 {guest.peer.ipv6}")
    moved = counted(guest, before)
    assert (moved[f"rx_csum_{name}"], moved["rx_csum_bad"]) == (on, on)
    assert [frame.vouched_for for frame in strays(seen)] == [on or name == "ip4", False]
