"""Measures TCP throughput and round trips between this machine and another.

The other machine must run `nuttcp -S` and `netserver`. No setting is changed at either end.
"""

import argparse
import ipaddress
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from bench.errors import BenchError
from bench.progress import Progress
from bench.table import Cell, Table
from bench.tools import BULK, Client, spread_percent

_TOOLS = ("bash", "ip", "nuttcp", "netperf", "timeout")
_GRACE_SECONDS = 30


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interface", help="the interface to measure")
    parser.add_argument("peer", type=ipaddress.ip_address, help="the other machine's address")
    parser.add_argument("--seconds", type=_positive, default=10, help="of each run (default 10)")
    parser.add_argument("--runs", type=_positive, default=3, help="of each kind (default 3)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every run's figures")
    return parser.parse_args()


def _run(command: str, seconds: int = _GRACE_SECONDS) -> str:
    # Unlike Python's time limit, timeout(1) ends the shell's children too.
    finished = subprocess.run(
        ["timeout", str(seconds), "bash", "-e", "-c", command],
        env={**os.environ, "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if finished.returncode == 124:
        raise BenchError(f"no result after {seconds} s")
    if finished.returncode:
        raise BenchError(finished.stderr.strip() or finished.stdout.strip())
    return finished.stdout


def _check_path(interface: str, peer: str) -> None:
    """Traffic that left by another interface would be credited to this one."""
    if missing := [tool for tool in _TOOLS if not shutil.which(tool)]:
        raise BenchError(f"install {' and '.join(missing)} first")
    if interface not in os.listdir("/sys/class/net"):
        raise BenchError(f"there is no interface '{interface}'")
    route = json.loads(_run(f"ip -json route get {peer}"))[0]
    if route["dev"] != interface:
        raise BenchError(f"the route to {peer} goes through {route['dev']}, not {interface}")


def _interrupts(device: Path) -> tuple[int, ...]:
    messages = [int(entry.name) for entry in device.glob("msi_irqs/*")]
    line = device / "irq"
    return tuple(messages or ([int(line.read_text())] if line.exists() else []))


def _one_run(client: Client, seconds: int) -> dict[str, float]:
    figures = {}
    for name, direction in (("Send", "-t"), ("Receive", "-r")):
        transfer = client.transfer(f"{direction} {BULK} -T{seconds}")
        shares = transfer.cpu_shares
        figures[f"{name}, Mbit/s"] = transfer.megabits
        if client.interrupts:
            figures[f"{name}, interrupts per GB"] = transfer.interrupts_per_gigabyte
        figures[f"{name}, user CPU %"] = shares.user
        figures[f"{name}, system CPU %"] = shares.system
        figures[f"{name}, interrupt CPU %"] = shares.interrupt
    trips = client.round_trips(seconds)
    figures["Round trips, /s"] = trips.per_second
    figures["Round trip, mean us"] = trips.mean_microseconds
    figures["Round trip, 99th percentile us"] = trips.p99_microseconds
    return figures


def _measure(client: Client, runs: int, seconds: int) -> dict[str, list[float]]:
    progress = Progress(runs)
    samples: dict[str, list[float]] = {}
    for number in range(1, runs + 1):
        progress.say(f"run {number} of {runs}")
        try:
            figures = _one_run(client, seconds)
        except BenchError as error:
            hint = f"Does {client.peer} run 'nuttcp -S' and 'netserver'?"
            raise BenchError(f"{error}\n{hint}") from None
        for name, value in figures.items():
            samples.setdefault(name, []).append(value)
        progress.advance()
    return samples


def _report(arguments: argparse.Namespace) -> None:
    interface, peer, seconds = arguments.interface, str(arguments.peer), arguments.seconds
    if "%" in peer:
        raise BenchError("give an address that needs no scope")
    _check_path(interface, peer)
    device = Path("/sys/class/net", interface, "device")
    driver = (device / "driver").resolve().name if device.exists() else "no driver"
    client = Client(lambda line: _run(line, seconds + _GRACE_SECONDS), peer, _interrupts(device))
    samples = _measure(client, arguments.runs, seconds)

    rows: list[list[Cell]] = [
        [name, statistics.median(values), spread_percent(values)]
        for name, values in samples.items()
    ]
    title = f"{interface} ({driver}) and {peer}"
    Table("remote", title, ["Measure", "Median", "Spread, %"], rows).print()
    if arguments.json:
        saved = {"interface": interface, "driver": driver, "peer": peer, "samples": samples}
        arguments.json.write_text(json.dumps(saved, indent=1) + "\n")


def main() -> int:
    try:
        _report(_parse_arguments())
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
