"""Write sizes against socket buffers, UDP, and what the transmit path made of them."""

from bench import machines
from bench.table import Cell, Table
from rig.guest import Guest

WRITES_KIB = (8, 16, 32, 64)
BUFFERS_KIB = (32, 64, 128)


def write_column(kib: int) -> str:
    return f"{kib} KiB\nwrites"


def measure(guest: Guest) -> list[Table]:
    client = machines.client(guest)
    before = guest.stats()
    tcp: list[list[Cell]] = [
        [buffer, *(client.transfer(f"-l{kib}k -w{buffer} -n8m").megabits for kib in WRITES_KIB)]
        for buffer in BUFFERS_KIB
    ]
    udp = client.transfer("-u -Ru -l8192 -w2m -n16m")
    counters: list[list[Cell]] = [
        [name, value - before[name]]
        for name, value in guest.stats().items()
        if name.startswith("tx_") and value != before[name]
    ]
    return [
        Table("sweep", "TCP, Mbit/s", ["Socket\nbuffer, KiB", *map(write_column, WRITES_KIB)], tcp),
        Table(
            "udp",
            "UDP",
            ["Datagram,\nbytes", "Received,\nMbit/s", "Lost, %"],
            [[8192, udp.megabits, udp.lost_percent]],
        ),
        Table("counters", "Transmit counters that those runs moved", ["Counter", "By"], counters),
    ]
