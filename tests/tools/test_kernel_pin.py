"""Which kernel the set-up takes: from the cache, from Debian's archive, or by a pin."""

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from rig.paths import CHECKOUT

RUSTC = "rustc 1.0.0"
DIGEST = hashlib.sha256(f"{RUSTC}\n".encode()).hexdigest()[:12]
SCRIPT = f"""
    set -euo pipefail
    . "$CHECKOUT/scripts/lib/stage.sh"
    . "$CHECKOUT/scripts/lib/kernel.sh"
    SUPPORTED_SERIES=($SERIES)
    rustc() {{ echo {RUSTC}; }}
    backports_source() {{ echo "deb [trusted=yes] file:$PWD ./"; }}
    unpack_kernel() {{ :; }}
    make_rust_metadata() {{
        echo "$3" >>compiled
        while [[ -e hold ]]; do sleep 0.05; done
        [[ ! -e broken ]]
    }}
    provide_stock_kernel
    echo "$E1000_RS_KERNEL"
"""


def packages(number, revision="1~bpo13+1", abi="deb13", without=None):
    names = {
        kind: f"linux-{kind}-{number}+{abi}-amd64" for kind in ("binary", "modules", "headers")
    }
    names["source"] = f"linux-source-{number.rpartition('.')[0]}"
    names["unsigned"] = f"linux-binary-unsigned-{number}+{abi}-amd64"
    names["cloud"] = f"linux-binary-{number}+{abi}-cloud-amd64"
    return "".join(
        f"Package: {name}\nVersion: {number}-{revision}\nArchitecture: all\nFilename: any.deb\n"
        f"Size: 1\nSHA256: {hashlib.sha256(b'x').hexdigest()}\n\n"
        for kind, name in names.items()
        if kind != without
    )


def directory(number, revision="1_bpo13_1"):
    return f"linux-{number}-{revision}-{DIGEST}"


class Machine:
    """A cache, and an archive for the real apt. It is unreachable until it offers something."""

    def __init__(self, path):
        self.path = path
        self.cache = path / "the cache"

    def offer(self, *numbers, extra=""):
        (self.path / "any.deb").write_text("x")
        (self.path / "Packages").write_text("".join(map(packages, numbers)) + extra)

    def keep(self, name, complete=True):
        (self.cache / name).mkdir(parents=True)
        if complete:
            (self.cache / name / ".complete").touch()
            os.utime(self.cache / name / ".complete", (0, 0))

    def start(self, pin="", series="7.3"):
        variables = {
            "PATH": os.environ["PATH"],
            "CHECKOUT": CHECKOUT,
            "SUITE": "trixie",
            "SERIES": series,
            "E1000_RS_CACHE": self.cache,
            "E1000_RS_KERNEL_VERSION": pin,
        }
        return subprocess.Popen(
            ["bash", "-c", SCRIPT],
            cwd=self.path,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def kernel(self, *arguments):
        return outcome(self.start(*arguments))

    def error(self, *arguments):
        process = self.start(*arguments)
        output, messages = process.communicate(timeout=60)
        assert (process.returncode, output) == (1, ""), messages
        return messages

    def compiled(self):
        return (self.path / "compiled").read_text().split()


def outcome(process):
    output, messages = process.communicate(timeout=60)
    assert process.returncode == 0, messages
    kernel = Path(output.strip())
    assert (kernel / ".complete").exists()
    return kernel.name


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_an_empty_cache_gets_the_newest_of_the_series(machine):
    machine.offer("7.3.10", "7.3.9", "7.2.13", "7.4.1", "7.30.1")
    assert machine.kernel() == directory("7.3.10")
    assert machine.compiled() == ["7.3.10+deb13-amd64"]


@pytest.mark.parametrize("missing", ["binary", "modules", "headers", "source"])
def test_a_kernel_that_lacks_a_package_is_passed_over(machine, missing):
    machine.offer("7.3.9", extra=packages("7.3.10", without=missing))
    assert machine.kernel() == directory("7.3.9")


def test_every_supported_series_counts(machine):
    machine.offer("7.3.9", "7.4.1", "7.5.1")
    assert machine.kernel("", "7.3 7.4") == directory("7.4.1")
    assert machine.kernel("7.3", "7.3 7.4") == directory("7.3.9")


def test_a_cached_kernel_needs_no_archive(machine):
    machine.keep(directory("7.3.4"))
    for pin in ("", "7.3.4", "7.3.4-1~bpo13+1"):
        assert machine.kernel(pin) == directory("7.3.4")
    assert os.listdir(machine.cache) == [directory("7.3.4")]


def test_what_only_looks_like_a_cached_kernel(machine):
    machine.keep(directory("7.3.4") + "-debug-0123456789ab")
    machine.keep("linux-7.3.5-1_bpo13_1-0123456789ab")
    machine.keep(directory("7.3.6"), complete=False)
    machine.keep(directory("7.2.9"))
    machine.keep(directory("7.30.1"))
    machine.offer("7.3.8")
    assert machine.kernel() == directory("7.3.8")


def test_a_failed_set_up_starts_over(machine):
    machine.offer("7.3.8")
    (machine.path / "broken").touch()
    assert "error: compiling the kernel crate" in machine.error()
    (machine.path / "broken").unlink()
    assert machine.kernel() == directory("7.3.8")


@pytest.mark.parametrize("pin", ["7.3.1", "7.3.1-1", "7.3.1-1~bpo13+1"])
def test_the_spellings_of_a_pin(machine, pin):
    machine.keep(directory("7.3.11"))
    machine.offer("7.3.1", "7.3.10")
    assert machine.kernel(pin) == directory("7.3.1")


@pytest.mark.parametrize("pin", ["7.3.2", "7.3.8"])
def test_a_pin_does_not_displace_the_cached_kernel(machine, pin):
    machine.keep(directory("7.3.4"))
    machine.offer("7.3.2", "7.3.8")
    assert machine.kernel(pin) == directory(pin)
    assert machine.kernel() == directory("7.3.4")


@pytest.mark.parametrize("abi", ["deb13", "deb13+1"])
def test_a_new_revision(machine, abi):
    machine.offer("7.3.8", extra=packages("7.3.8", "2~bpo13+1", abi))
    assert machine.kernel("7.3.8") == directory("7.3.8", "2_bpo13_1")
    assert machine.kernel("7.3.8-1~bpo13+1") == directory("7.3.8")
    assert machine.compiled() == [f"7.3.8+{abi}-amd64", "7.3.8+deb13-amd64"]


def test_two_processes_set_up_one_kernel_although_the_archive_moves_on(machine):
    machine.offer("7.3.8")
    (machine.path / "hold").touch()
    try:
        first = machine.start()
        assert any(line.startswith("Setting up") for line in first.stderr)
        machine.offer("7.3.8", "7.3.9")
        second = machine.start()
        assert second.stderr.readline().startswith("Waiting for another process")
    finally:
        (machine.path / "hold").unlink()
    assert outcome(first) == outcome(second) == directory("7.3.8")
    assert machine.compiled() == ["7.3.8+deb13-amd64"]


@pytest.mark.parametrize("pin", ["7.3.5", "7.3.4-2~bpo13+1", "7.3.*", "7.3.$(touch ran)", "7.3/.."])
def test_a_pin_that_is_nowhere(machine, pin):
    machine.keep(directory("7.3.4"))
    machine.offer("7.3.10", "7.3.9", "7.2.13", extra=packages("7.3.5", without="binary"))
    assert machine.error(pin).endswith(
        f"E1000_RS_KERNEL_VERSION is '{pin}', which Debian's trixie-backports does not offer.\n"
        "On offer: 7.3.9-1~bpo13+1 7.3.10-1~bpo13+1\n"
    )
    assert not (machine.path / "ran").exists()


@pytest.mark.parametrize("pin", ["7.2.13", "newest", "*"])
def test_a_pin_of_no_supported_series(machine, pin):
    machine.keep(directory("7.2.13"))
    machine.offer("7.2.13", "7.3.9")
    assert machine.error(pin).endswith(
        f"'{pin}', which is not a version of a supported series (7.3).\nOn offer: 7.3.9-1~bpo13+1\n"
    )


def test_the_whole_series_has_gone(machine):
    machine.offer("7.4.1")
    messages = machine.error()
    assert "has no kernel of a supported series (7.3)" in messages
    assert messages.endswith("the driver may need changes: 7.4.1-1~bpo13+1\n")


def test_a_mirror_without_kernels(machine):
    machine.offer()
    assert "E1000_RS_MIRROR" in machine.error()


def test_a_mirror_out_of_reach(machine):
    assert "error: reading the archive's index failed" in machine.error()
