"""The model catches a driver that lacks any one of our workarounds."""

import fcntl

import pytest

from rig.card.spec import Card
from rig.paths import BUILD
from vm.card import workarounds
from vm.card.workarounds import WORKAROUNDS
from vm.support.interface import bring_up

# One missing workaround can lead to breaches of other rules, and the VM is needed again.
RULES = tuple(sorted({each.rule for each in WORKAROUNDS} | {"dma-address", "dma-64k"}))
HIGH_MEMORY = ("-machine", "max-ram-below-4g=256M")


def cases():
    for number, each in enumerate(WORKAROUNDS, 1):
        words = 256 if each.card == "1099" else None
        card = Card(each.card, negotiation_ms=300, eeprom_words=words, tolerate=RULES)
        marks = [pytest.mark.every_card, pytest.mark.vm(card=card, qemu=HIGH_MEMORY, timeout=1200)]
        yield pytest.param(number, each, id=each.name, marks=marks)


@pytest.fixture(scope="session")
def modules():
    with (BUILD / ".without.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return workarounds.build()


def breaches(guest, modules, number, workaround):
    """How often the rule is broken by a build that lacks workaround `number`, or with 0 none."""
    guest.run("rmmod e1000_rs m88e1000_rs")
    before = guest.card.state().breached[workaround.rule]
    guest.run(
        f"for name in m88e1000 e1000; do insmod {modules}/${{name}}_rs.ko without={number}; done"
    )
    guest.run(
        f"""
        set +e
        PEER={guest.peer.ipv4}
        linked() {{ for _ in $(seq 30); do ping -c 1 -W 0.3 $PEER >/dev/null && break; done; }}
        ip address add {guest.ipv4}/24 dev eth0
        ip link set eth0 up
        {workaround.provoke}
        true
        """
    )
    return guest.card.state().breached[workaround.rule] - before


@pytest.mark.parametrize(("number", "workaround"), list(cases()))
def test_only_the_build_without_it_breaks_the_rule(modules, guest, number, workaround):
    guest.peer.start("exec socat -u TCP-LISTEN:9,reuseaddr,fork /dev/null")
    with_it = breaches(guest, modules, 0, workaround)
    without_it = breaches(guest, modules, number, workaround)
    guest.run("rmmod e1000_rs m88e1000_rs; modprobe e1000_rs")
    bring_up(guest)
    assert with_it == 0
    assert without_it > 0


def test_each_workaround_is_still_where_the_list_says():
    edited = "".join(workarounds.edited_sources().values())
    assert all(f"== {number} " in edited for number in range(1, len(WORKAROUNDS) + 1))
