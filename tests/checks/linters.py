"""The linters and the formatters."""

import subprocess
import time

from checks import cargo, sources
from checks.tally import Tally
from rig.paths import CHECKOUT

type Commands = dict[str, list[str]]

# The tests themselves. The machinery that runs them is typed.
_UNTYPED = ("tests/conftest.py", "tests/tools/", "tests/vm/")


def _rustfmt(*options: str) -> list[str]:
    return ["rustfmt", "--edition", "2021", *options, *sources.find(".rs", "rust", "tests")]


def _linters() -> Commands:
    python = sources.find(".py")
    typed_python = [name for name in python if not name.startswith(_UNTYPED)]
    return {
        "rustfmt": _rustfmt("--check"),
        "layers": ["python3", "-m", "lint.layers"],
        "ruff-check": ["ruff", "check", *python],
        "ruff-format": ["ruff", "format", "--diff", *python],
        "mypy": ["mypy", "--scripts-are-modules", *typed_python],
        "shellcheck": ["shellcheck", "--external-sources", *sources.find(".sh")],
        "rst": ["python3", "-m", "lint.rst", *sources.find(".rst", "Documentation")],
        "rustdoc": ["scripts/lib/make/rustdoc"],
        "clippy-modules": ["scripts/build", "--clippy", "--quiet"],
        "clippy-faults": ["scripts/build", "--clippy", "--faults", "--quiet"],
        "clippy-logic": cargo.command("clippy", "--all-targets", "--", "-D", "warnings"),
        "clippy-card": cargo.model_command("clippy", "--all-targets", "--", "-D", "warnings"),
        "clippy-fuzz": cargo.lint_fuzz_targets(),
    }


def lint(pattern: str) -> Tally:
    return _run({name: command for name, command in _linters().items() if pattern in name})


def reformat() -> Tally:
    python = sources.find(".py")
    return _run(
        {
            "rustfmt": _rustfmt(),
            "ruff-imports": ["ruff", "check", "--select", "I", "--fix", *python],
            "ruff-format": ["ruff", "format", *python],
        }
    )


def _run(commands: Commands) -> Tally:
    tally = Tally()
    for name, command in commands.items():
        print(f"{name:16}", end="", flush=True)
        started = time.monotonic()
        complaint = _complaint(command)
        print(f"{'FAILED' if complaint else 'ok':7}{time.monotonic() - started:3.0f} s")
        print(complaint, end="", flush=True)
        tally.record(name, not complaint)
    return tally


def _complaint(command: list[str]) -> str:
    try:
        tool = subprocess.run(
            command,
            cwd=CHECKOUT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    except OSError as error:
        return f"{error}\n"
    return (tool.stdout or f"status {tool.returncode}\n") if tool.returncode else ""
