"""One run of scripts/vm that stays up and takes requests for tests/rig/in_guest/agent.py."""

import json
import math
import os
import select
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rig import paths, qemu
from rig.errors import RigError
from rig.follow import follow

STOP_SECONDS = 20

type Reply = dict[str, Any]


class Channel:
    def __init__(self, vm_arguments: Sequence[str], directory: Path) -> None:
        requests, replies = directory / "requests", directory / "replies"
        os.mkfifo(requests)
        self._requests = os.open(requests, os.O_RDWR | os.O_NONBLOCK)
        self._reply_file = replies.open("w+b")
        self._replies = follow(self._reply_file.fileno(), self._keep_waiting)
        self._deadline = math.inf
        self._log = directory / "log"

        files = f"path={qemu.escape(replies)},input-path={qemu.escape(requests)}"
        port = ("-chardev", f"file,id=agent,{files}", "-device", "virtconsole,chardev=agent")
        command = [
            *("setpriv", "--pdeathsig", "TERM", str(paths.SCRIPTS / "vm")),
            *(f"--qemu={argument}" for argument in port),
            *vm_arguments,
            *("--", "python3", "-I", "-S", "/rig/agent.py"),
        ]
        with self._log.open("wb") as log:
            self._runner = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def alive(self) -> bool:
        return self._runner.poll() is None

    def wait_for_boot(self) -> None:
        """Bounded by the VM's own time limit, which leaves out the time to build."""
        self._deadline = math.inf
        while "ready" not in self._receive():
            pass

    def request(self, operation: str, patience: float, **arguments: object) -> Reply:
        """A guest that gives no reply within `patience` seconds is stopped."""
        self._deadline = time.monotonic() + patience
        self._send(operation, arguments)
        reply = self._receive()
        if "ready" in reply:
            raise RigError("the guest restarted unexpectedly")
        if "error" in reply:
            raise RigError(f"the guest could not {operation} {arguments}: {reply['error']}")
        return reply

    def close(self) -> None:
        """Raises if the runner objects, as it does to a kernel warning."""
        try:
            if self.alive:
                self._deadline = time.monotonic() + STOP_SECONDS
                self._send("quit", {})
                if self._wait_for_runner():
                    raise self._failure("the VM ended badly")
        finally:
            self._runner.terminate()
            self._runner.wait()
            os.close(self._requests)
            self._reply_file.close()

    def _keep_waiting(self) -> bool:
        return self.alive and time.monotonic() < self._deadline

    def _send(self, operation: str, arguments: dict[str, object]) -> None:
        data = memoryview(json.dumps({"operation": operation, **arguments}).encode() + b"\n")
        while data and self._keep_waiting():
            if select.select([], [self._requests], [], 0.1)[1]:
                data = data[os.write(self._requests, data) :]

    def _receive(self) -> Reply:
        line = self._replies.readline()
        if not line.endswith(b"\n"):
            raise self._failure("the guest does not answer" if self.alive else "the VM has ended")
        reply: Reply = json.loads(line)
        return reply

    def _wait_for_runner(self) -> int:
        try:
            return self._runner.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            raise self._failure("the guest does not stop") from None

    def _failure(self, what: str) -> RigError:
        self._runner.terminate()
        status = self._runner.wait()
        return RigError(f"{what} (status {status}):\n{self._log.read_text(errors='replace')}")
