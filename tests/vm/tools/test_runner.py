"""The command line of scripts/vm. The C driver keeps these tests apart from our own faults."""

import base64
import hashlib
import os
import pty
import random
import re
import subprocess
import time
from pathlib import Path

import pytest

from rig import options, paths, qemu

pytestmark = pytest.mark.slow

PATIENCE = 300


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE):
        process = subprocess.Popen(
            [paths.SCRIPTS / "vm", "--driver", "e1000", "--timeout", "200", *arguments],
            env=os.environ | {"E1000_RS_MODULES": str(tmp_path)},
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


def finish(process):
    stdout, stderr = process.communicate(timeout=PATIENCE)
    return process.returncode, stdout, stderr


def test_output_is_exact_and_the_status_is_the_commands(start, tmp_path):
    script = tmp_path / "a script"
    script.write_text("""
        python3 -c 'import random, sys; sys.stdout.buffer.write(random.Random(1).randbytes(2**21))'
        echo '<3>mere chatter' >/dev/kmsg
        printf 'one\\ntwo' >/dev/stderr
        sleep 1000 &
        exit 7
    """)
    status, stdout, stderr = finish(start("--script", script))
    assert (status, stderr) == (7, b"one\ntwo")
    expected = random.Random(1).randbytes(2**21)
    assert hashlib.sha256(stdout).digest() == hashlib.sha256(expected).digest()


def test_two_at_once_each_get_their_own_arguments(start, tmp_path):
    capture = tmp_path / "capture"
    dump = f"filter-dump,id=dump,netdev=dut-port,file={capture}"
    first = start(
        *("--qemu", "-object", "--qemu", dump, "--qemu", "-trace", "--qemu", "e1000x_*"),
        *("--", "printf", "[%s]", "a b", "$HOME", "--cpus"),
    )
    second = start(
        *("--model", "e1000-82545em", "--cpus", "2", "--append", "one=1", "--append=two"),
        *(
            "--",
            "sh",
            "-c",
            "nproc; cat /sys/class/net/eth0/device/device; grep -o one=.* /proc/cmdline",
        ),
    )
    status, stdout, stderr = finish(first)
    assert (status, stdout) == (0, b"[a b][$HOME][--cpus]")
    assert b"e1000x_" in stderr
    assert bytes([198, 51, 100, 2]) in capture.read_bytes()
    assert finish(second) == (0, b"2\n0x100f\none=1 two\n", b"")


def test_a_kernel_argument_displaces_the_debugging_kernels_own_of_that_name():
    def words(*arguments):
        return set(qemu.kernel_command_line(options.parse(["--kernel=debug", *arguments])).split())

    assert words() ^ words("--append", "acpi=force") == {"acpi=noirq", "acpi=force"}


def test_the_time_limit_stops_the_guest(start):
    started = time.monotonic()
    status, _, stderr = finish(start("--timeout", "3", "--", "sleep", "1000"))
    assert status == 124
    assert b"timed out after 3 s" in stderr
    assert time.monotonic() - started < 30


def build_warning_module(directory):
    (directory / "Kbuild").write_text("obj-m := warn.o\n")
    (directory / "warn.c").write_text("""
        #include <linux/module.h>
        static int __init warn(void) { WARN(1, "on purpose"); return 0; }
        module_init(warn);
        MODULE_LICENSE("GPL");
        MODULE_DESCRIPTION("Warns");
    """)
    kernel = paths.stage("KERNEL") / "build"
    variables = (kernel / "make-variables").read_text().split()
    command = ["make", "-C", kernel, f"M={directory}", *variables, "modules"]
    subprocess.run(command, env=os.environ | {"MAKEFLAGS": ""}, check=True)
    return (directory / "warn.ko").read_bytes()


def test_a_kernel_warning_fails_a_command_that_succeeded(start, tmp_path):
    module = base64.b64encode(build_warning_module(tmp_path)).decode()
    script = tmp_path / "script"
    script.write_text(f"base64 -d <<<{module} >/tmp/warn.ko && insmod /tmp/warn.ko && echo loaded")
    status, stdout, stderr = finish(start("--script", script))
    assert (status, stdout) == (125, b"loaded\n")
    assert b"on purpose" in stderr
    assert b"Call Trace" in stderr


def test_a_kernel_crash_is_reported(start):
    status, _, stderr = finish(start("--", "sh", "-c", "echo c >/proc/sysrq-trigger"))
    assert status == 125
    assert b"Kernel panic" in stderr


def test_without_a_command_there_is_a_shell(start):
    terminal, theirs = pty.openpty()
    runner = start(stdin=theirs, stdout=theirs)
    os.close(theirs)
    screen = b""
    while b"# " not in screen:
        screen += os.read(terminal, 4096)
    os.write(terminal, b"[[ -t 0 && $- == *i* ]] && exit 5\n")
    assert finish(runner)[0] == 5
    os.close(terminal)


def test_qemu_dies_with_the_runner(start):
    def find_qemu():
        pgrep = ["pgrep", "--parent", str(runner.pid), "qemu-system"]
        return subprocess.run(pgrep, capture_output=True, text=True).stdout.strip()

    def is_running(pid):
        try:
            return not re.search(r"State:\s+Z", Path(f"/proc/{pid}/status").read_text())
        except OSError:
            return False

    runner = start("--", "sleep", "60")
    while not (qemu := find_qemu()):
        assert runner.poll() is None
        time.sleep(0.1)
    runner.kill()
    deadline = time.monotonic() + 10
    while is_running(qemu):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("--model rtl8139", 2, "--model takes one of e1000, "),
        ("--cpus 0", 2, "--cpus takes a number from 1"),
        ("--timeout soon", 2, "--timeout takes a positive number"),
        ("--qemu", 2, "--qemu needs a value"),
        ("--script /no/such/file", 2, "cannot read the script /no/such/file"),
        ("--script /dev/null -- true", 2, "not both"),
        ("--icount --kvm", 2, "cannot go with --kvm"),
        ("uname", 2, "put -- before the command"),
        ("--qemu -nonsense -- true", 125, "-nonsense: invalid option"),
        ("--driver e1000_rs -- true", 125, "has no e1000_rs.ko"),
    ],
)
def test_bad_input_gets_a_clear_error(start, arguments, status, complaint):
    actual, _, stderr = finish(start(*arguments.split()))
    assert actual == status
    assert complaint in stderr.decode()
