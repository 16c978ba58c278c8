"""Enforces which way imports run in rust/, and where `unsafe` may appear."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from rig.paths import CHECKOUT

MAY_IMPORT = {
    "driver": {"hw", "logic", "net"},
    "hw": {"logic", "net"},
    "logic": set(),
    "net": {"sys"},
    "sys": set(),
    "phy": set(),
}
WITHOUT_UNSAFE = {"driver", "hw", "logic"}

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|'\\?"'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ROOTED_PATH = re.compile(r"\b(crate::|(?:super::)+)\s*")


def violations(rust: Path) -> Iterator[str]:
    for path in sorted(rust.rglob("*.rs")):
        file = path.relative_to(rust)
        layer = file.parts[0].removesuffix(".rs")
        if layer in MAY_IMPORT:
            code = _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), path.read_text())
            found = [*_bad_imports(file, layer, code), *_bad_unsafe(layer, code)]
            for position, complaint in found:
                yield f"rust/{file}:{code.count('\n', 0, position) + 1}: {complaint}"
        elif len(file.parts) > 1:
            yield f"rust/{file}: {layer}/ is not one of {', '.join(MAY_IMPORT)}"


def _bad_imports(file: Path, layer: str, code: str) -> Iterator[tuple[int, str]]:
    depth = len(file.parts) - (file.name == "mod.rs")
    forbidden = MAY_IMPORT.keys() - MAY_IMPORT[layer] - {layer}
    for match in _ROOTED_PATH.finditer(code):
        if match[1] == "crate::" or match[1].count("super") >= depth:
            for name in sorted(_first_names(code[match.end() :]) & forbidden):
                yield match.start(), f"{layer} may not import {name}"
    if layer == "logic":
        for match in re.finditer(r"(?<![:\w])(::)?(kernel|std|alloc)::", code):
            yield match.start(), f"logic may use only core, not {match[2]}"


def _first_names(path: str) -> set[str]:
    """{"a", "c"} for `{a::{b}, c}`, and {"a"} for `a::b`."""
    names, depth, previous = set(), 0, ""
    for match in re.finditer(r"\w+|\S", path):
        token = match[0]
        if not previous or (depth == 1 and previous in "{,"):
            names.add(token)
        depth += (token == "{") - (token == "}")
        if depth == 0:
            break
        previous = token
    return names


def _bad_unsafe(layer: str, code: str) -> Iterator[tuple[int, str]]:
    if layer in WITHOUT_UNSAFE:
        for match in re.finditer(r"\bunsafe\b", code):
            yield match.start(), f"{layer} may not use unsafe"


def main() -> int:
    if not (CHECKOUT / "rust").is_dir():
        print("there is no rust/ to check")
        return 1
    found = list(violations(CHECKOUT / "rust"))
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
