"""Carries out operations, which are lines of text, and logs each one.

Starting a program is what costs most on the debugging kernel. So only ethtool is started each time.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import subprocess
import time
from pathlib import Path

from soak.in_guest.network import INTERFACE
from soak.in_guest.processes import Fault
from soak.journal import Journal, Topic

DRIVER = Path("/sys/bus/pci/drivers/e1000_rs")
_MODULE_FILES = Path("/lib/modules") / os.uname().release / "updates"
_LIBC = ctypes.CDLL(None, use_errno=True)
_FINIT_MODULE, _DELETE_MODULE = 313, 176
_SIOCSIFFLAGS, _SIOCADDMULTI, _SIOCDELMULTI = 0x8914, 0x8931, 0x8932
_IFF_UP, _IFF_MULTICAST = 0x1, 0x1000


class Refused(Exception):
    """An operation failed, as it may when another process has just taken the card away."""


class Executor:
    def __init__(self, journal: Journal, name: str) -> None:
        self._journal, self._name = journal, name
        self._ip = _IpBatch()

    def attempt(self, operation: str) -> str | None:
        """Returns the complaint, if there is one."""
        self._journal.write(Topic.START, f"{self._name} {operation}")
        started, complaint = time.monotonic(), None
        try:
            self._carry_out(*operation.split())
        except (Refused, OSError) as error:
            complaint = " ".join(str(error).split())[:200] or "failed"
        seconds = time.monotonic() - started
        self._journal.write(Topic.END, f"{self._name} {seconds:.2f} s {complaint or 'ok'}")
        return complaint

    def require(self, *operations: str) -> None:
        for operation in operations:
            if complaint := self.attempt(operation):
                raise Fault(f"'{operation}' failed with nothing in its way: {complaint}")

    def close(self) -> None:
        self._ip.close()

    def _carry_out(self, program: str, *arguments: str) -> None:
        match program:
            case "ip":
                self._ip.run(" ".join(arguments))
            case "bind" | "unbind":
                (DRIVER / program).write_text(arguments[0])
            case "insmod":
                with (_MODULE_FILES / f"{arguments[0]}.ko").open("rb") as file:
                    _system_call(_FINIT_MODULE, file.fileno(), b"", 0)
            case "rmmod":
                _system_call(_DELETE_MODULE, arguments[0].encode(), os.O_NONBLOCK)
            case "open":
                _control(_SIOCSIFFLAGS, arguments[0], struct.pack("H", _IFF_UP | _IFF_MULTICAST))
            case "join" | "leave":
                # As `ip maddress` does, which would end a batch.
                group = bytes(2) + bytes.fromhex(arguments[1].replace(":", ""))
                _control(_SIOCADDMULTI if program == "join" else _SIOCDELMULTI, arguments[0], group)
            case _:
                result = subprocess.run(
                    [f"/usr/sbin/{program}", *arguments],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    errors="replace",
                )
                if result.returncode:
                    raise Refused(f"status {result.returncode}: {result.stderr}")


def _control(request: int, interface: str, argument: bytes) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, request, struct.pack("16s24s", interface.encode(), argument))


def _system_call(number: int, *arguments: int | bytes) -> None:
    if _LIBC.syscall(number, *arguments):
        raise Refused(os.strerror(ctypes.get_errno()))


class _IpBatch:
    """One `ip -batch` for many commands."""

    # ip says nothing when a command succeeds, so each is followed by one that it complains of.
    _END = "end-of-command"

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._index = 0

    def run(self, command: str) -> None:
        process = self._current_process()
        assert process.stdin and process.stderr
        process.stdin.write(f"{command}\n{self._END}\n")
        process.stdin.flush()
        said = ""
        for line in process.stderr:
            if self._END in line:
                process.stderr.readline()
                break
            said += line
        else:
            # Some errors end it in spite of -force.
            self.close()
            raise Refused(said)
        if "Command failed" in said:
            raise Refused(said.partition("Command failed")[0])

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None

    def _current_process(self) -> subprocess.Popen[str]:
        """ip remembers an interface's index, so a new eth0 needs a new ip."""
        with contextlib.suppress(OSError):
            if (index := int((INTERFACE / "ifindex").read_text())) != self._index:
                self._index = index
                self.close()
        self._process = self._process or subprocess.Popen(
            ["/usr/sbin/ip", "-force", "-batch", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            errors="replace",
        )
        return self._process
