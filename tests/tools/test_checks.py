"""Our own linters and the tally see what they are meant to."""

import subprocess

import pytest

from checks import cargo, python_tests
from lint import layers, rst
from rig.paths import CHECKOUT

NEIGHBOURS = {
    "net/mod.rs": "pub use self::netdev::NetDevice;",
    "net/netdev.rs": "pub struct NetDevice;",
    "net/queue/mod.rs": "use super::NetDevice;",
    "hw/mod.rs": "pub use self::b::B;",
    "hw/b.rs": "use super::a::A; pub struct B;",
    "driver/adapter.rs": "",
}


def violations(tmp_path, file, code):
    for name, text in (NEIGHBOURS | {file: code}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return list(layers.violations(tmp_path))


@pytest.mark.parametrize(
    ("file", "code", "complaint"),
    [
        ("hw/a.rs", "\nuse crate::driver::X;", "hw/a.rs:2: hw may not import driver"),
        ("net/a.rs", "use crate::{\n sys::{a, b},\n logic,\n};", "net may not import logic"),
        ("driver/a.rs", "fn f() { crate::sys::g() }", "driver may not import sys"),
        ("logic/mod.rs", "use super::hw;", "logic may not import hw"),
        ("logic/a.rs", "use kernel::prelude::*;", "logic may use only core"),
        ("hw/a.rs", "fn f() { unsafe { g() } }", "hw may not use unsafe"),
        ("driver/probe.rs", "unsafe impl Send for X {}", "driver may not use unsafe"),
        ("driver/datapath/rx/mod.rs", "unsafe {}\nunsafe {}", "mod.rs:2: driver may not use"),
        ("hw/a.rs", "use crate::net::NetDevice;", "hw may not import net"),
        ("hw/a.rs", "use super::B;", "a circle of imports"),
        ("net/buffer/a.rs", "use crate::net::queue;", "net::buffer may not import net::queue"),
        ("driver/link/a.rs", "use super::super::adapter::A;", "may not import driver::adapter"),
        ("driver/a.rs", "impl<'a> net::NetDevice {}", "no impl on a foreign type"),
        ("driver/a.rs", "type Nic<'a> = net::NetDevice;\nimpl Nic<'_> {}", "a.rs:2: no impl"),
        ("net/a.rs", "fn f() { skb.__bindgen_anon_1 }", "__bindgen_anon_1 changes"),
        ("net/a.rs", "// SAFETY: See above.", "give the reason"),
        ("extra/a.rs", "", "extra/ is not one of"),
    ],
)
def test_layers_refuse(tmp_path, file, code, complaint):
    (violation,) = violations(tmp_path, file, code)
    assert complaint in violation


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("hw/a.rs", '#![forbid(unsafe_code)] // unsafe\nconst S: &str = "crate::driver";'),
        ("net/a.rs", "use crate::{sys::{hw}}; use super::driver; use kernel::driver;"),
        ("net/a.rs", "unsafe impl Send for X {}"),
        ("hw/a.rs", "use super::Hardware; fn f() { g(crate::logic::X, crate::NAME) }"),
        ("driver/a.rs", "impl Mine for NetDevice {}"),
    ],
)
def test_layers_allow(tmp_path, file, code):
    assert violations(tmp_path, file, code) == []


def test_rst_finds_bad_markup_and_allows_sphinx(tmp_path):
    page = tmp_path / "page.rst"
    page.write_text("See :doc:`usage`.\n\nAn ``open literal.\n")
    (problem,) = rst.problems(str(page))
    assert "page.rst:3" in problem


def test_cargo_verdicts_are_counted():
    lines = [
        "test a ... ok",
        "test b ... FAILED",
        "test c ... ignored",
        "test result: ok. 9 passed",
    ]
    tally = cargo.count(line + "\n" for line in lines)
    assert (tally.passed, tally.failed) == (1, ["b"])


def test_pytest_errors_count_as_failures(tmp_path):
    report = tmp_path / "report.xml"
    cases = ("", "<failure/>", "<error/>", "<skipped/>")
    report.write_text(f"<s>{''.join(f'<testcase>{case}</testcase>' for case in cases)}</s>")
    assert str(python_tests.count(report)) == "1 passed, 2 failed"


def test_selecting_nothing_is_a_failure():
    command = ["python3", "-m", "checks", "--only", "no-such-check", "lint"]
    checks = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert checks.returncode == 1
    assert checks.stdout.endswith("\n0 passed, 1 failed\n")
