"""Builds and checks frames on the host, so that no checksum comes from the code under test."""

import struct
from dataclasses import dataclass
from ipaddress import ip_address

BROADCAST = "ff:ff:ff:ff:ff:ff"
IPV4, ARP, IPV6 = 0x0800, 0x0806, 0x86DD
DOT1Q, DOT1AD = 0x8100, 0x88A8
# IEEE 802 sets this EtherType aside for experiments, so no stack answers it.
EXPERIMENTAL = 0x88B5
ICMP, TCP, UDP, DESTINATION_OPTIONS = 1, 6, 17, 60
FIN, SYN, PSH, ACK = 0x01, 0x02, 0x08, 0x10
CHECKSUM_OFFSET = {TCP: 16, UDP: 6}
MIN_FRAME = 60
NOBODY = ("203.0.113.1", "203.0.113.2")


def ones_sum(data):
    """The 16-bit one's complement sum of RFC 1071."""
    total = sum(data[0::2]) * 256 + sum(data[1::2])
    while total > 0xFFFF:
        total = (total & 0xFFFF) + (total >> 16)
    return total


def pseudo_header(source, destination, protocol, length):
    """Its sum is that of the pseudo-header of either IP version."""
    addresses = ip_address(source).packed + ip_address(destination).packed
    return addresses + struct.pack("!II", protocol, length)


def with_word(data, offset, value):
    return data[:offset] + value.to_bytes(2) + data[offset + 2 :]


def pattern(length, seed=0):
    """Bytes without a zero among them, whose period is no power of two."""
    return bytes((seed + index) % 251 + 1 for index in range(length))


def ethernet(destination, source, payload, ethertype=EXPERIMENTAL, tags=()):
    """`tags` are (TPID, TCI) pairs, the outermost first. Nothing is padded."""
    addresses = bytes.fromhex((destination + source).replace(":", ""))
    tagging = b"".join(struct.pack("!HH", *tag) for tag in tags)
    return addresses + tagging + ethertype.to_bytes(2) + payload


def ipv4(source, destination, protocol, payload, *, options=b"", ident=1, flags=0, checksum=None):
    """`flags` is the word that also holds the fragment offset."""
    size = 20 + len(options)
    fields = (0x40 | size // 4, 0, size + len(payload), ident, flags, 64, protocol, 0)
    header = struct.pack("!BBHHHBBH", *fields)
    header += ip_address(source).packed + ip_address(destination).packed + options
    if checksum is None:
        checksum = ones_sum(header) ^ 0xFFFF
    return with_word(header, 10, checksum) + payload


def ipv6(source, destination, protocol, payload):
    header = struct.pack("!IHBB", 6 << 28, len(payload), protocol, 64)
    return header + ip_address(source).packed + ip_address(destination).packed + payload


def udp(source, destination, payload, *, ports=(9, 9), checksum=None):
    datagram = struct.pack("!HHHH", *ports, 8 + len(payload), 0) + payload
    return _summed(source, destination, UDP, datagram, checksum)


def tcp(source, destination, payload, *, ports=(9, 9), sequence=1, flags=ACK, checksum=None):
    segment = struct.pack("!HHIIBBHHH", *ports, sequence, 1, 5 << 4, flags, 1000, 0, 0) + payload
    return _summed(source, destination, TCP, segment, checksum)


def _summed(source, destination, protocol, segment, checksum):
    if checksum is None:
        total = ones_sum(pseudo_header(source, destination, protocol, len(segment)) + segment)
        checksum = total ^ 0xFFFF or 0xFFFF
    return with_word(segment, CHECKSUM_OFFSET[protocol], checksum)


def stray(protocol, payload, *, checksum=None, header_checksum=None, **header):
    """An IPv4 packet from and to nobody, which a stack drops without an answer."""
    segment = {TCP: tcp, UDP: udp}[protocol](*NOBODY, payload, checksum=checksum)
    return ipv4(*NOBODY, protocol, segment, checksum=header_checksum, **header)


@dataclass(frozen=True)
class Packet:
    """The IP packet in a frame."""

    version: int
    source: str
    destination: str
    protocol: int
    header: bytes
    segment: bytes
    """What follows the IP header and its options, without the frame's padding."""
    fragment: bool

    @property
    def header_ok(self):
        return self.version == 6 or ones_sum(self.header) == 0xFFFF

    @property
    def ports(self):
        return struct.unpack_from("!HH", self.segment)

    @property
    def payload(self):
        return self.segment[8 if self.protocol == UDP else (self.segment[12] >> 4) * 4 :]

    @property
    def checksum(self):
        """The TCP or UDP checksum field."""
        return struct.unpack_from("!H", self.segment, CHECKSUM_OFFSET[self.protocol])[0]

    @property
    def pseudo_header(self):
        return pseudo_header(self.source, self.destination, self.protocol, len(self.segment))

    @property
    def checksum_ok(self):
        """False also for a UDP datagram that has no checksum."""
        if self.protocol == UDP and self.checksum == 0:
            return False
        return ones_sum(self.pseudo_header + self.segment) == 0xFFFF


def parse(frame):
    """The frame's Packet, or None if it is not IP."""
    offset = 12
    while (ethertype := int.from_bytes(frame[offset : offset + 2])) in (DOT1Q, DOT1AD):
        offset += 4
    data = frame[offset + 2 :]
    if ethertype == IPV4 and len(data) >= 20:
        size, end = (data[0] & 0xF) * 4, int.from_bytes(data[2:4]) or len(data)
        addresses = (str(ip_address(data[start : start + 4])) for start in (12, 16))
        fragment = bool(int.from_bytes(data[6:8]) & 0x3FFF)
        return Packet(4, *addresses, data[9], data[:size], data[size:end], fragment)
    if ethertype == IPV6 and len(data) >= 40:
        size, end, protocol = 40, 40 + int.from_bytes(data[4:6]), data[6]
        while protocol == DESTINATION_OPTIONS:
            protocol, size = data[size], size + 8 + 8 * data[size + 1]
        addresses = (str(ip_address(data[start : start + 16])) for start in (8, 24))
        return Packet(6, *addresses, protocol, data[:size], data[size:end], protocol == 44)
    return None
