"""For tests on the strict model."""

from vm.support.settings import SYSFS

EVERY_ABILITY = ("10half", "10full", "100half", "100full", "1000full", "pause", "asym-pause")


def wait_for_mode(guest, speed, duplex="full"):
    """Until the PHY has that link, the driver shows it, and the peer answers."""
    mode = (speed, duplex == "full")
    guest.card.wait_until(lambda state: state.link and state.link[:2] == mode)
    guest.wait_until(f"[[ $(cat {SYSFS}/{{speed,duplex}} | xargs) == '{speed} {duplex}' ]]")
    guest.wait_for_peer()


def count(guest, name):
    return guest.card.state().counts[name]


def register(guest, name):
    return guest.card.state().registers[name]
