"""The damaged frames that either end's stack has thrown away, which TCP's retries would hide."""

from collections.abc import Iterator
from pathlib import Path

from soak.in_guest.network import End, at
from soak.in_guest.processes import Fault

_TABLES = Path("/proc/thread-self/net")
_DAMAGE = ("CsumErrors", "InHdrErrors", "InTruncatedPkts")


def check() -> None:
    for end in End:
        with at(end):
            found = [f"{name} {n}" for name, n in _counters() if name.endswith(_DAMAGE) and int(n)]
        if found:
            raise Fault(f"damaged frames reached the {end.name.lower()}: {', '.join(found)}")


def _counters() -> Iterator[tuple[str, str]]:
    for table in ("snmp", "netstat"):
        rows = [line.split() for line in (_TABLES / table).read_text().splitlines()]
        for (protocol, *names), (_, *values) in zip(rows[::2], rows[1::2], strict=True):
            yield from zip((protocol.rstrip(":") + name for name in names), values, strict=True)
    words = (_TABLES / "snmp6").read_text().split()
    yield from zip(words[::2], words[1::2], strict=True)
