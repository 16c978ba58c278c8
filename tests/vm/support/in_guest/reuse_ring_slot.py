"""reuse_ring_slot KNOBS DOORBELL FIRST SCRIBBLE LAST: sends FIRST from a PACKET_TX_RING with a
timestamp while the doorbell is broken, overwrites its slot if that is free, and then sends LAST."""

import mmap
import socket
import struct
import sys
from pathlib import Path

SOL_PACKET, PACKET_VERSION, PACKET_TX_RING, TPACKET_V2 = 263, 10, 13, 1
SO_TIMESTAMPING, TX_SOFTWARE = 37, 1 << 1
SEND_REQUEST, SENDING = 1, 2
SLOT, DATA = 4096, 32

knobs, doorbell = Path(sys.argv[1]), int(sys.argv[2])
first, scribble, last = map(bytes.fromhex, sys.argv[3:])
sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
sender.setsockopt(SOL_PACKET, PACKET_VERSION, TPACKET_V2)
sender.setsockopt(SOL_PACKET, PACKET_TX_RING, struct.pack("4I", SLOT, 2, SLOT, 2))
sender.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPING, TX_SOFTWARE)
sender.bind(("eth0", 0))
ring = mmap.mmap(sender.fileno(), 2 * SLOT)


def send(start, frame):
    ring[start + DATA : start + DATA + len(frame)] = frame
    struct.pack_into("II", ring, start, SEND_REQUEST, len(frame))
    sender.send(b"", socket.MSG_DONTWAIT)


def set_knobs(**values):
    for name, value in values.items():
        (knobs / f"register_{name}").write_text(str(value))


set_knobs(start=doorbell, end=doorbell + 4, lose_writes=1)
send(0, first)
if not ring[0] & (SEND_REQUEST | SENDING):
    ring[DATA : DATA + len(scribble)] = scribble
set_knobs(lose_writes=0, end=0, start=0)
send(SLOT, last)
