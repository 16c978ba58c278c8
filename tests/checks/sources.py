"""The checkout's source files by language, found without git, which the root lacks."""

import re
from collections.abc import Iterator
from pathlib import Path

from rig.paths import CHECKOUT

_INTERPRETERS = {".sh": re.compile(rb"#!.*\b(ba)?sh\b"), ".py": re.compile(rb"#!.*\bpython")}
_GENERATED = {".git", "build", "target", "__pycache__"}


def find(suffix: str, *directories: str) -> list[str]:
    """Files with that suffix, or with that language's #! line, relative to the checkout."""
    return sorted(
        str(path.relative_to(CHECKOUT))
        for directory in directories or (".",)
        for path in _walk(CHECKOUT / directory)
        if path.suffix == suffix or _is_script(path, suffix)
    )


def _walk(top: Path) -> Iterator[Path]:
    for directory, subdirectories, names in top.walk():
        subdirectories[:] = set(subdirectories) - _GENERATED
        yield from (directory / name for name in names if (directory / name).is_file())


def _is_script(path: Path, suffix: str) -> bool:
    if suffix not in _INTERPRETERS or path.suffix == ".rs":
        return False
    with path.open("rb") as file:
        return bool(_INTERPRETERS[suffix].match(file.readline(100)))
