"""The host tests of rust/logic, built against Debian's crates, and those of the card's model."""

import re
import subprocess
from collections.abc import Callable, Iterable

from checks.tally import Tally
from rig.paths import BUILD, CHECKOUT

_VERDICT = re.compile(r"test (.+) \.\.\. (ok|FAILED)$")


def command(subcommand: str, *arguments: str, package: str = "logic") -> list[str]:
    return [
        *("cargo", subcommand, "--offline", "--target-dir", str(BUILD / "cargo")),
        *("--manifest-path", str(CHECKOUT / "tests" / package / "Cargo.toml")),
        *("--config", 'source.crates-io.replace-with="debian"'),
        *("--config", 'source.debian.directory="/usr/share/cargo/registry"'),
        *arguments,
    ]


def model_command(subcommand: str, *arguments: str) -> list[str]:
    """The model needs crates that Debian lacks."""
    return [str(CHECKOUT / "tests/card/tools"), "cargo", subcommand, *arguments]


def lint_fuzz_targets() -> list[str]:
    """With a stand-in for libfuzzer-sys, which Debian lacks."""
    patch = f'patch.crates-io.libfuzzer-sys.path="{CHECKOUT / "tests/fuzz/stand_in"}"'
    return command("clippy", "--config", patch, "--", "-D", "warnings", package="fuzz")


def test(pattern: str, make_command: Callable[..., list[str]] | None = None) -> Tally:
    arguments = (make_command or command)("test", "--no-fail-fast", "--", pattern)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, errors="replace") as cargo:
        tally = count(cargo.stdout or ())
    if not tally.failed and (cargo.returncode or not (tally.passed or pattern)):
        tally.failed.append("cargo test could not run its tests")
    return tally


def count(lines: Iterable[str]) -> Tally:
    """Counts the verdicts in cargo's output, and shows it."""
    tally = Tally()
    for line in lines:
        print(line, end="", flush=True)
        if verdict := _VERDICT.match(line):
            tally.record(verdict[1], verdict[2] == "ok")
    return tally
