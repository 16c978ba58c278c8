"""usage: MAP_ID COUNT. Returns COUNT frames to their sender through an AF_XDP socket on eth0."""

import ctypes
import mmap
import select
import socket
import struct
import subprocess
import sys

AF_XDP, SOL_XDP = 44, 283
MMAP_OFFSETS, RX_RING, TX_RING, UMEM_REG, FILL_RING, COMPLETION_RING = range(1, 7)
XDP_COPY, XDP_USE_SG, CONTINUED = 1 << 1, 1 << 4, 1
CHUNK, ENTRIES = 4096, 64


class Ring:
    """Nothing here goes round a ring, so there is no wrapping and no waiting for room."""

    def __init__(self, number, page_offset, entry_format):
        offsets = struct.unpack("16Q", xsk.getsockopt(SOL_XDP, MMAP_OFFSETS, 128))
        self.producer, _, self.start, _ = offsets[4 * number : 4 * number + 4]
        self.entry = struct.Struct(entry_format)
        size = self.start + ENTRIES * self.entry.size
        self.memory = mmap.mmap(xsk.fileno(), size, offset=page_offset)

    def __len__(self):
        return struct.unpack_from("I", self.memory, self.producer)[0]

    def __getitem__(self, index):
        return self.entry.unpack_from(self.memory, self.start + index * self.entry.size)

    def append(self, *fields):
        self.entry.pack_into(self.memory, self.start + len(self) * self.entry.size, *fields)
        struct.pack_into("I", self.memory, self.producer, len(self) + 1)


map_id, count = sys.argv[1], int(sys.argv[2])
xsk = socket.socket(AF_XDP, socket.SOCK_RAW)
umem = mmap.mmap(-1, CHUNK * ENTRIES, flags=mmap.MAP_PRIVATE)
umem_address = ctypes.addressof(ctypes.c_char.from_buffer(umem))
xsk.setsockopt(SOL_XDP, UMEM_REG, struct.pack("QQIIII", umem_address, len(umem), CHUNK, 0, 0, 0))
for option in (RX_RING, TX_RING, FILL_RING, COMPLETION_RING):
    xsk.setsockopt(SOL_XDP, option, ENTRIES)
rx, tx = Ring(0, 0, "QII"), Ring(1, 0x80000000, "QII")
fill, completion = Ring(2, 0x100000000, "Q"), Ring(3, 0x180000000, "Q")
for chunk in range(ENTRIES):
    fill.append(chunk * CHUNK)

libc = ctypes.CDLL(None, use_errno=True)
name = struct.pack("HHIII", AF_XDP, XDP_COPY | XDP_USE_SG, socket.if_nametoindex("eth0"), 0, 0)
if libc.bind(xsk.fileno(), name, len(name)):
    raise OSError(ctypes.get_errno(), "bind")
key, value = (map(str, struct.pack("I", number)) for number in (0, xsk.fileno()))
update = ["bpftool", "map", "update", "id", map_id, "key", *key, "value", *value]
subprocess.run(update, pass_fds=[xsk.fileno()], check=True)
print("listening")

for _ in range(count):
    first = options = CONTINUED
    while options & CONTINUED:
        while len(rx) == len(tx):
            select.select([], [], [], 0.01)
        start, length, options = rx[len(tx)]
        if first:
            umem[start : start + 12] = umem[start + 6 : start + 12] + umem[start : start + 6]
            first = False
        tx.append(start, length, options)
    libc.send(xsk.fileno(), None, 0, socket.MSG_DONTWAIT)
while len(completion) < len(tx):
    select.select([], [], [], 0.01)
