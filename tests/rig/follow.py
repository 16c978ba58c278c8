"""Reading a file while QEMU writes it.

The guest talks through virtio consoles, as plain virtio ports stay shut after a suspend.
QEMU drops a console's output whenever a pipe or socket is full, so it writes to files.
"""

import io
import os
import time
from collections.abc import Buffer, Callable

POLL_SECONDS = 0.005


class _GrowingFile(io.RawIOBase):
    def __init__(self, descriptor: int, keep_waiting: Callable[[], bool]) -> None:
        self._descriptor = descriptor
        self._keep_waiting = keep_waiting
        self._offset = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        while True:
            # Asked first, or the writer's last words could slip in between.
            more_may_come = self._keep_waiting()
            count = os.preadv(self._descriptor, [buffer], self._offset)
            if count or not more_may_come:
                self._offset += count
                return count
            time.sleep(POLL_SECONDS)


def follow(descriptor: int, keep_waiting: Callable[[], bool]) -> io.BufferedIOBase:
    """A reader that sees the end of the file only once `keep_waiting` says no."""
    return io.BufferedReader(_GrowingFile(descriptor, keep_waiting))
