"""A card, a PHY, an EEPROM or a cable that stops answering, and later answers again."""

import random
import time

import pytest

from vm.support.faults import broken_register
from vm.support.interface import bind, bring_up, counted, leftovers, unbind
from vm.support.registers import EECD, MDIC, MDIC_ERROR, MDIC_READY
from vm.support.settings import carrier_changes, wait_for_carrier
from vm.support.survival import complaints, surviving, wait_for_message
from vm.support.traffic import wait_for_traffic

pytestmark = pytest.mark.vm(faults=True)

EECD_GNT = 1 << 7
BMCR_RESET = 1 << 15
QUESTIONS = (
    *("eth0", "-S eth0 --all-groups", "-S eth0", "--phy-statistics eth0", "-d eth0", "-e eth0"),
    *("-r eth0", "-t eth0", "-a eth0", "-C eth0 rx-usecs 3", "-K eth0 loopback off"),
)


def reading_as_all_ones(guest):
    return broken_register(guest, range(128 * 1024), ones=0xFFFF_FFFF, lose_writes=True)


def ask_everything(guest):
    """Any of these may fail, and none may hang or crash."""
    guest.run("\n".join(f"ethtool {words} >/dev/null 2>&1 || true" for words in QUESTIONS))


def test_a_card_that_reads_as_all_ones(guest):
    before = guest.stats()
    with surviving(guest), reading_as_all_ones(guest):
        wait_for_message(guest, "does not respond")
        # Further tries, which must be silent.
        guest.run("sleep 4.5")
        assert len(complaints(guest)) == 1
        ask_everything(guest)
    assert "works again" in complaints(guest)[-1]
    assert all(0 <= rise < 1 << 31 for rise in counted(guest, before).values())


def test_a_dead_card_can_be_closed_and_unbound_and_is_not_probed(guest):
    with surviving(guest):
        with reading_as_all_ones(guest):
            guest.run("ip link set eth0 down")
            guest.mark_log()
            assert guest.run("ip link set eth0 up", check=False).status
            unbind(guest)
            assert bind(guest, check=False).status
            assert ["does not respond" in line for line in complaints(guest)] == [True, True]
            assert leftovers(guest) == []
        bind(guest)
        bring_up(guest)


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param({"zeros": MDIC_READY}, id="controller-silent"),
        pytest.param({"ones": MDIC_ERROR}, id="phy-silent"),
        # In another register, that bit says that the ends cannot agree on a master.
        pytest.param({"ones": BMCR_RESET}, id="phy-stays-in-reset"),
    ],
)
def test_a_phy_that_does_not_answer(guest, fault):
    with surviving(guest), broken_register(guest, MDIC, **fault):
        # Nothing needs the PHY while the link stands.
        wait_for_traffic(guest)
        guest.run("ethtool -s eth0 advertise 0x2f || true")
        guest.set_link(False)
        ask_everything(guest)
        guest.set_link(True)
        guest.run("sleep 2.5")


def test_link_settings_reach_a_phy_that_answers_again(guest):
    guest.defer("ethtool -s eth0 advertise 0x2f")
    with broken_register(guest, MDIC, zeros=MDIC_READY, lose_writes=True):
        guest.run("ethtool -s eth0 advertise 0x008; sleep 0.5")
    guest.wait_until("mii-tool -v eth0 | grep -E 'advertising: +100baseTx-FD( flow-control)?$'")


def test_an_eeprom_that_is_never_granted(guest):
    with surviving(guest), broken_register(guest, EECD, zeros=EECD_GNT):
        assert guest.run("ethtool -e eth0", check=False).status
        guest.run("ip link set eth0 down")
        bring_up(guest)
    guest.run("ethtool -e eth0")


@pytest.mark.any_driver
def test_a_cable_that_flaps_100_times(guest):
    chance = random.Random(1)
    before = carrier_changes(guest)
    with surviving(guest):
        for flap in range(100):
            for plugged in (False, True):
                guest.set_link(plugged)
                # Most come while the last one is still being dealt with.
                if flap % 20 == 0:
                    wait_for_carrier(guest, plugged)
                time.sleep(chance.choice((0, 0.001, 0.01, 0.05)))
    assert carrier_changes(guest) >= before + 10
    assert complaints(guest) == []
