"""The UDP datagrams that fill a socket which nobody reads."""

import math

from vm.parity import addresses
from vm.support import frames

LARGEST = 65000
PORT = 5001
IP_HEADER, UDP_HEADER, MORE_FRAGMENTS = 20, 8, 0x2000
HEADERS = 14 + IP_HEADER + UDP_HEADER


def sizes(settings, dice):
    """What a frame costs a socket goes in steps, so these are spread over all magnitudes."""
    whole = settings.mtu - IP_HEADER - UDP_HEADER
    edges = [1, 256 - HEADERS, 1472, 2048 - HEADERS, 4096 - HEADERS, whole, LARGEST]
    chosen = {dice.choice(edges) + dice.randint(-4, 4), dice.choice(edges), whole}
    for low, high in ((1, 220), (220, 700), (700, 1500), (1500, 9000), (9000, LARGEST)):
        chosen.add(round(math.exp(dice.uniform(math.log(low), math.log(high)))))
    return sorted({min(max(size, 1), LARGEST) for size in chosen})


def payload(size):
    return (b"parity." * size)[:size]


def fragments(size, mtu):
    """The frames of one datagram. They are made here so that they can be paced to the ring."""
    ends = (addresses.PEER_IP, addresses.CARD_IP)
    datagram = frames.udp(*ends, payload(size), ports=(PORT, PORT))
    room = mtu - IP_HEADER
    step = room if len(datagram) <= room else room // 8 * 8
    made = []
    for start in range(0, len(datagram), step):
        flags = start // 8 | MORE_FRAGMENTS * (start + step < len(datagram))
        packet = frames.ipv4(*ends, frames.UDP, datagram[start : start + step], flags=flags)
        frame = frames.ethernet(addresses.CARD, addresses.PEER, packet, frames.IPV4)
        made.append(frame.ljust(frames.MIN_FRAME, b"\0"))
    return made
