"""QEMU's 82574: how the driver comes to have it, and what its real reset leaves of the settings."""

from functools import partial

import pytest

from rig.options import TEST_AID_MODEL
from rig.qemu import ACPI_ROUTING
from vm.support import registers
from vm.support.capture import addressed, leave_checksum, send_with_offload, strays, wire
from vm.support.card import read_registers
from vm.support.frames import IPV4, TCP, pattern, stray
from vm.support.interface import add_link, bind, bring_up, switch_off, unbind
from vm.support.registers import CTRL, FCRTH, FCRTL, ITR, MTA, RA, RCTL, RDLEN, TDLEN, VFTA
from vm.support.traffic import ping

pytestmark = [
    pytest.mark.slow,
    pytest.mark.vm(driver="e1000_rs", model=TEST_AID_MODEL, append=[ACPI_ROUTING]),
]

CHOSEN = [RCTL, ITR, FCRTL, FCRTH]
FIXED = "CTRL TCTL TIPG VET RXCSUM FCAL FCAH FCT FCTTV PBA RDLEN TDLEN"
TABLES = [table[::4] for table in (RA, MTA, VFTA)]
WATCHED = [
    *CHOSEN,
    *(getattr(registers, name) for name in FIXED.split()),
    *(offset for table in TABLES for offset in table),
]

SETTINGS = """
    ip link set eth0 address 02:00:00:00:00:77 mtu 9000 allmulticast on
    # The peer's virtio card forgets its VLAN filter in a suspend.
    ip -n peer link set eth1 mtu 9000 promisc on
    ip -n peer neighbour flush dev eth1
    for n in {10..23}; do echo fdb add 02:00:00:00:01:$n dev eth0 self; done | bridge -batch -
    ip maddress add 01:00:5e:00:12:34 dev eth0
    ethtool -K eth0 tso off rxvlan off rx-all on
    ethtool --set-priv-flags eth0 tx-ip4-csum on rx-udp4-csum off
    ethtool -G eth0 rx 128 tx 512
    ethtool -C eth0 adaptive-rx off rx-usecs 300
    ethtool --set-tunable eth0 rx-copybreak 100
    ethtool -A eth0 autoneg off rx on tx on
    ethtool -s eth0 advertise 0x28 mdix on
"""
SHOW_SETTINGS = """
    for option in -k --show-priv-flags -g -c -a; do ethtool $option eth0; done
    ethtool --get-tunable eth0 rx-copybreak
    ethtool eth0
"""
RESETS = {
    "reopening": "ip link set eth0 down; ip link set eth0 up",
    "the self-test": "ethtool -t eth0 offline",
    "a PCI function reset": "echo 1 >/sys/class/net/eth0/device/reset",
}


def test_it_is_taken_only_on_request(guest):
    device = f"/sys/bus/pci/devices/{guest.pci_address}"
    unbind(guest)
    guest.run(
        f"echo >{device}/driver_override; echo {guest.pci_address} >/sys/bus/pci/drivers_probe"
    )
    assert bind(guest, check=False).status != 0
    guest.run(f"test ! -e {device}/driver")

    guest.write(f"{device}/driver_override", "e1000_rs")
    bind(guest)
    assert "Intel 82574L (test aid)" in guest.log()
    bring_up(guest)


def test_our_phy_driver_wins_over_marvell_loaded_first(guest):
    guest.run("rmmod e1000_rs m88e1000_rs; modprobe marvell; modprobe -a m88e1000_rs e1000_rs")
    guest.defer("rmmod marvell")
    # This is its name for the same ID.
    assert "Marvell 88E1121R" in guest.run("ls /sys/bus/mdio_bus/drivers").stdout
    bring_up(guest)
    assert guest.read("/sys/class/net/eth0/phydev/phy_id") == "0x01410cb1"
    module = guest.run("realpath /sys/class/net/eth0/phydev/driver/module").stdout
    assert module == "/sys/module/m88e1000_rs\n"


def test_a_short_last_segment_of_the_stacks_gets_a_correct_checksum(guest):
    """The model would count the frame's padding into it."""
    switch_off(guest, "tso")
    frame = addressed(guest, guest.peer)(stray(TCP, pattern(1001)), IPV4)
    with wire(guest) as arrived:
        send_with_offload(guest, [leave_checksum(frame, mss=1000, linear=54)])
    packets = [captured.packet for captured in strays(arrived)]
    assert [(len(each.payload), each.checksum_ok) for each in packets] == [(1000, True), (1, True)]


def card_state(guest):
    return dict(zip(WATCHED, read_registers(guest, *WATCHED), strict=True))


def test_every_setting_survives_each_kind_of_reset(guest):
    # Without IPv6, reopening joins the same groups again.
    guest.run("echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6")
    plain = card_state(guest)
    guest.run(SETTINGS)
    tagged_peer = add_link(guest, "vlan37", 37, "link {end.interface} type vlan id 37")
    guest.wait_for_peer()
    settings, state = guest.run(SHOW_SETTINGS).stdout, card_state(guest)
    for group in [[register] for register in CHOSEN] + TABLES:
        assert any(state[offset] != plain[offset] for offset in group), (
            f"{group[0]:#x} is as it was"
        )

    guest.run("ip link set eth0 down")
    # The driver never writes zero to these, so it was the reset.
    assert read_registers(guest, RDLEN, TDLEN) == [0, 0]
    guest.run("ip link set eth0 up")

    resets = {name: partial(guest.run, command) for name, command in RESETS.items()}
    for name, reset in (resets | {"suspend": guest.suspend}).items():
        with guest.trace() as accesses:
            reset()
        assert any(value & registers.CTRL_RST for value in registers.writes(accesses, CTRL)), name
        guest.wait_for_peer()
        assert card_state(guest) == state, name
        assert guest.run(SHOW_SETTINGS).stdout == settings, name
        assert ping(guest, tagged_peer, size=8900, wait=10, options="-M do").received == 3, name

    guest.clean_up()
    unbind(guest)
    bind(guest)
    guest.run("ip -n peer link set eth1 mtu 1500 promisc off; ip -n peer neighbour flush dev eth1")
    bring_up(guest)
