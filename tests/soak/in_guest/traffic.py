"""The process that keeps all flows going, and its counters."""

import mmap
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from soak.in_guest.flows import BareDatagrams, Datagrams, Flow, Stream
from soak.in_guest.network import IPV4, IPV6, VLAN, End
from soak.in_guest.processes import Fault

RETURN_SECONDS = 30
# One or two could be of data that already waited in a socket.
_DELIVERIES_NEEDED = 3
# Sleeping for this many times as long as it has worked leaves the CPUs to the operations.
_REST = 2
_SHORTEST_REST_SECONDS = 0.03
_DRAIN_SECONDS = 1.5

_FIRST_PORT = 7300
# As in soak.bpf.c.
_REFLECTED_PORT = 7399
_REFLECTED = "XDP's reflection"
_FLOWS: dict[str, tuple[type[Flow], End, str]] = {
    "TCP out": (Stream, End.PEER, IPV4),
    "TCP in": (Stream, End.DUT, IPV4),
    "TCP out over IPv6": (Stream, End.PEER, IPV6),
    "TCP in over a VLAN": (Stream, End.DUT, VLAN),
    "bare UDP out": (BareDatagrams, End.PEER, IPV4),
    "bare UDP in": (BareDatagrams, End.DUT, IPV4),
    "UDP out over a VLAN": (Datagrams, End.PEER, VLAN),
    "UDP in over IPv6": (Datagrams, End.DUT, IPV6),
}
_NAMES = (*_FLOWS, _REFLECTED)


class Traffic:
    """`run` is for a forked process, with which the counters are shared."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._bytes, self._deliveries = (
            memoryview(mmap.mmap(-1, 8 * len(_NAMES))).cast("Q") for _ in range(2)
        )
        self._paused = mmap.mmap(-1, 1)
        self.slowest_return = 0.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Nothing is sent in the block, and what was on its way has arrived."""
        self._paused[0] = True
        time.sleep(_DRAIN_SECONDS)
        yield
        self._paused[0] = False

    def checked_bytes(self) -> dict[str, int]:
        return dict(zip(_NAMES, self._bytes, strict=True))

    def wait_for_return(self, *, reflected: bool) -> None:
        started, before = time.monotonic(), self._deliveries.tolist()
        while missing := [
            name
            for name, then, now in zip(_NAMES, before, self._deliveries, strict=True)
            if now < then + _DELIVERIES_NEEDED and (reflected or name != _REFLECTED)
        ]:
            if time.monotonic() > started + RETURN_SECONDS:
                raise Fault(f"traffic did not return in {RETURN_SECONDS} s: {', '.join(missing)}")
            time.sleep(0.1)
        self.slowest_return = max(self.slowest_return, time.monotonic() - started)

    def run(self) -> None:
        flows = list(self._flows())
        while True:
            started = time.process_time()
            for index, flow in enumerate(flows):
                if checked := flow.receive():
                    self._bytes[index] += checked
                    self._deliveries[index] += 1
                if not self._paused[0]:
                    with suppress(OSError):
                        flow.send()
            time.sleep(max(_SHORTEST_REST_SECONDS, _REST * (time.process_time() - started)))

    def _flows(self) -> Iterator[Flow]:
        for port, (name, (kind, receiver, network)) in enumerate(_FLOWS.items(), _FIRST_PORT):
            sender = End.PEER if receiver == End.DUT else End.DUT
            yield kind(name, self._seed, sender, receiver, receiver.address(network), port)
        address = End.DUT.address(IPV4)
        yield BareDatagrams(_REFLECTED, self._seed, End.PEER, End.PEER, address, _REFLECTED_PORT)
