"""The frames of a case. Each has its number in its source address, where even a runt has room."""

from typing import NamedTuple

from vm.parity import addresses
from vm.parity.settings import INNER_VID, KNOWN_VID, MAX_MTU, SERVICE_VID, UNKNOWN_VID
from vm.support import frames
from vm.support.frames import DOT1AD, DOT1Q

HEADER, TAG, FCS = 14, 4, 4
PRIORITY = 0xF000
PEER_DEVICE = "eth1"
LONGEST = 16388
FILLING = frames.pattern(LONGEST + 256)

TAGGINGS = (
    [()],
    [((DOT1Q, KNOWN_VID),), ((DOT1Q, 0),), ((DOT1Q, UNKNOWN_VID),), ((DOT1AD, SERVICE_VID),)],
    [
        ((DOT1Q, KNOWN_VID), (DOT1Q, INNER_VID)),
        ((DOT1AD, SERVICE_VID), (DOT1Q, INNER_VID)),
        ((DOT1AD, UNKNOWN_VID), (DOT1Q, UNKNOWN_VID)),
        ((DOT1Q, UNKNOWN_VID), (DOT1Q, KNOWN_VID)),
        ((DOT1Q, 0), (DOT1Q, KNOWN_VID)),
    ],
)


class Probe(NamedTuple):
    number: int
    device: str
    """What sends it: the peer's interface, or one at the card's end."""
    destination: str
    tags: tuple[tuple[int, int], ...]
    size: int
    """With the tags, and without the FCS."""

    @property
    def incoming(self):
        return self.device == PEER_DEVICE

    @property
    def header(self):
        source = addresses.of_probe(self.number)
        return frames.ethernet(self.destination, source, b"", tags=self.tags)

    def __str__(self):
        tags = "".join(f", tag {protocol:04x}:{tci:04x}" for protocol, tci in self.tags)
        return f"{self.size} bytes from {self.device} to {self.destination}{tags}"


def make(settings, dice):
    probes = []
    for device, destination, tags, size in (*_incoming(settings, dice), *_outgoing(settings, dice)):
        tags = tuple((protocol, vid | _priority(dice)) for protocol, vid in tags)
        if size >= HEADER + TAG * len(tags):
            probes.append(Probe(len(probes), device, destination, tags, size))
    return probes


def _priority(dice):
    return dice.choice((0, dice.getrandbits(16) & PRIORITY))


def _sizes(settings, dice):
    """Each edge, the byte on either side of it, and the same once a tag or the FCS is counted."""
    edges = [HEADER + TAG, 60, 64, 256, 1472, 1514, 1518, 1522, 1536, MAX_MTU + HEADER + FCS]
    edges += [settings.mtu + HEADER + TAG, *range(2048, LONGEST, 2048)]
    sizes = {edge + step + byte for edge in edges for step in (-4, 0, 4) for byte in (-1, 0, 1)}
    for low, high in ((HEADER, 1472), (1472, 1536), (1536, 4096), (4096, LONGEST)):
        sizes.update(dice.randint(low, high) for _ in range(8))
    return sorted(size for size in sizes if size <= LONGEST)


def _longest_incoming(settings):
    # In this mode e1000 gives the card 1522-byte buffers as 2048-byte ones, and is overrun.
    return 1522 if settings.rx_all and settings.mtu == 1500 else LONGEST


def _incoming(settings, dice):
    for size in _sizes(settings, dice):
        if size <= _longest_incoming(settings):
            for taggings in TAGGINGS:
                yield PEER_DEVICE, addresses.CARD, dice.choice(taggings), size

    listed = (addresses.secondary(settings), addresses.joined(settings))
    kinds = [addresses.CARD, addresses.STRANGER, addresses.UNJOINED, frames.BROADCAST]
    for destination in kinds + [dice.choice(some) for some in listed if some]:
        for taggings in TAGGINGS:
            for tags in taggings:
                yield PEER_DEVICE, destination, tags, dice.randint(60, 82)
    for some in listed:
        for destination in some:
            yield PEER_DEVICE, destination, (), dice.randint(60, 1514)


def _outgoing(settings, dice):
    destinations = (addresses.PEER, addresses.CARD, addresses.UNJOINED, frames.BROADCAST)
    for size in _sizes(settings, dice):
        # The kernel refuses what is longer still, whatever the driver.
        if size <= settings.mtu + HEADER + 2 * TAG + 1:
            for taggings in TAGGINGS:
                yield "eth0", dice.choice(destinations), dice.choice(taggings), size
            for device in settings.vlan_devices:
                tags = dice.choice(((), (), ((DOT1Q, UNKNOWN_VID),)))
                yield device, dice.choice(destinations), tags, size
