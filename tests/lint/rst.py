"""Checks the syntax of reStructuredText pages with docutils."""

import re
import subprocess
import sys

# Sphinx adds these, and the kernel's documentation uses them.
_SPHINX_ONLY = re.compile(r'Unknown (directive type|interpreted text role) "(toctree|doc|ref)"')
_MESSAGE = re.compile(r"^.*: \((?:WARNING|ERROR|SEVERE)/\d\).*$", re.MULTILINE)


def problems(page: str) -> list[str]:
    command = ["rst2pseudoxml", "--report=warning", "--halt=none", "--syntax-highlight=none", page]
    docutils = subprocess.run(command, capture_output=True, text=True)
    if docutils.returncode:
        return [docutils.stderr]
    return [line for line in _MESSAGE.findall(docutils.stderr) if not _SPHINX_ONLY.search(line)]


def main() -> int:
    pages = sys.argv[1:]
    found = [problem for page in pages for problem in problems(page)] if pages else ["no pages"]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
