"""scripts/bench-peer, with the guest and its peer as the two machines."""

import json

import pytest

from bench import machines

pytestmark = [pytest.mark.slow, pytest.mark.rig_only]

BRIEF = "scripts/bench-peer --seconds 1 --runs 1"


def test_it_measures_the_traffic_that_the_peer_saw(guest):
    guest.defer("ip netns pids peer | xargs -r kill")
    machines.start_servers(guest.peer)
    counters = [f"/sys/class/net/eth1/statistics/{way}_bytes" for way in ("rx", "tx")]
    before = [int(guest.peer.read(path)) for path in counters]

    table = guest.run(f"{BRIEF} --json /tmp/out.json eth0 {guest.peer.ipv4}", timeout=120).stdout

    saved = json.loads(guest.read("/tmp/out.json"))
    assert f"eth0 ({guest.config.driver})" in table
    assert all(name in table for name in saved["samples"])
    figures = {name: value for name, (value,) in saved["samples"].items()}
    for name, path, start in zip(("Send", "Receive"), counters, before, strict=True):
        megabits = (int(guest.peer.read(path)) - start) * 8 / 1e6
        # A run takes at least its second. A busy host can stretch it, and cause resending.
        assert megabits / 10 < figures[f"{name}, Mbit/s"] < megabits * 1.1
        assert figures[f"{name}, interrupts per GB"] > 0
    trip = figures["Round trip, mean us"]
    assert figures["Round trips, /s"] == pytest.approx(1e6 / trip, rel=0.5)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("eth7 198.51.100.2", "there is no interface 'eth7'"),
        ("lo 198.51.100.2", "goes through eth0, not lo"),
        ("eth0 198.51.100", "invalid ip_address value"),
        ("eth0 198.51.100.2", "Does 198.51.100.2 run 'nuttcp -S' and 'netserver'?"),
    ],
)
def test_a_mistake_is_explained(guest, arguments, complaint):
    result = guest.run(f"{BRIEF} {arguments}", check=False)
    assert result.status
    assert complaint in result.stderr
    assert "Traceback" not in result.stderr
