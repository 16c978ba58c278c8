"""The differences that are meant. Documentation/parity.rst gives the reason for each."""

from vm.parity.probes import PEER_DEVICE, PRIORITY
from vm.support.frames import DOT1Q

NAMES = PRIORITY_KEPT, TAG_IN_PLACE, MTU_REFUSED, LONG_FRAME_DROPPED = (
    "priority-kept",
    "tag-in-place",
    "mtu-refused",
    "long-frame-dropped",
)
SINGLE_BUFFER_MTU = 2030
SINGLE_BUFFER_FRAME = 3456


def explains_refusal(settings, command):
    return command == "xdp" and settings.single_buffer_xdp and settings.mtu > SINGLE_BUFFER_MTU


def explains_absence(settings, probe):
    return probe.incoming and settings.single_buffer_xdp and probe.size > SINGLE_BUFFER_FRAME


def variants(probe, sighting):
    """What may stand in for one of e1000's sightings, and by which differences."""
    allowed = {sighting: set()}
    if not (probe.incoming and probe.tags and probe.tags[0][0] == DOT1Q):
        return allowed
    outer = probe.tags[0]
    if outer[1] & PRIORITY and sighting.tag == (DOT1Q, outer[1] & ~PRIORITY):
        allowed[sighting._replace(tag=outer)] = {PRIORITY_KEPT}
    if sighting.device == PEER_DEVICE:
        # The program has written the EtherType that it saw into the destination.
        head = sighting.head[:4] + DOT1Q.to_bytes(2) + sighting.head[6:]
        for variant, names in list(allowed.items()):
            allowed.setdefault(variant._replace(head=head), names | {TAG_IN_PLACE})
    return allowed
