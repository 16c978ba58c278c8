"""The processes that make the moves of a round, all at once."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from soak.in_guest.executor import Executor
from soak.in_guest.plan import WORKERS, Move
from soak.in_guest.processes import in_background
from soak.journal import Journal

type Results = Counter[tuple[str, bool]]
"""Operations, by the kind of their move and by whether they succeeded."""


class Workers:
    def __init__(self, connections: list[Connection]) -> None:
        self._connections = connections

    def play(self, moves: list[list[Move]]) -> Results:
        for connection, share in zip(self._connections, moves, strict=True):
            connection.send(share)
        return sum((connection.recv() for connection in self._connections), Counter())

    def rest(self) -> None:
        """Has each worker end the program that it keeps running."""
        self.play([[] for _ in self._connections])


@contextmanager
def start(journal: Journal) -> Iterator[Workers]:
    with ExitStack() as processes:
        connections = []
        for number in range(WORKERS):
            ours, theirs = Pipe()
            work = partial(_serve, Executor(journal, f"worker{number}"), theirs)
            processes.enter_context(in_background(journal, work))
            connections.append(ours)
        yield Workers(connections)


def _serve(executor: Executor, connection: Connection) -> None:
    while True:
        results: Results = Counter()
        moves = connection.recv()
        if not moves:
            executor.close()
        for move in moves:
            for position, operation in enumerate(move.operations):
                if position == 1:
                    time.sleep(move.pause)
                results[move.kind, executor.attempt(operation) is None] += 1
        connection.send(results)
