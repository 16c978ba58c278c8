"""Throughput, CPU time and latency at several interrupt intervals."""

from bench import machines
from bench.table import Cell, Table
from bench.tools import BULK
from rig.guest import Guest

THROUGHPUT, LATENCY = "Mbit/s", "Round\ntrip, us"
# To both drivers, 3 means their default adaptive mode.
_ADAPTIVE = 3


def measure(guest: Guest) -> list[Table]:
    client = machines.client(guest)
    rows: list[list[Cell]] = []
    for usecs in (_ADAPTIVE, 50, 125, 250, 500, 1000):
        fixed, adaptive = (f"ethtool -C {{}} rx-usecs {value}" for value in (usecs, _ADAPTIVE))
        with machines.changed(guest, fixed, adaptive):
            transfer = client.transfer(f"{BULK} -n96m")
            latency = client.round_trips(-400).mean_microseconds
        name = "adaptive" if usecs == _ADAPTIVE else str(usecs)
        shares = map(round, transfer.cpu_shares)
        rows.append([name, transfer.megabits, transfer.interrupts_per_second, *shares, latency])
    shares_columns = [f"{name},\n%" for name in ("User", "System", "Interrupt", "Idle")]
    columns = ["rx-usecs", THROUGHPUT, "Interrupts/s", *shares_columns, LATENCY]
    return [Table("moderation", "Interrupt moderation, set at both ends", columns, rows)]
