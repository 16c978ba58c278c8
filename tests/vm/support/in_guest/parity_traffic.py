"""Sends the traffic of a parity case, and notes what arrives. Both stdin and stdout are marshalled.

Frames keep their order, so a sentinel behind a few of them shows that they have been dealt with.
"""

import marshal
import os
import select
import socket
import struct
import sys
import time
import zlib

SOL_PACKET, PACKET_STATISTICS, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 263, 6, 8, 23
SO_RCVBUFFORCE, SO_MEMINFO = 33, 55
VLAN_VALID = 1 << 4
PROBE, SENTINEL, PEER = b"\x02\x50", b"\x02\x50\xff", "eth1"
EXPERIMENTAL = 0x88B5
HEAD, BUFFER = 32, 2048

plan = marshal.loads(sys.stdin.buffer.read())


def open_tap(protocol):
    """It hears every interface of the namespace, and so the VLAN devices too."""
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(protocol))
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
    tap.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    tap.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    return tap


class Cable:
    def __init__(self, protocol):
        home = os.open("/proc/self/ns/net", os.O_RDONLY)
        os.setns(os.open("/run/netns/peer", os.O_RDONLY))
        self.far = open_tap(protocol)
        os.setns(home)
        self.near = open_tap(protocol)
        self.sightings = []
        self.sentinels = self.in_flight = 0
        self.device = PEER

    def close(self):
        self.near.close()
        self.far.close()

    def send(self, device, frame):
        """Keeps well within the ring, as QEMU drops what does not fit."""
        buffers = (len(frame) + 4) // BUFFER + 1
        if (device == PEER) != (self.device == PEER) or self.in_flight + buffers > plan["window"]:
            self.settle()
        self.device = device
        self.in_flight += buffers
        self.put(device, frame)

    def put(self, device, frame):
        try:
            (self.far if device == PEER else self.near).sendto(frame, (device, 0))
        except OSError:
            # A frame that is refused is one that does not arrive.
            return

    def settle(self, device=None, tries=1):
        device = device or self.device
        for _ in range(tries):
            self.sentinels += 1
            source = SENTINEL + self.sentinels.to_bytes(3)
            frame = (plan["card"] + source + EXPERIMENTAL.to_bytes(2)).ljust(60, b"s")
            self.put(PEER if device == PEER else "eth0", frame)
            if self.collect_until(source, 30 / tries):
                self.in_flight = 0
                return
        sys.exit(f"a plain frame from {device} did not arrive")

    def collect_until(self, sentinel, patience):
        while ready := select.select([self.near, self.far], [], [], patience)[0]:
            for tap in ready:
                if sentinel in self.drain(tap):
                    return True
        return False

    def drain(self, tap):
        count, dropped = struct.unpack("II", tap.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
        if dropped:
            sys.exit(f"the capture lost {dropped} frames")
        sentinels = []
        for _ in range(count):
            data, [(_, _, auxiliary)], _, address = tap.recvmsg(20000, 64)
            if data[6:9] == SENTINEL:
                sentinels.append(data[6:12])
            elif data[6:8] == PROBE:
                status, tci, protocol = struct.unpack("I12xHH", auxiliary)
                if tap is self.far and len(data) <= 72:
                    # A card pads too, so a driver need not. No probe ends in a zero.
                    data = data[:14] + data[14:].rstrip(b"\0")
                tag = (protocol, tci) if status & VLAN_VALID else None
                rest = zlib.crc32(data[HEAD:])
                self.sightings.append((address[0], address[2], tag, data[:HEAD], len(data), rest))
        return sentinels


def fill_socket(cable, payload, fragments):
    """How many datagrams a socket holds once it takes no more."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as unread:
        unread.bind(("", plan["port"]))
        unread.setblocking(False)
        before, (used, drops) = -1, (0, 0)
        while used > before and not drops:
            for frame in fragments * max(1, 16 // len(fragments)):
                cable.send(PEER, frame)
            cable.settle()
            before = used
            memory = unread.getsockopt(socket.SOL_SOCKET, SO_MEMINFO, 36)
            used, drops = struct.unpack("I28xI", memory)
        held = 0
        try:
            while True:
                held += unread.recv(len(payload) + 1) == payload
        except BlockingIOError:
            return held


def wait_for_stray_fragments():
    """What is left of a lost datagram would spoil the next burst."""
    while True:
        with open("/proc/net/sockstat", "rb") as statistics:
            if b"FRAG: inuse 0 " in statistics.read():
                return
        time.sleep(1)


cable = Cable(socket.ETH_P_ALL)
# Frames are lost until the link is up, in each direction.
cable.settle(PEER, tries=20)
cable.settle("eth0", tries=20)
for device, header, size, start in plan["probes"]:
    cable.send(device, header + plan["filling"][start : start + size - len(header)])
cable.settle()
cable.close()
sightings = cable.sightings

# A tap that heard the fragments would hold on to them, which changes how they are merged.
cable = Cable(EXPERIMENTAL)
held = []
for payload, fragments in plan["bursts"]:
    held.append(fill_socket(cable, payload, fragments))
    wait_for_stray_fragments()
with open(sys.stdout.fileno(), "wb", closefd=False) as output:
    marshal.dump((sightings, held), output)
