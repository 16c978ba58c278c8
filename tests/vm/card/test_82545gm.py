"""The undocumented PHY settings of the revision 3 chips."""

import pytest

from rig.card.spec import Card
from vm.support.settings import wait_for_carrier

CLASS_A_BOARD = Card("1026", negotiation_ms=300, eeprom=((0x07, 0x8000),))
pytestmark = [pytest.mark.every_card, pytest.mark.vm(card=CLASS_A_BOARD), pytest.mark.own_vm]

SPECIFIC_CONTROL, TEST_DATA = 16, 30


def test_the_set_up_and_the_reset_of_the_signal_processor(guest):
    phy = guest.card.state().phy
    assert (phy[SPECIFIC_CONTROL] & 1 << 3, phy[TEST_DATA]) == (1 << 3, 0x8104)

    guest.set_link(False)
    wait_for_carrier(guest, False)
    guest.run("ethtool -s eth0 autoneg off speed 100 duplex full")
    guest.card.wait_until(lambda state: state.phy[TEST_DATA] == 0)
