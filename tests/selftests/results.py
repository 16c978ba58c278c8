"""Counts the cases in a selftest's output, more strictly than the test does itself."""

import re
from dataclasses import dataclass, field

from selftests.suite import File

_PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
_TAP_CASE = re.compile(r"(?P<failed>not )?ok \d+ (?P<name>\S+)(?P<skip> # (SKIP|XFAIL).*)?")
_SHELL_CASE = re.compile(r"TEST: (?P<name>.*?) *\[( OK |(?P<failed>FAIL)|(?P<skip>SKIP|XFAIL))\]")
# xdp.py reports these, and then passes the case if a smaller adjustment has worked.
_EXCUSED = re.compile("Adjustment failed|Data mismatch|Data exchange failed|RX stats mismatch")


@dataclass
class Results:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def add(self, other: "Results") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped

    def __len__(self) -> int:
        return len(self.passed) + len(self.failed) + len(self.skipped)

    def __str__(self) -> str:
        return f"{len(self.passed)} passed, {len(self.failed)} failed, {len(self.skipped)} skipped"


def judge(file: File, output: str, status: int, *, must_reach_target: bool) -> Results:
    """A file that goes wrong as a whole counts as one more failed case."""
    results = _cases(output)
    plan = _PLAN.search(output)
    due = int(plan[1]) - file.left_out if plan else len(results)
    if not results:
        results.failed.append(f"{file.name} could not start")
    elif len(results) != due:
        results.failed.append(f"{file.name} ran {len(results)} of its {due} cases")
    elif status and not results.failed and not file.left_out:
        results.failed.append(f"{file.name} ended with status {status}")
    elif must_reach_target and not results.failed and len(results.passed) < file.target:
        results.failed.append(f"{file.name} passed {len(results.passed)} cases, not {file.target}")
    return results


def _cases(output: str) -> Results:
    results = Results()
    excused = None
    for line in output.splitlines():
        case = _TAP_CASE.match(line) or _SHELL_CASE.match(line)
        if not case:
            excused = excused or _EXCUSED.search(line)
            continue
        if case["failed"]:
            results.failed.append(case["name"])
        elif excused:
            results.failed.append(f"{case['name']}: {excused[0]}")
        elif case["skip"]:
            results.skipped.append(case["name"])
        else:
            results.passed.append(case["name"])
        excused = None
    return results
