"""queue_statistics: prints eth0's per-queue statistics from netlink, as name and value."""

import socket
import struct

NETLINK_GENERIC, REQUEST, DUMP = 16, 0x1, 0x300
CONTROLLER, GET_FAMILY, FAMILY_ID, FAMILY_NAME = 16, 3, 1, 2
QSTATS_GET, IFINDEX, SCOPE, SCOPE_QUEUE = 12, 1, 4, 1
NAMES = {8: "rx_packets", 9: "rx_bytes", 10: "tx_packets", 11: "tx_bytes"}

channel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)


def ask(family, flags, command, attributes):
    """Yields the type and value of each attribute in the first batch of replies."""
    body = bytes([command, 1, 0, 0])
    for kind, value in attributes.items():
        body += struct.pack("HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)
    channel.send(struct.pack("IHHII", 16 + len(body), family, flags, 0, 0) + body)
    data = channel.recv(1 << 16)
    while data:
        size, sender = struct.unpack_from("IH", data)
        rest, data = data[20:size], data[size:]
        while rest and sender == family:
            length, kind = struct.unpack_from("HH", rest)
            yield kind, int.from_bytes(rest[4:length], "little")
            rest = rest[length + -length % 4 :]


netdev = dict(ask(CONTROLLER, REQUEST, GET_FAMILY, {FAMILY_NAME: b"netdev\0"}))[FAMILY_ID]
wanted = {IFINDEX: socket.if_nametoindex("eth0"), SCOPE: SCOPE_QUEUE}
packed = {kind: struct.pack("I", value) for kind, value in wanted.items()}
for kind, value in ask(netdev, REQUEST | DUMP, QSTATS_GET, packed):
    if kind in NAMES:
        print(NAMES[kind], value)
