"""Adding 254 addresses while the peer pings."""

import itertools
import re

from bench import machines
from bench.errors import BenchError
from bench.table import Cell, Table
from rig.guest import Guest

PING_MILLISECONDS = 20
# Each IPv6 address joins a multicast group of its own, and so changes the card's filter.
_FAMILIES = {"IPv4": "203.0.113.{}/32", "IPv6": "2001:db8:2::{:x}/64 nodad"}


def measure(guest: Guest) -> list[Table]:
    rows: list[list[Cell]] = [[name, *_add(guest, form)] for name, form in _FAMILIES.items()]
    columns = ["Addresses", "Time to\nadd, ms", "Longest gap between\nreplies, ms"]
    note = f"The peer pings every {PING_MILLISECONDS} ms, so a gap of about that is no stall."
    return [Table("addresses", "Adding 254 addresses", columns, rows, note)]


def _add(guest: Guest, form: str) -> list[float]:
    addresses = [form.format(number) for number in range(1, 255)]
    for verb in ("add", "delete"):
        batch = "".join(f"address {verb} {address} dev eth0\n" for address in addresses)
        guest.write(f"/tmp/{verb}", batch)
    output = guest.run(f"""
        ip netns exec peer ping -n -D -i {PING_MILLISECONDS / 1000} {guest.ipv4} >/tmp/pings &
        sleep 0.5
        start=$EPOCHREALTIME; ip -batch /tmp/add; echo $start $EPOCHREALTIME
        sleep 4
        kill $!
        cat /tmp/pings
        ip -batch /tmp/delete
    """).stdout
    machines.settle(guest)
    start, end = map(float, output.split()[:2])
    replies = [float(time) for time in re.findall(r"\[([\d.]+)\] \d+ bytes from", output)]
    if not replies or replies[0] > start or replies[-1] < end + 3:
        raise BenchError(f"the replies do not span the change:\n{output}")
    gap = max(later - earlier for earlier, later in itertools.pairwise(replies))
    return [1000 * (end - start), 1000 * gap]
