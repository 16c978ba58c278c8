"""How far a long run has come, on stderr."""

import sys
import time


class Progress:
    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._done = 0.0
        self._started = time.monotonic()

    def advance(self, steps: float = 1) -> None:
        self._done += steps

    def say(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        print(f"[{minutes}:{seconds:02} {self._done / self._steps:4.0%}] {text}", file=sys.stderr)
