"""Forked processes whose failure ends the soak."""

import multiprocessing
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from soak.journal import Journal, Topic


class Fault(Exception):
    """Something that the driver must never cause."""


@contextmanager
def reporting(journal: Journal) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        journal.write(Topic.FAULT, str(fault))
    except Exception as error:
        journal.write(Topic.FAULT, f"the soak itself broke: {error!r}\n{traceback.format_exc()}")


@contextmanager
def in_background(journal: Journal, work: Callable[[], None]) -> Iterator[None]:
    """Runs `work` in another process for the length of the block."""

    def run() -> None:
        with reporting(journal):
            work()

    process = multiprocessing.get_context("fork").Process(target=run, daemon=True)
    process.start()
    yield
    # Not after an exception, when the process may be stuck in the kernel.
    process.terminate()
    process.join()
