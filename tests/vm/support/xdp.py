"""Attaches in_guest/obey.bpf.c, and makes the frames that tell it what to do."""

import json
import re
import struct
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from rig import bpf
from vm.support import frames
from vm.support.capture import capture, mac_address, send
from vm.support.interface import set_mtu

ABORTED, DROP, PASS, TX, REDIRECT = range(5)
TO_SOCKET = 0
ETHERNET_HEADER = 14
_ORDER = struct.Struct("<BBhhII")


def object_file():
    return bpf.build(Path(__file__).parent / "in_guest/obey.bpf.c")


def attach_command(program="single_buffer", interface="eth0"):
    """It also replaces a program."""
    return f"ip -force link set {interface} xdpdrv object {object_file()} program {program}"


def attach(guest, mtu=1500):
    """Attaches the program that suits the MTU, until the test ends."""
    if mtu != 1500:
        set_mtu(guest, mtu)
    guest.run(attach_command("multi_buffer" if mtu > 1500 else "single_buffer"))
    guest.defer("ip link set eth0 xdpdrv off")


def link(guest, interface="eth0"):
    return json.loads(guest.run(f"ip -json link show {interface}").stdout)[0]


def program_id(guest):
    return link(guest)["xdp"]["prog"]["id"]


def netdev_query(arguments):
    """The command for a query in the netlink family `netdev`, by the kernel's own client."""
    return (
        "cd $E1000_RS_KERNEL/source; python3 -B tools/net/ynl/pyynl/cli.py --no-schema "
        f"--spec Documentation/netlink/specs/netdev.yaml --output-json {arguments}"
    )


def page_pool(guest):
    """eth0's, as the kernel lists it. The peer's driver has one too."""
    pools = json.loads(guest.run(netdev_query("--dump page-pool-get")).stdout)
    index = link(guest)["ifindex"]
    [ours] = (pool for pool in pools if pool.get("ifindex") == index and "detach-time" not in pool)
    return ours


class Orders:
    """Makes frames from the peer to eth0, each with a different content."""

    def __init__(self, guest):
        self._addresses = (mac_address(guest), mac_address(guest.peer))
        self._made = 0

    def __call__(self, verdict, size=60, *, back=False, head=0, tail=0, target=0, metadata=0):
        """`head` and `tail` are bytes to add. `back` swaps the addresses, as TX always does."""
        self._made += 1
        order = _ORDER.pack(verdict, back or verdict == TX, head, tail, target, metadata)
        filling = frames.pattern(size - ETHERNET_HEADER - len(order), self._made)
        return frames.ethernet(*self._addresses, order + filling)


def swapped(frame):
    return frame[6:12] + frame[:6] + frame[12:]


def settle(guest):
    """Frames keep their order, so after a round trip the earlier ones have been dealt with."""
    guest.peer.wait_until(f"ping -n -c 1 -W 5 {guest.ipv4}")


@contextmanager
def arrivals(guest, end, interface=None):
    """Gives the bytes of the test frames that reach the stack at `end` during the block."""
    arrived = []
    with capture(end, interface, ethertype=frames.EXPERIMENTAL) as seen:
        yield arrived
        settle(guest)
    arrived.extend(frame.data for frame in seen)


def exchange(guest, sent):
    """Sends from the peer. Gives what reached our stack, and what came back to the peer."""
    with arrivals(guest, guest) as passed, arrivals(guest, guest.peer) as returned:
        send(guest.peer, sent)
    return passed, returned


@contextmanager
def counting(guest):
    """Gives the XDP counters that rose during the block. Stray traffic adds to rx_xdp_pass."""
    before, rises = guest.stats(), Counter()
    yield rises
    for name, value in guest.stats().items():
        if "xdp" in name and value != before[name]:
            rises[name] = value - before[name]


@contextmanager
def exceptions(guest):
    """Gives the verdicts that the tracepoint xdp_exception reported during the block."""
    tracing = "/sys/kernel/tracing"
    guest.run(f"echo >{tracing}/trace; echo 1 >{tracing}/events/xdp/xdp_exception/enable")
    guest.defer(f"echo 0 >{tracing}/events/xdp/xdp_exception/enable")
    verdicts = []
    yield verdicts
    verdicts.extend(re.findall(r"action=(\w+)", guest.read(f"{tracing}/trace")))


def without_pass(rises):
    return {name: rise for name, rise in rises.items() if name != "rx_xdp_pass"}


def flood_command(frame, interface, count=0):
    """Sends the frame `count` times, or until it is killed."""
    return f"mausezahn {interface} -q -c {count} {frame.hex(':')}"
