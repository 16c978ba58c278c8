"""The tests as the kernel's source package has them, packed with their compiled helpers."""

import subprocess
import tarfile
from pathlib import Path

from rig import bpf, paths
from rig.errors import RigError

SELFTESTS = Path("tools/testing/selftests")
TESTS = SELFTESTS / "drivers/net"

_SOURCES = (
    TESTS,
    SELFTESTS / "kselftest/ktap_helpers.sh",
    SELFTESTS / "net/forwarding/lib.sh",
    SELFTESTS / "net/forwarding/tc_common.sh",
    SELFTESTS / "net/lib",
    SELFTESTS / "net/lib.sh",
    Path("tools/net/ynl"),
    Path("Documentation/netlink/specs"),
)
_HELPERS = (
    "drivers/net/napi_id_helper",
    "net/lib/csum",
    "net/lib/gro",
    "net/lib/xdp_dummy.bpf.o",
    "net/lib/xdp_helper",
    "net/lib/xdp_native.bpf.o",
)


def build(directory: Path) -> Path:
    """One file, because the guest is slow to read many small ones from the host."""
    source = paths.stage("KERNEL") / "source"
    archive = directory / "selftests.tar"
    with tarfile.open(archive, "w") as tar:
        for path in _SOURCES:
            tar.add(source / path, path)
        for helper in _HELPERS:
            tar.add(_compile(source / SELFTESTS, helper, directory), SELFTESTS / helper)
    return archive


def _compile(selftests: Path, helper: str, directory: Path) -> Path:
    source = selftests / f"{helper.removesuffix('.o')}.c"
    target = directory / Path(helper).name
    compiler = bpf.COMPILER if helper.endswith(".bpf.o") else ("gcc", "-O2", "-D_GNU_SOURCE=")
    only_compile = ["-c"] if helper.endswith(".o") else []
    command = [*compiler, *only_compile, f"-I{selftests}", str(source), "-o", str(target)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RigError(f"{source} does not compile:\n{result.stderr}")
    return target
