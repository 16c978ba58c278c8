"""nuttcp and netperf as clients, and what the machine spends while they run.

This also runs outside the private root, so it must not need the newest Python.
"""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.errors import BenchError

BULK = "-l65536 -w512"
MEGABYTE = 1 << 20

_TICKS_PER_SECOND = 100
_SEPARATOR = "--- bench ---"


class Shares(NamedTuple):
    """In percent of all CPUs' time."""

    user: float
    system: float
    interrupt: float
    idle: float


@dataclass(frozen=True)
class Usage:
    """The card's interrupts during a command, and the average CPU's busy seconds."""

    interrupts: int
    user: float
    system: float
    interrupt: float

    def shares(self, seconds: float) -> Shares:
        """Of the time for which data flowed, since the tools also sleep before and after it."""
        busy = (self.user, self.system, self.interrupt)
        parts = (*busy, max(seconds - sum(busy), 0))
        return Shares(*(100 * part / sum(parts) for part in parts))


@dataclass(frozen=True)
class Transfer:
    megabytes: float
    megabits: float
    """Per second."""
    lost_percent: float
    usage: Usage

    @property
    def kilobytes_per_second(self) -> float:
        return self.megabits * 1e6 / 8 / 1024

    @property
    def interrupts_per_gigabyte(self) -> float:
        return self.usage.interrupts / (self.megabytes * MEGABYTE / 1e9)

    @property
    def interrupts_per_second(self) -> float:
        return self.usage.interrupts / self.seconds

    @property
    def seconds(self) -> float:
        return self.megabytes * MEGABYTE * 8 / 1e6 / self.megabits

    @property
    def cpu_shares(self) -> Shares:
        return self.usage.shares(self.seconds)


@dataclass(frozen=True)
class RoundTrips:
    per_second: float
    mean_microseconds: float
    p99_microseconds: float


@dataclass(frozen=True)
class Client:
    """Our end of a cable whose other end runs `nuttcp -S` and `netserver`."""

    run: Callable[[str], str]
    """Runs a bash command, and returns its output."""
    peer: str
    interrupts: tuple[int, ...]
    """The interrupt numbers to count."""

    def transfer(self, options: str) -> Transfer:
        """With -r among the options, the peer sends."""
        output, usage = self.meter(f"nuttcp -fparse {options} {self.peer}")
        figures = _figures(output, "megabytes", "rate_Mbps")
        if not all(figures):
            raise BenchError(f"nuttcp moved no data:\n{output}")
        loss = re.search(r"data_loss=([\d.]+)", output)
        return Transfer(figures[0], figures[1], float(loss[1]) if loss else 0, usage)

    def round_trips(self, length: int) -> RoundTrips:
        """`length` is in seconds, or if negative in round trips."""
        names = ("THROUGHPUT", "MEAN_LATENCY", "P99_LATENCY")
        netperf = f"netperf -P0 -H {self.peer} -t TCP_RR -l {length}"
        return RoundTrips(*_figures(self.run(f"{netperf} -- -k {','.join(names)}"), *names))

    def meter(self, command: str) -> tuple[str, Usage]:
        # All in one command: under --icount, the clock of an idle guest races ahead.
        snapshot = 'echo "$(</proc/stat)"'
        script = f"\necho '{_SEPARATOR}'\n".join((snapshot, command, snapshot))
        before, output, after = self.run(script).split(f"{_SEPARATOR}\n")
        return output, usage_between(before, after, self.interrupts)


def usage_between(before: str, after: str, interrupts: tuple[int, ...]) -> Usage:
    """From two readings of /proc/stat."""

    def growth(label: str) -> list[int]:
        first, last = (
            next(line.split()[1:] for line in text.splitlines() if line.startswith(f"{label} "))
            for text in (before, after)
        )
        return [int(last[index]) - int(first[index]) for index in range(len(first))]

    user, nice, system, _idle, _waiting, hard, soft, *_ = growth("cpu")
    cpus = len(re.findall(r"^cpu\d", after, re.MULTILINE))
    by_number = growth("intr")[1:]
    return Usage(
        sum(by_number[number] for number in interrupts),
        *(ticks / _TICKS_PER_SECOND / cpus for ticks in (user + nice, system, hard + soft)),
    )


def spread_percent(samples: Sequence[float]) -> float | None:
    """From the lowest run to the highest, in percent of the median."""
    median = statistics.median(samples) if len(samples) > 1 else 0
    return 100 * (max(samples) - min(samples)) / median if median else None


def _figures(output: str, *names: str) -> list[float]:
    fields = dict(re.findall(r"(\w+)=(\S+)", output))
    try:
        return [float(fields[name]) for name in names]
    except (KeyError, ValueError):
        raise BenchError(f"no {' or '.join(names)} in this output:\n{output}") from None
