"""A probe that fails says why, once, and gives everything back. What can be mended is kept."""

import re

import pytest

from vm.support.capture import mac_address
from vm.support.faults import broken_register
from vm.support.interface import bind, bring_up, leftovers, unbind
from vm.support.registers import EECD, EECD_DO, MDIC, MDIC_ERROR, MDIC_READY
from vm.support.settings import SYSFS, wait_for_carrier
from vm.support.survival import complaints, log_lines, surviving
from vm.support.traffic import transfer

pytestmark = pytest.mark.vm(faults=True)


@pytest.mark.parametrize(
    "fault", [{"zeros": MDIC_READY}, {"ones": MDIC_ERROR}], ids=["mdio-silent", "phy-absent"]
)
def test_broken_hardware(guest, fault):
    with surviving(guest):
        unbind(guest)
        with broken_register(guest, MDIC, **fault):
            guest.mark_log()
            assert bind(guest, check=False).status != 0
            [line] = log_lines(guest)
            assert re.search(f"e1000_rs {guest.pci_address}: .*PHY.* not (respond|answer)", line)
            assert leftovers(guest) == []
        bind(guest)
        bring_up(guest)


@pytest.mark.parametrize("stuck", ["zeros", "ones"])
def test_a_card_with_a_bad_eeprom_checksum_stays_and_works_once_it_has_an_address(guest, stuck):
    address = mac_address(guest)
    unbind(guest)
    with broken_register(guest, EECD, **{stuck: EECD_DO}):
        bind(guest)
    [message] = (line for line in log_lines(guest) if "eth0" not in line)
    assert "bad EEPROM checksum" in message and "ethtool -E" in message
    assert mac_address(guest) == "00:00:00:00:00:00"
    assert guest.run("ip link set eth0 up", check=False).status
    # QEMU ignores writes, so only one that changes nothing reads back right.
    guest.run(f"ethtool -E eth0 magic 0x100e8086 offset 0 length 1 value 0x{address[:2]}")

    guest.run(f"ip link set eth0 address {address}")
    bring_up(guest)
    transfer(guest)
    unbind(guest)
    bind(guest)
    bring_up(guest)


@pytest.mark.parametrize("opened", ["before", "after"])
def test_the_phys_module_may_be_loaded_last(guest, opened):
    with surviving(guest):
        guest.run("rmmod e1000_rs m88e1000_rs; mkdir -p /run/modprobe.d")
        # As with insmod from a checkout, the kernel cannot fetch the module by itself.
        guest.write("/run/modprobe.d/no-phy.conf", "install m88e1000_rs /bin/false\n")
        guest.defer("rm /run/modprobe.d/no-phy.conf")
        guest.run("insmod $(modinfo -n e1000_rs)")
        guest.mark_log()
        if opened == "before":
            # Past a check of the watchdog's, which must be silent.
            guest.run("ip link set eth0 up; sleep 2.5")
            [warning] = complaints(guest)
            assert "load m88e1000_rs" in warning
            assert guest.read(f"{SYSFS}/carrier") == "0"
        guest.run("insmod $(modinfo -n m88e1000_rs); ip link set eth0 up")
        wait_for_carrier(guest)
        assert "88E1011" in guest.run(f"readlink {SYSFS}/phydev/driver").stdout
        bring_up(guest)


def test_asynchronous_probing_gives_an_interface_and_no_warning(guest):
    guest.run("rmmod e1000_rs m88e1000_rs; modprobe e1000_rs async_probe=1")
    guest.wait_until("ip link show eth0")
    bring_up(guest)
