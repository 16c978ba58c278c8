"""Taking the interface, the card and the modules away under traffic."""

import pytest

from vm.support.interface import bind, bring_up, is_bus_master, leftovers, unbind
from vm.support.registers import phy_is_left_powered
from vm.support.traffic import checksum_errors, load, transfer, wait_for_traffic

# One CPU receives while the other tears down. The tests of faults do the same on a single one.
pytestmark = pytest.mark.vm(cpus=2)


def cycle_under_load(guest, take_away_and_bring_back):
    with load(guest):
        for _ in range(2):
            take_away_and_bring_back()
            bring_up(guest)
            wait_for_traffic(guest)
    transfer(guest)
    assert (checksum_errors(guest), checksum_errors(guest.peer)) == (0, 0)
    assert "hangs" not in guest.log()


def test_down_and_up(guest):
    def down():
        # The later ones come while the link is still being negotiated.
        guest.run("ip -batch -", stdin=b"link set eth0 down\nlink set eth0 up\n" * 3)
        guest.run("ip link set eth0 down")
        assert not is_bus_master(guest)
        assert "eth0" not in guest.read("/proc/interrupts")

    cycle_under_load(guest, down)


def test_unbind_and_bind(guest):
    def rebind():
        # As powertop sets it. The PCI core then saves the card's state as the driver leaves.
        power = f"/sys/bus/pci/devices/{guest.pci_address}/power/control"
        guest.write(power, "auto")
        guest.run("ethtool -s eth0 wol d")
        with guest.trace() as accesses:
            unbind(guest)
        guest.write(power, "on")
        assert leftovers(guest) == []
        assert phy_is_left_powered(accesses)
        bind(guest)

    cycle_under_load(guest, rebind)


def test_rmmod_and_modprobe(guest):
    def reload():
        assert "in use" in guest.run("rmmod m88e1000_rs", check=False).stderr
        guest.run("rmmod e1000_rs m88e1000_rs")
        assert leftovers(guest) == []
        guest.run("modprobe -a m88e1000_rs e1000_rs")

    cycle_under_load(guest, reload)
