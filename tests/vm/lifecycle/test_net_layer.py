"""rust/net without our driver: it is enough for another one, and safe code cannot misuse it."""

import re
import subprocess

import pytest

from rig.paths import CHECKOUT

CRATES = CHECKOUT / "tests/net"
pytestmark = [pytest.mark.slow, pytest.mark.rig_only, pytest.mark.vm(driver="e1000")]


def build(crate):
    return subprocess.run([CRATES / "build", crate], capture_output=True, text=True)


@pytest.fixture(scope="module")
def modules():
    results = {crate: build(crate) for crate in ("mirror", "misuse")}
    assert [result.stderr for result in results.values() if result.returncode] == []
    return {crate: result.stdout.strip() for crate, result in results.items()}


def test_a_driver_without_pci_or_a_phy_carries_a_ping(modules, guest):
    guest.run(f"insmod {modules['mirror']}")
    name = guest.run("ip -o link | awk -F': ' '/02:00:00:00:00:01/ {print $2}'").stdout.strip()
    guest.run(f"ip address add 192.0.2.1/24 dev {name}; ip link set {name} arp off up")
    guest.wait_until("ping -c 1 -W 1 192.0.2.2")
    assert " 0% packet loss" in guest.run("ping -f -c 300 -s 1472 -w 30 192.0.2.7").stdout
    assert guest.run(f"ethtool -g {name}", check=False).status != 0
    guest.run("rmmod mirror_rs")
    assert name not in guest.run("ls /sys/class/net").stdout.split()


def test_misuses_that_compile_fail_safely(modules, guest):
    guest.run(f"insmod {modules['misuse']}; rmmod misuse_rs")
    assert re.findall(r"misuse_rs: (?!loading|module)(.*)", guest.log()) == [
        "a start before registering: Err(ENODEV)",
        "polls under a lock: 0, and after it: 1",
        "the queue locked under it: false; interrupts came on: false",
        "the queue locked twice: Some(false)",
        "more completed than sent",
        "polls after the drop: 1",
    ]


def test_the_other_misuses_do_not_compile():
    lines = (CRATES / "rejected.rs").read_text().splitlines()
    marks = ((n, re.search(r" // (E\d+|lifetime)$", line)) for n, line in enumerate(lines, 1))
    expected = {(number, mark[1]) for number, mark in marks if mark}
    errors = r"^error(?:\[(E\d+)\]|: (lifetime)).*\n *--> \S*rejected\.rs:(\d+):"
    found = re.findall(errors, build("rejected").stderr, re.MULTILINE)
    assert {(int(number), code or word) for code, word, number in found} == expected
