"""Page pools that outlive their interface. The kernel would only mention them after a minute.

Runs in the guest. As a program, it prints a line for each.
"""

import socket
import struct
import time
from collections.abc import Iterator

_PATIENCE_SECONDS = 20

# From linux/netlink.h, linux/genetlink.h and linux/netdev.h.
_NETLINK_GENERIC, _REQUEST, _DUMP, _ERROR, _DONE = 16, 0x1, 0x300, 2, 3
_CONTROL, _GET_FAMILY, _FAMILY_ID, _FAMILY_NAME = 16, 3, 1, 2
_GET_POOLS, _INFLIGHT, _INFLIGHT_MEM, _DETACH_TIME = 5, 4, 5, 6
_HEADER = struct.Struct("=IHHIIBBH")

type _Attributes = dict[int, bytes]


def find_stalled() -> list[str]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (pools := _pages_of_detached_pools()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return [f"a stalled page pool waits for {pages} pages" for pages in pools]


def held_bytes() -> int:
    """What pools have lent or keep for reuse. One stays listed here when its card moves away."""
    return sum(int.from_bytes(pool[_INFLIGHT_MEM], "little") for pool in _pools())


def _pages_of_detached_pools() -> list[int]:
    return [int.from_bytes(pool[_INFLIGHT], "little") for pool in _pools() if _DETACH_TIME in pool]


def _pools() -> Iterator[_Attributes]:
    families = _dump(_CONTROL, _GET_FAMILY)
    [netdev] = (family[_FAMILY_ID] for family in families if family[_FAMILY_NAME] == b"netdev\0")
    return _dump(int.from_bytes(netdev, "little"), _GET_POOLS)


def _dump(family: int, command: int) -> Iterator[_Attributes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_GENERIC) as link:
        link.send(_HEADER.pack(_HEADER.size, family, _REQUEST | _DUMP, 0, 0, command, 1, 0))
        while True:
            for kind, message in _records(link.recv(1 << 16), "=IH"):
                if kind == _ERROR:
                    raise OSError(f"netlink refused command {command} of family {family}")
                if kind == _DONE:
                    return
                attributes = _records(message[_HEADER.size :], "=HH")
                yield {number: attribute[4:] for number, attribute in attributes}


def _records(data: bytes, length_and_kind: str) -> Iterator[tuple[int, bytes]]:
    while data:
        length, kind = struct.unpack_from(length_and_kind, data)
        yield kind, data[:length]
        data = data[(length + 3) & ~3 :]


if __name__ == "__main__":
    for complaint in find_stalled():
        print(complaint)
