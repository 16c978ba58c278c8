"""A short `make soak`, and that its checks can fail."""

import pytest

from soak import supervisor
from soak.in_guest.plan import Card, plan_round
from soak.settings import Settings
from vm.support.faults import set_knobs

pytestmark = pytest.mark.slow

SHORTEST = Settings(seed=1, minutes=0, operations=0, cycles=2)


def soak(log, first="true", **knobs):
    outcome = supervisor.Outcome()
    with supervisor.boot(SHORTEST, log, faults=bool(knobs)) as guest:
        guest.run(first)
        if knobs:
            set_knobs(guest, **knobs)
        supervisor.supervise(guest, SHORTEST, log, outcome)
    return outcome


def test_the_shortest_soak_passes(tmp_path):
    """Even from the state that a race between up and down leaves in the kernel's IPv6."""
    outcome = soak(tmp_path / "log", first="ip -6 route flush table local 2001:db8:1::1")
    assert outcome.failures == []
    assert int(outcome.summary.split()[0]) > 50
    assert (tmp_path / "log").read_text().count("open eth0") == SHORTEST.cycles


def test_a_flipped_bit_fails_the_soak(tmp_path):
    assert "damaged" in soak(tmp_path / "log", data_flip=1).failures[0]


def test_the_plan_depends_on_the_seed_and_the_round_alone():
    card = Card("0000:00:03.0", "52:54:00:12:34:56")
    plans = [plan_round(seed, number, card) for seed, number in ((1, 4), (2, 4), (1, 7), (1, 4))]
    assert [plan == plans[0] for plan in plans] == [True, False, False, True]


@pytest.mark.parametrize(
    ("line", "is_trouble"),
    [
        ("BUG: KASAN: slab-use-after-free in poll+0x10/0x20", True),
        ("page_pool_release_retry() stalled pool shutdown: id 9, 1 inflight 60 sec", True),
        ("e1000_rs 0000:00:03.0 eth0: NETDEV WATCHDOG: CPU: 1: transmit queue 0 timed out", True),
        ("virtio_net virtio7 eth1: NETDEV WATCHDOG: CPU: 1: transmit queue 0 timed out", False),
        ("e1000_rs 0000:00:03.0 eth0: Link is Down", False),
    ],
)
def test_reports_are_told_from_ordinary_messages(line, is_trouble):
    assert bool(supervisor.find_report([line])) == is_trouble
