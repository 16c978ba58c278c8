"""A command in the guest, running or finished."""

import signal
import time
from dataclasses import dataclass
from typing import Self

from rig import paths
from rig.channel import Channel
from rig.errors import RigError

DEFAULT_TIMEOUT = 60.0


@dataclass(frozen=True)
class Result:
    command: str
    status: int
    """Negative if a signal ended the command."""
    raw_stdout: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="replace")

    def check(self) -> Self:
        if self.status:
            raise CommandError(
                f"status {self.status} from: {self.command}\n{self.stdout}{self.stderr}"
            )
        return self


class CommandError(RigError):
    """A command in the guest failed or ran out of time."""


class Job:
    """Times are the guest's. The host waits `slack` seconds longer before it gives the VM up."""

    def __init__(self, channel: Channel, slack: float, command: str, pid: int) -> None:
        self._channel = channel
        self._slack = slack
        self._command = command
        self._output = ""
        self.result: Result | None = None
        self.pid = pid

    def poll(self, seconds: float = 0) -> Result | None:
        """The result, if the command ends within `seconds`."""
        if self.result is None:
            reply = self._channel.request(
                "wait", seconds + self._slack, pid=self.pid, seconds=seconds
            )
            stdout, stderr = (reply[name].encode("latin-1") for name in ("stdout", "stderr"))
            self._output = (stdout + stderr).decode(errors="replace")
            if reply["status"] is not None:
                errors = stderr.decode(errors="replace")
                self.result = Result(self._command, reply["status"], stdout, errors)
        return self.result

    def wait(self, timeout: float = DEFAULT_TIMEOUT, *, check: bool = True) -> Result:
        timeout *= paths.slowness()
        result = self.poll(timeout)
        if result is None:
            self.send_signal(signal.SIGKILL)
            raise CommandError(f"not done after {timeout:g} s: {self._command}\n{self._output}")
        return result.check() if check else result

    def wait_for_output(self, text: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        """Returns once stdout or stderr has `text`, such as tcpdump's "listening on"."""
        deadline = time.monotonic() + timeout * paths.slowness()
        while True:
            ended = self.poll(0.1)
            if text in self._output:
                return
            if ended or time.monotonic() > deadline:
                raise CommandError(f"no '{text}' from: {self._command}\n{self._output}")

    def stop(self, number: signal.Signals = signal.SIGINT) -> Result:
        """Signals the command's process group. SIGINT lets ping and tcpdump sum up."""
        if self.poll() is None:
            self.send_signal(number)
        return self.wait(10, check=False)

    def send_signal(self, number: signal.Signals) -> None:
        self._channel.request("signal", self._slack, pid=self.pid, number=number)
