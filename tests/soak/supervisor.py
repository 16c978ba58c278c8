"""The host's part: starts the soak in a guest, follows its log, and judges the kernel's reports."""

import json
import re
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

from rig import bpf, kernel_log, paths, qemu
from rig.guest import Config, Guest
from rig.leaks import find_leaks
from soak import journal
from soak.journal import Topic
from soak.settings import Settings

PROGRAMS = Path(__file__).with_name("soak.bpf.c")
# For one operation, and for a guest that has locked up.
HANG_SECONDS = 120
SILENCE_SECONDS = 300
# For the rest of a report to arrive.
REPORT_SECONDS = 3
REPORT_LINES = 150

# Trouble that the kernel or the driver reports without a warning.
_QUIET_REPORT = re.compile(
    r"stalled pool shutdown|the transmitter hangs"
    # Not the peer's: QEMU holds its frames back for as long as our card is down.
    r"|e1000_rs .*NETDEV WATCHDOG"
    r"|does not respond|cannot start the card|probe with driver .* failed"
)


@dataclass
class Outcome:
    failures: list[str] = field(default_factory=list)
    summary: str = ""


def boot(settings: Settings, log: Path, model: str = "e1000", *, faults: bool = False) -> Guest:
    log.parent.mkdir(parents=True, exist_ok=True)
    bpf.build(PROGRAMS)
    chardev = f"file,id=soak,path={qemu.escape(log)}"
    port = ("-chardev", chardev, "-device", "virtconsole,chardev=soak")
    # Several times what the debugging kernel needs.
    limit = 900 + 90 * settings.minutes + 2 * settings.operations + 20 * settings.cycles
    return Guest(Config(model=model, cpus=2, faults=faults, timeout=limit, qemu=port))


def supervise(guest: Guest, settings: Settings, log: Path, outcome: Outcome) -> None:
    """Fills in `outcome` as it goes, so that it is of use even if the VM dies."""
    arguments = shlex.join([json.dumps(settings), guest.pci_address, str(bpf.build(PROGRAMS))])
    tests = shlex.quote(str(paths.TESTS))
    job = guest.start(f"cd {tests}; exec python3 -S -B -m soak.in_guest {arguments}")
    follower = _Follower(log, outcome)
    while not (outcome.summary or follower.must_stop):
        # Asking the guest costs it time, so it is left alone while it writes.
        time.sleep(1)
        follower.catch_up()
        if follower.silence > 10 and job.poll():
            break
        if hung := follower.hung_operations():
            outcome.failures.append(f"not done after {HANG_SECONDS} s: {'; '.join(hung)}")
            # Puts the stacks of the blocked tasks into the log.
            guest.write("/proc/sysrq-trigger", "w")
            time.sleep(REPORT_SECONDS)
            return
        if follower.silence > SILENCE_SECONDS:
            outcome.failures.append(f"the guest has been silent for {SILENCE_SECONDS} s")
            return

    if follower.must_stop:
        time.sleep(REPORT_SECONDS)
        follower.catch_up()
        follower.judge_kernel()
        return
    job.wait()
    if leaks := find_leaks(guest):
        outcome.failures.append("\n".join(["memory has leaked:", *leaks[:REPORT_LINES]]))
    follower.catch_up()
    # Also what came after the guest's program had ended.
    follower.kernel = guest.run("dmesg --notime").stdout.splitlines()
    follower.judge_kernel()
    if not outcome.summary:
        outcome.failures.append("the guest's program ended without a result")


def find_report(lines: list[str]) -> list[str]:
    if report := kernel_log.find_report(lines):
        return report[:REPORT_LINES]
    return [line for line in lines if _QUIET_REPORT.search(line)][:REPORT_LINES]


class _Follower:
    def __init__(self, log: Path, outcome: Outcome) -> None:
        self._log, self._outcome = log, outcome
        self._position = 0
        self._last_heard = time.monotonic()
        self._running: dict[str, tuple[float, str]] = {}
        self.kernel: list[str] = []
        self.must_stop = False

    @property
    def silence(self) -> float:
        return time.monotonic() - self._last_heard

    def hung_operations(self) -> list[str]:
        limit = time.monotonic() - HANG_SECONDS
        return [operation for started, operation in self._running.values() if started < limit]

    def catch_up(self) -> None:
        with self._log.open("rb") as file:
            file.seek(self._position)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._position += len(line)
                self._last_heard = time.monotonic()
                self._take(*journal.parse(line.decode(errors="replace").rstrip()))

    def judge_kernel(self) -> None:
        """A report goes first, as it tends to be the cause of the rest."""
        if report := find_report(self.kernel):
            self._outcome.failures.insert(0, "\n".join([f"{kernel_log.KERNEL_TROUBLE}:", *report]))

    def _take(self, topic: str, text: str) -> None:
        match topic:
            case Topic.START:
                self._running[text.partition(" ")[0]] = time.monotonic(), text
            case Topic.END:
                del self._running[text.partition(" ")[0]]
            case Topic.KERNEL:
                self.kernel.append(text)
                self.must_stop |= bool(find_report([text]))
            case Topic.PROGRESS:
                print(text, flush=True)
            case Topic.MISS | Topic.FAULT:
                self._outcome.failures.append(text)
                self.must_stop |= topic == Topic.FAULT
            case Topic.SUMMARY:
                self._outcome.summary = text
