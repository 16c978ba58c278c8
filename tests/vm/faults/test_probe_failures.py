"""A probe that fails says why, once, and gives everything back."""

import re
from contextlib import contextmanager

import pytest

from vm.support.faults import broken_register
from vm.support.interface import bind, bring_up, leftovers, unbind
from vm.support.registers import EECD, EECD_DO, MDIC, MDIC_ERROR, MDIC_READY
from vm.support.survival import log_lines, surviving

pytestmark = pytest.mark.vm(faults=True)


def expect_refusal(guest, message):
    guest.mark_log()
    assert bind(guest, check=False).status != 0
    lines = log_lines(guest)
    assert len(lines) == 1, lines
    assert re.search(f"e1000_rs {guest.pci_address}: .*{message}", lines[0])
    assert leftovers(guest) == []


@contextmanager
def unbound(guest):
    """Takes the card away under traffic, which must return when it is bound again."""
    with surviving(guest):
        unbind(guest)
        yield
        bind(guest)
        bring_up(guest)


@pytest.mark.parametrize(
    ("register", "fault", "message"),
    [
        pytest.param(EECD, {"zeros": EECD_DO}, "bad EEPROM checksum", id="eeprom-zeros"),
        pytest.param(EECD, {"ones": EECD_DO}, "bad EEPROM checksum", id="eeprom-ones"),
        pytest.param(MDIC, {"zeros": MDIC_READY}, "PHY.* not (respond|answer)", id="mdio-silent"),
        pytest.param(MDIC, {"ones": MDIC_ERROR}, "PHY.* not (respond|answer)", id="phy-absent"),
    ],
)
def test_broken_hardware(guest, register, fault, message):
    with unbound(guest), broken_register(guest, register, **fault):
        expect_refusal(guest, message)


def test_a_missing_phy_module(guest):
    with unbound(guest):
        guest.run(
            """
            rmmod m88e1000_rs
            mkdir -p /run/modprobe.d
            echo 'install m88e1000_rs /bin/false' >/run/modprobe.d/no-phy.conf
            """
        )
        expect_refusal(guest, "load m88e1000_rs")
        guest.run("rm /run/modprobe.d/no-phy.conf; modprobe m88e1000_rs")
