"""BPF programs, compiled into build/, where a guest sees them at the same path."""

import hashlib
import os
import platform
import subprocess
from pathlib import Path

from rig import paths
from rig.errors import RigError

DROP_AND_BOUNCE = paths.TESTS / "rig/in_guest/xdp.bpf.c"
COMPILER = (
    *("clang", "--target=bpf", "-O2", "-g"),
    # Without a machine of its own, clang does not look for asm/types.h.
    *("-idirafter", f"/usr/include/{platform.machine()}-linux-gnu"),
)


def build(source: Path) -> Path:
    """The object for `ip link set eth0 xdpdrv object PATH program NAME`.

    It is named after the source's text, so a running guest never sees a file change.
    """
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
    target = paths.BUILD / "bpf" / f"{source.name.partition('.')[0]}-{digest}.bpf.o"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        command = [*COMPILER, "-Wall", "-Werror", "-c", str(source), "-o", str(partial)]
        clang = subprocess.run(command, capture_output=True, text=True)
        if clang.returncode:
            raise RigError(f"{source} does not compile:\n{clang.stderr}")
        partial.rename(target)
    return target
