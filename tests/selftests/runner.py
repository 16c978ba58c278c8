"""Runs test files in a VM, which is replaced when a file needs another or has spoilt it."""

import contextlib
import shlex
from dataclasses import replace
from pathlib import Path

from rig.errors import RigError
from rig.guest import Config, Guest
from selftests import archive
from selftests.results import Results, judge
from selftests.suite import File

# hw/irq.py names three CPUs in its masks.
REAL_TIME_CPUS = 3
VM_SECONDS = 2400
FILE_SECONDS = 1200
_TREE = Path("/tmp/linux")
# While the guest waits for its disk, a clock that counts instructions leaps to the next timeout.
_PRELOADED = "bash bc bpftool cat ethtool ip iperf3 jq mausezahn ping seq sleep socat tc"
# A new MTU can restart the receiver, after which QEMU delivers nothing for a second. Tests that
# send a burst at once would judge that pause.
_PATIENT_IP = """#!/bin/bash
[[ $* == *"eth0 mtu "* ]] || exec /usr/bin/ip "$@"
/usr/bin/ip "$@" && sleep 1.1
"""


class Runner:
    def __init__(self, config: Config, tests: Path) -> None:
        self._config = replace(config, timeout=VM_SECONDS)
        self._tests = tests
        self._guest: Guest | None = None

    def run(self, file: File) -> tuple[str, Results]:
        """The file's output, and our verdict on it."""
        output, results = "", Results()
        try:
            guest = self._guest_for(file)
            command = file.command.format(name=file.name)
            # Into a file, since what a failed test leaves running would hold a pipe open.
            status = guest.run(
                f"cd {_TREE / archive.TESTS}; export {_environment(guest)}\n"
                f"timeout {FILE_SECONDS} bash -ec {shlex.quote(command)} >/tmp/output 2>&1",
                check=False,
                timeout=2 * FILE_SECONDS,
            ).status
            output = guest.read("/tmp/output")
            ours = self._config.driver == Config.driver
            results = judge(file, output, status, must_reach_target=ours)
            if troubles := guest.kernel_troubles():
                raise RigError("\n".join(["the kernel reported trouble", *troubles]))
        except RigError as error:
            output += f"\n{error}"
            results.failed.append(f"{file.name}: {str(error).splitlines()[0]}")
        if results.failed:
            self.close()
        return output, results

    def close(self) -> None:
        guest, self._guest = self._guest, None
        if guest:
            # Its complaints have been counted after each file.
            with contextlib.suppress(RigError):
                guest.close()

    def _guest_for(self, file: File) -> Guest:
        cpus = REAL_TIME_CPUS if file.real_time else 1
        config = replace(self._config, cpus=cpus, icount=not file.real_time)
        if self._guest is None or self._guest.config != config:
            self.close()
            self._guest = Guest(config)
            self._install(self._guest)
        # The file before may have ended by bringing the link up.
        self._guest.wait_for_peer()
        self._guest.wait_until(f"ping -n -c 1 -W 0.3 {self._guest.peer.ipv6} 2>&1")
        return self._guest

    def _install(self, guest: Guest) -> None:
        guest.run(
            f"""
            mkdir {_TREE}
            tar -x -f {shlex.quote(str(self._tests))} -C {_TREE}
            sysctl -q net.ipv6.conf.eth0.keep_addr_on_down=1
            programs=$(type -P {_PRELOADED})
            cat $programs $(ldd $programs | grep -o '/lib[^ ]*' | sort -u) >/dev/null
            cat >/usr/local/sbin/ip; chmod +x /usr/local/sbin/ip
            """,
            stdin=_PATIENT_IP.encode(),
            timeout=FILE_SECONDS,
        )


def _environment(guest: Guest) -> str:
    variables = {
        "NETIF": guest.interface,
        "LOCAL_V4": guest.ipv4,
        "LOCAL_V6": guest.ipv6,
        "REMOTE_V4": guest.peer.ipv4,
        "REMOTE_V6": guest.peer.ipv6,
        "REMOTE_TYPE": "netns",
        "REMOTE_ARGS": "peer",
    }
    return " ".join(f"{name}={value}" for name, value in variables.items())
