"""ethtool's settings, each followed to the card or its PHY in QEMU's trace.

test_link_registers.py has forced speeds and pause frames, and test_moderation.py the coalescing.
"""

import os
import re

import pytest

from vm.support import registers as reg
from vm.support.card import free_rx_descriptors, read_registers
from vm.support.settings import (
    carrier_changes,
    change,
    ethtool,
    pull_and_replug,
    set_rings,
    wait_for_carrier,
)
from vm.support.traffic import ping

BMCR, ADVERTISE, GIGABIT_CONTROL, SPECIFIC_CONTROL, EXTENDED_CONTROL = 0, 4, 9, 16, 20
BMCR_RESTART, ADVERTISE_MODES = 0x200, 0x1E0
RING = 4096


def set_link(guest, settings, speed=1000):
    """Returns the last value written to each PHY register."""
    with guest.trace() as accesses:
        undo = "ethtool -s eth0 autoneg on advertise 0x2f mdix auto"
        change(guest, f"ethtool -s eth0 {settings}", undo)
        guest.wait_until(f"[[ $(ethtool eth0) == *'Speed: {speed}Mb'*'detected: yes'* ]]")
        guest.wait_for_peer()
    assert not reg.restarted(accesses)
    return dict(reg.phy_writes(accesses))


def test_driver_information(guest):
    lines = guest.run("ethtool -i eth0").stdout.splitlines()
    assert "driver: e1000_rs" in lines
    assert f"version: {guest.run('modinfo -F version e1000_rs').stdout.strip()}" in lines
    assert f"bus-info: {guest.pci_address}" in lines


@pytest.mark.skipif("E1000_RS_MODULES" in os.environ, reason="those modules are of any build")
def test_the_modules_are_named_after_this_checkout(guest):
    assert guest.read("/sys/module/e1000_rs/version") == os.environ["E1000_RS_VERSION"]


def test_the_link_is_reported(guest):
    link = ethtool(guest)
    modes = ["10baseT/Half", "10baseT/Full", "100baseT/Half", "100baseT/Full", "1000baseT/Full"]
    assert link["supported-link-modes"] == link["advertised-link-modes"] == modes
    assert (link["speed"], link["duplex"], link["link-detected"]) == (1000, "Full", True)
    guest.set_link(False)
    wait_for_carrier(guest, False)
    assert not ethtool(guest)["link-detected"]
    guest.set_link(True)


def test_the_advertisement_reaches_the_phy(guest):
    phy = set_link(guest, "advertise 0x00a", 100)
    assert phy[ADVERTISE] & ADVERTISE_MODES == 0x140
    assert phy[GIGABIT_CONTROL] & 0x300 == 0
    assert phy[BMCR] & BMCR_RESTART


def test_mdix_reaches_the_phy(guest):
    for setting, bits in (("on", 0x20), ("off", 0x00), ("auto", 0x60)):
        assert set_link(guest, f"mdix {setting}")[SPECIFIC_CONTROL] & 0x60 == bits
        how = "auto" if setting == "auto" else "forced"
        assert re.search(rf"MDI-X: \w+ \({how}\)", guest.run("ethtool eth0").stdout)


def test_link_settings_made_while_down_apply_when_up(guest):
    guest.defer("ethtool -s eth0 advertise 0x2f")
    with guest.trace() as accesses:
        guest.run("ip link set eth0 down; ethtool -s eth0 advertise 0x002; ip link set eth0 up")
        guest.wait_for_peer()
    assert dict(reg.phy_writes(accesses))[ADVERTISE] & ADVERTISE_MODES == 0x40
    assert ethtool(guest)["speed"] == 10


def test_renegotiation_restarts_only_the_phy(guest):
    before = carrier_changes(guest)
    with guest.trace() as accesses:
        guest.run("ethtool -r eth0")
        guest.wait_for_peer()
    assert dict(reg.phy_writes(accesses))[BMCR] & BMCR_RESTART
    assert not reg.restarted(accesses)
    assert carrier_changes(guest) == before + 2


def test_negotiated_pause_is_off_with_a_partner_that_has_none(guest):
    shown = ethtool(guest, "-a")
    assert shown["autonegotiate"] and shown["rx"] and shown["tx"]
    assert not read_registers(guest, reg.CTRL)[0] & (reg.CTRL_RFCE | reg.CTRL_TFCE)


def test_the_receive_ring_grows_and_shrinks(guest):
    set_rings(guest, "rx 600 tx 100")
    shown = ethtool(guest, "-g")
    assert [shown[name] for name in ("rx", "tx", "rx-max", "tx-max")] == [600, 100, RING, RING]
    # The driver refills in batches of 16.
    assert 600 - 20 < free_rx_descriptors(guest) <= 600
    set_rings(guest, "rx 48")
    assert ping(guest, guest.peer.ipv4, 600, interval=0, options="-f") == (600, 600)
    assert 48 - 20 < free_rx_descriptors(guest) <= 48


def test_there_is_one_channel(guest):
    assert re.findall(r"Combined:\s+(\d+)", guest.run("ethtool -l eth0").stdout) == ["1", "1"]
    guest.run("ethtool -L eth0 combined 1")


def test_the_message_level_silences_link_messages(guest):
    change(guest, "ethtool -s eth0 msglvl link off", "ethtool -s eth0 msglvl link on")
    pull_and_replug(guest)
    assert "eth0: Link is" not in guest.log()
    guest.run("ethtool -s eth0 msglvl link on")
    pull_and_replug(guest)
    guest.wait_for_peer()
    assert re.findall(r"eth0: Link is (\w+)", guest.log()) == ["Down", "Up"]


def test_mii_ioctls_read_and_write_the_phy(guest):
    guest.defer("ethtool -s eth0 advertise 0x2f")
    report = guest.run("mii-tool -v eth0").stdout
    assert "88E1011" in report and "link ok" in report
    with guest.trace() as accesses:
        guest.run("mii-tool -A 100baseTx-FD eth0")
    phy = dict(reg.phy_writes(accesses))
    assert phy[ADVERTISE] & ADVERTISE_MODES == 0x100
    assert phy[BMCR] & BMCR_RESTART
    assert "100baseT/Half" not in ethtool(guest)["advertised-link-modes"]


def test_without_the_phy_module_the_phy_is_left_alone(guest):
    assert guest.run("find /sys/bus/mdio_bus/drivers/Marvell* -name '*bind'").stdout == ""
    unload = "ip link set eth0 down; rmmod m88e1000_rs"
    change(guest, unload, "modprobe m88e1000_rs; ip link set eth0 up")
    with guest.trace() as accesses:
        for command in ("mii-tool -R eth0", "ethtool -s eth0 advertise 0x008", "ethtool -r eth0"):
            assert guest.run(command, check=False).status != 0, command
    assert not reg.phy_writes(accesses)


def test_the_downshift_count_reaches_the_phy_and_outlasts_a_restart(guest):
    downshift = "ethtool --set-phy-tunable eth0 downshift on count {}".format
    with guest.trace() as accesses:
        change(guest, downshift(3), downshift(1))
    # Bits 11:10 count from one attempt as the master, and bits 9:8 from none as the slave.
    assert dict(reg.phy_writes(accesses))[EXTENDED_CONTROL] & 0xF00 == 0xB00
    guest.run("ip link set eth0 down; ip link set eth0 up")
    assert "count: 3" in guest.run("ethtool --get-phy-tunable eth0 downshift").stdout


SETTINGS = """
    ethtool eth0; ip -o link show eth0
    for option in -a -c -g -l -e; do ethtool $option eth0; done
    ethtool --get-tunable eth0 rx-copybreak tx-copybreak
    ethtool --get-phy-tunable eth0 downshift
    cat /sys/class/net/eth0/carrier_changes
"""

REFUSALS = {
    "ethtool -G eth0 rx 47": "48 to 4096",
    "ethtool -G eth0 rx 512 tx 47": "48 to 4096",
    "ethtool -C eth0 rx-usecs 9": "10 to 10000",
    "ethtool -C eth0 adaptive-rx off rx-usecs 10001": "10 to 10000",
    "ethtool --set-tunable eth0 tx-copybreak 257": "tx-copybreak must be 0 to 256",
    "ethtool --set-tunable eth0 rx-copybreak 2049": "rx-copybreak must be 0 to 2048",
    "ethtool --set-tunable eth0 rx-copybreak 65536": "rx-copybreak must be 0 to 2048",
    "ethtool --set-phy-tunable eth0 downshift on count 4": "1 to 3",
    "ethtool --set-phy-tunable eth0 downshift off": "1 to 3",
    "ethtool -s eth0 autoneg off speed 2500 duplex full": "10 or 100, or 1000 at full duplex",
    "ethtool -s eth0 autoneg off speed 1000 duplex half": "10 or 100, or 1000 at full duplex",
    "ethtool -s eth0 autoneg on speed 2500 duplex full": "0x2f",
    "ethtool -s eth0 advertise 0x010": "0x2f",
    # The kernel refuses these in its own words, from the limits that the driver has declared.
    "ethtool -G eth0 rx 4097": "exceeds maximum",
    "ethtool -G eth0 tx 4097": "exceeds maximum",
    "ethtool -L eth0 combined 2": "exceeds maximum",
    "ethtool -C eth0 tx-usecs 20": "unsupported parameter",
    "ethtool -s eth0 wol p": "unsupported WoL mode",
    "ip link set eth0 mtu 67": "less than device minimum",
    "ip link set eth0 mtu 16111": "greater than device maximum",
    "ip link set eth0 address 01:00:5e:00:00:01": "Cannot assign requested address",
}


@pytest.mark.parametrize("command", REFUSALS)
def test_a_bad_value_is_refused_and_changes_nothing(guest, command):
    before = guest.run(SETTINGS).stdout
    with guest.trace() as accesses:
        result = guest.run(command, check=False)
    assert result.status != 0
    # Some callbacks have no way to answer the user but the log.
    assert REFUSALS[command] in result.stderr + guest.log()
    assert guest.run(SETTINGS).stdout == before
    routine = {reg.IMS, reg.IMC, reg.ITR, reg.RDT, reg.TDT, reg.MDIC}
    assert {offset for kind, offset, _ in accesses if kind == "write"} <= routine
    assert not reg.phy_writes(accesses)
