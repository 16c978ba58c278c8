"""The log of a soak, which the guest writes and the host follows.

It leaves the guest through a console of its own, so a crash loses none of it.
"""

import os
import time
import tty
from enum import StrEnum

# After the two streams of scripts/vm and the agent's port.
_PORT = "/dev/hvc3"


class Topic(StrEnum):
    START = "start"
    """Of an operation. The text begins with the name of its process, as does that of END."""
    END = "end"
    KERNEL = "kernel"
    DETAIL = "detail"
    PROGRESS = "progress"
    MISS = "MISS"
    """The soak has failed, but can go on."""
    FAULT = "FAULT"
    """The soak has failed, and ends here."""
    SUMMARY = "summary"


class Journal:
    """The writing end. Forked processes share it."""

    def __init__(self) -> None:
        self._port = os.open(_PORT, os.O_WRONLY | os.O_NOCTTY)
        tty.setraw(self._port)

    def write(self, topic: Topic, text: str) -> None:
        # The clock of the kernel's own log.
        now = time.monotonic()
        lines = (f"{now:.3f} {topic} {line}\n" for line in text.splitlines())
        os.write(self._port, "".join(lines).encode())


def parse(line: str) -> tuple[str, str]:
    """The topic and the text."""
    topic, _, text = line.partition(" ")[2].partition(" ")
    return topic, text
