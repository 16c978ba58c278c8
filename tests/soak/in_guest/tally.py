"""What the mix has achieved, and whether that is enough to mean something."""

from collections import Counter
from collections.abc import Iterator

from soak.in_guest.workers import Results

# Others fail because another worker has just taken the card away, or set what they conflict with.
LEAST_SUCCEEDING = 0.6
# For each operation, over all flows, while operations run.
LEAST_BYTES = 1024
# With fewer operations, a kind of move or a flow may have had bad luck.
_TELLING_FOR_A_KIND, _TELLING_FOR_A_FLOW = 20, 1000


class Tally:
    def __init__(self) -> None:
        self.rounds = 0
        self.seconds = 0.0
        self.results: Results = Counter()
        self.bytes_beside: Counter[str] = Counter()
        """For each flow, what was checked while operations ran."""

    @property
    def tried(self) -> int:
        return self.results.total()

    @property
    def succeeded(self) -> int:
        return sum(count for (_, success), count in self.results.items() if success)

    def by_kind(self) -> dict[str, tuple[int, int]]:
        """How many succeeded, and how many were tried."""
        return {
            kind: (self.results[kind, True], self.results[kind, True] + self.results[kind, False])
            for kind, _ in sorted(self.results)
        }

    def shortfalls(self) -> Iterator[str]:
        if self.succeeded < LEAST_SUCCEEDING * self.tried:
            yield f"too few operations succeeded: {self.succeeded} of {self.tried}"
        for kind, (succeeded, tried) in self.by_kind().items():
            if not succeeded and tried >= _TELLING_FOR_A_KIND:
                yield f"none of {tried} operations of the kind {kind} succeeded"
        if (total := self.bytes_beside.total()) < LEAST_BYTES * self.tried:
            yield f"too little traffic beside {self.tried} operations: {total} bytes"
        for flow, checked in self.bytes_beside.items():
            if checked < self.tried * LEAST_BYTES / 100 and self.tried >= _TELLING_FOR_A_FLOW:
                yield f"too little of {flow} beside {self.tried} operations: {checked} bytes"
