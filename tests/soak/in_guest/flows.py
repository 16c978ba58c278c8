"""Seeded TCP streams and UDP datagrams, with both ends in one process. Nothing here blocks."""

import contextlib
import socket
import struct
import time
from abc import ABC, abstractmethod
from random import Random

from soak.in_guest.network import End, at
from soak.in_guest.processes import Fault

_SO_NO_CHECK = 11
_IP_MTU_DISCOVER, _IPV6_MTU_DISCOVER, _NEVER_FRAGMENT = 10, 23, 2
# A prime, so that no buffer's worth of a stream looks like another.
_PERIOD = 262_139
_WINDOW = 1 << 16
# TCP backs off for ever longer while eth0 is away, so a silent connection is replaced.
_STALL_SECONDS = 2


class Flow(ABC):
    """From `sender` to `port` at `address`, where `receiver` listens."""

    def __init__(
        self, name: str, seed: int, sender: End, receiver: End, address: str, port: int
    ) -> None:
        self.name = name
        self._ends = sender, receiver
        self._destination = address, port
        self._random = Random(f"{seed} {name}")
        self._noise = self._random.randbytes(_PERIOD) * 2
        self._open()

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def receive(self) -> int:
        """Checks what has arrived, and returns how many bytes that was."""

    @abstractmethod
    def send(self) -> None:
        """Sends some more. An OSError only means that eth0 is not ready for it."""

    def _socket(self, end: End, kind: socket.SocketKind) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._destination[0] else socket.AF_INET
        with at(end):
            return socket.socket(family, kind | socket.SOCK_NONBLOCK)

    def _content(self, position: int, length: int) -> bytes:
        start = position % _PERIOD
        return self._noise[start : start + length]

    def _compare(self, what: str, arrived: bytes, expected: bytes) -> None:
        if arrived != expected:
            pairs = enumerate(zip(arrived, expected, strict=False))
            shorter = min(len(arrived), len(expected))
            first = next((place for place, (a, b) in pairs if a != b), shorter)
            raise Fault(
                f"damaged data in {self.name}: {what} of {len(expected)} bytes came as "
                f"{len(arrived)}, and from byte {first} has {arrived[first:][:8].hex()} "
                f"for {expected[first:][:8].hex()}"
            )


class Stream(Flow):
    def _open(self) -> None:
        self._listener = self._stream_socket(self._ends[1])
        self._listener.bind(("", self._destination[1]))
        self._listener.listen()
        self._sender = self._stream_socket(self._ends[0])
        self._receiver: socket.socket | None = None
        self._sent = self._received = 0
        self._deadline = 0.0

    def receive(self) -> int:
        try:
            self._receiver = self._receiver or self._accept()
            data = self._receiver.recv(2 * _WINDOW, socket.MSG_DONTWAIT)
        except OSError:
            # Whatever goes wrong with a connection ends in a stall.
            return 0
        expected = self._content(self._received, min(len(data), self._sent - self._received))
        self._compare("a piece", data, expected)
        self._received += len(data)
        if data:
            self._deadline = time.monotonic() + _STALL_SECONDS
        return len(data)

    def send(self) -> None:
        if time.monotonic() > self._deadline:
            self._reconnect()
        length = self._random.randint(1, self._random.choice((200, 3000, 20_000, _WINDOW)))
        if self._sent - self._received < _WINDOW:
            self._sent += self._sender.send(self._content(self._sent, length))

    def _accept(self) -> socket.socket:
        while True:
            accepted, origin = self._listener.accept()
            if origin[1] == self._sender.getsockname()[1]:
                return accepted
            accepted.close()

    def _reconnect(self) -> None:
        for end in filter(None, (self._sender, self._receiver)):
            end.close()
        self._sender, self._receiver = self._stream_socket(self._ends[0]), None
        self._received = self._sent
        self._deadline = time.monotonic() + _STALL_SECONDS
        self._sender.connect(self._destination)

    def _stream_socket(self, end: End) -> socket.socket:
        stream = self._socket(end, socket.SOCK_STREAM)
        # Closing leaves nothing behind to hold pages, or to pass for a leak.
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream


class Datagrams(Flow):
    """They may be lost, but each that arrives must be one that was sent, whole and only once."""

    _BURST = 3
    _NUMBER = struct.Struct("!I")
    _checksummed = True

    def _open(self) -> None:
        self._lengths: list[int] = []
        self._arrived: set[int] = set()
        self._sender, self._receiver = (self._socket(end, socket.SOCK_DGRAM) for end in self._ends)
        self._receiver.bind(("", self._destination[1]))
        self._sender.setsockopt(socket.SOL_SOCKET, _SO_NO_CHECK, not self._checksummed)
        # Fragments would wait for lost ones, and hold the driver's pages meanwhile.
        if self._sender.family == socket.AF_INET:
            self._sender.setsockopt(socket.IPPROTO_IP, _IP_MTU_DISCOVER, _NEVER_FRAGMENT)
        else:
            self._sender.setsockopt(socket.IPPROTO_IPV6, _IPV6_MTU_DISCOVER, _NEVER_FRAGMENT)

    def receive(self) -> int:
        checked = 0
        with contextlib.suppress(BlockingIOError):
            while True:
                checked += self._check(self._receiver.recv(1 << 16))
        return checked

    def send(self) -> None:
        for _ in range(self._BURST):
            longest = self._random.choice((30, 300, 1400, 1400, 4500, 16_000))
            self._lengths.append(self._random.randint(0, longest))
            self._sender.sendto(self._datagram(len(self._lengths) - 1), self._destination)

    def _datagram(self, number: int) -> bytes:
        return self._NUMBER.pack(number) + self._content(number * 16_001, self._lengths[number])

    def _check(self, data: bytes) -> int:
        number = int.from_bytes(data[: self._NUMBER.size])
        if number >= len(self._lengths):
            raise Fault(f"damaged data in {self.name}: {data[:16].hex()}... was never sent")
        self._compare(f"datagram {number}", data, self._datagram(number))
        if number in self._arrived:
            raise Fault(f"datagram {number} of {self.name} arrived twice")
        self._arrived.add(number)
        return len(data)


class BareDatagrams(Datagrams):
    """Without checksums, so that the stack cannot turn damage into loss."""

    _checksummed = False
