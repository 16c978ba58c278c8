"""Raw frames at either end of the cable. `end` is `guest` or `guest.peer`."""

import marshal
import signal
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vm.support import frames

_STATUS_CSUMNOTREADY, _STATUS_VLAN_VALID, _STATUS_CSUM_VALID = 1 << 3, 1 << 4, 1 << 7


class Captured(NamedTuple):
    data: bytes
    outgoing: bool
    status: int
    tci: int

    @property
    def vlan(self):
        """The tag that travels beside the frame, with its priority bits, or None."""
        return self.tci if self.status & _STATUS_VLAN_VALID else None

    @property
    def left_to_card(self):
        """The stack has not filled in the TCP or UDP checksum."""
        return bool(self.status & _STATUS_CSUMNOTREADY)

    @property
    def vouched_for(self):
        """The driver, or GRO after it, found the TCP or UDP checksum good."""
        return bool(self.status & _STATUS_CSUM_VALID)

    @property
    def packet(self):
        return frames.parse(self.data)


def start_program(end, name, *arguments, stdin=b""):
    """Starts a program of in_guest/."""
    source = (Path(__file__).parent / "in_guest" / f"{name}.py").read_text()
    return end.start_python(source, *arguments, stdin=stdin)


def mac_address(end, interface=None):
    return end.read(f"/sys/class/net/{interface or end.interface}/address")


@contextmanager
def capture(end, interface=None, *, ethertype=None, outgoing=False):
    """`with capture(end) as seen:` gives the frames that arrived in the block, once it ends.

    With `outgoing`, it gives those that the stack handed to the driver instead. The capture is
    not promiscuous, and comes after GRO. `ethertype` is compared after the outer tag is gone.
    """
    job = start_program(end, "capture_frames", interface or end.interface)
    job.wait_for_output("listening")
    seen = []
    yield seen
    # Not job.stop(), which on a busy host gives up before a long capture is written out.
    job.send_signal(signal.SIGINT)
    for record in marshal.loads(job.wait().raw_stdout):
        frame = Captured(*record)
        if frame.outgoing == outgoing and ethertype in (None, int.from_bytes(frame.data[12:14])):
            seen.append(frame)


@contextmanager
def wire(guest):
    """Captures the frames as the card sent them: the peer neither merges nor filters any."""
    guest.peer.run("ethtool -K eth1 gro off; ip link set eth1 promisc on")
    guest.defer("ip netns exec peer ethtool -K eth1 gro on; ip -n peer link set eth1 promisc off")
    with capture(guest.peer) as arrived:
        yield arrived


def strays(captured):
    """The frames that hold a packet of `frames.stray`."""
    return [frame for frame in captured if frame.packet and frame.packet.source in frames.NOBODY]


def send(end, raw_frames, interface=None, *, repeat=1, protocol=None):
    """Sends the frames as they are. `protocol` is what the stack is told; else it looks."""
    assert _send(end, interface, repeat, protocol, False, raw_frames) == ""


def send_with_offload(end, requests, interface=None, *, protocol=None, may_fail=False):
    """Sends what `offload_request` made, as a virtual machine's tap device would.

    Returns how many of the requests the kernel accepted.
    """
    requests = list(requests)
    refusals = _send(end, interface, 1, protocol, True, requests).splitlines()
    assert may_fail or not refusals, refusals
    return len(requests) - len(refusals)


def offload_request(frame, *, linear=0, checksum=None, mss=0):
    """`checksum` is the (start, offset) of a sum left to the card, and `mss` asks for TSO.

    A frame of a page or more keeps only `linear` bytes in its skb's linear part.
    """
    words = (linear, mss, *(checksum or (0, 0)))
    header = bytes([checksum is not None, mss != 0])
    return header + b"".join(word.to_bytes(2, "little") for word in words) + frame


def leave_checksum(frame, **options):
    """An `offload_request` that leaves a frame's TCP or UDP checksum to the card."""
    packet = frames.parse(frame)
    start, offset = len(frame) - len(packet.segment), frames.CHECKSUM_OFFSET[packet.protocol]
    seeded = frames.with_word(frame, start + offset, frames.ones_sum(packet.pseudo_header))
    return offload_request(seeded, checksum=(start, offset), **options)


def addressed(sender, receiver):
    """`frames.ethernet` with the addresses of these two ends filled in."""
    return partial(frames.ethernet, mac_address(receiver), mac_address(sender))


def _send(end, interface, repeat, protocol, with_header, messages):
    arguments = (interface or end.interface, repeat, protocol or 0, int(with_header))
    job = start_program(end, "send_frames", *arguments, stdin=marshal.dumps(list(messages)))
    return job.wait().stdout
