"""The modules of rust/, and which of them each one names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

type Name = tuple[str, ...]

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|'\\?"'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ROOTED_PATH = re.compile(r"(?<![:\w])(?=(crate|super|self)::)")
_TOKEN = re.compile(r"\w+|::|\S")


@dataclass(frozen=True)
class Module:
    file: Path
    name: Name
    text: str

    @property
    def code(self) -> str:
        """The text without comments and strings, with every line in its place."""
        return _NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), self.text)

    def paths(self) -> Iterator[tuple[int, Name]]:
        """Each path that starts at the crate or at a module, from the crate's root, by line."""
        code = self.code
        for match in _ROOTED_PATH.finditer(code):
            tokens = (token[0] for token in _TOKEN.finditer(code, match.start()))
            for path in _tree(tokens)[0]:
                yield code.count("\n", 0, match.start()) + 1, self._absolute(path)

    def _absolute(self, path: Name) -> Name:
        base = () if path[0] == "crate" else self.name[: len(self.name) - path.count("super")]
        return base + tuple(part for part in path if part not in ("crate", "super", "self"))


def _tree(tokens: Iterator[str]) -> tuple[list[Name], str]:
    """Reads `a::{b, c::d}` as [(a, b), (a, c, d)], and gives the token that follows."""
    token = next(tokens, "")
    if token == "{":
        paths: list[Name] = []
        while token not in ("}", ""):
            more, token = _tree(tokens)
            paths += more
        return paths, next(tokens, "")
    if not token.isidentifier():
        return [], token
    following = next(tokens, "")
    if following != "::":
        return [(token,)], following
    rests, following = _tree(tokens)
    return [(token, *rest) for rest in rests or [()]], following


def read(rust: Path) -> dict[Name, Module]:
    """The modules in the folders under `rust`."""
    modules = {}
    for path in sorted(rust.glob("*/**/*.rs")):
        file = path.relative_to(rust)
        name = file.parent.parts if file.name == "mod.rs" else file.with_suffix("").parts
        modules[name] = Module(file, name, path.read_text())
    return modules


def home(path: Name, modules: dict[Name, Module]) -> Name:
    """The module that defines what `path` names, through any module that passes it on."""
    length = max((n for n in range(len(path) + 1) if path[:n] in modules), default=0)
    if not length:
        return path[:1]
    module, item = path[:length], path[length : length + 1]
    passed_on = (other for _, other in modules[module].paths() if other[-1:] == item)
    source = next((other for other in passed_on if other != (*module, *item)), None)
    return home(source, modules) if source else module
