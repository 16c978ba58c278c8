"""The name of a build. The private root has no git, so a stand-in answers for it."""

import subprocess

import pytest
from fake_host import Host, write

from rig.paths import CHECKOUT

COMMIT = "0123456789abcdef0123456789abcdef01234567"
ETHTOOL_FIELD = 31


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    write(host.checkout / "debian/changelog", "e1000-rs (1.2.3) unstable\n\ne1000-rs (1.2.2)\n")
    return host


def answer_as_git(host, commit=COMMIT, changes=""):
    host.tool("git", f"if [[ $1 == rev-parse ]]; then echo {commit}; else echo '{changes}'; fi")


def version(host, **environment):
    script = host.checkout / "scripts/lib/version"
    return subprocess.check_output(script, env={"PATH": host.bin, **environment}, text=True).strip()


@pytest.mark.parametrize(("changes", "mark"), [("", ""), (" M Kbuild", "-dirty")])
def test_a_checkout_is_named_after_its_release_and_commit(host, changes, mark):
    write(host.checkout / ".git")
    answer_as_git(host, changes=changes)
    assert version(host) == f"1.2.3-g0123456789ab{mark}"


def test_the_longest_name_of_this_release_fits_ethtool(host):
    write(host.checkout / "debian/changelog", (CHECKOUT / "debian/changelog").read_text())
    write(host.checkout / ".git")
    answer_as_git(host, changes=" M Kbuild")
    assert len(version(host)) <= ETHTOOL_FIELD


def test_a_tarball_takes_no_name_from_a_repository_around_it(host):
    answer_as_git(host)
    assert version(host) == "1.2.3-unknown"


def test_a_checkout_needs_no_git(host):
    write(host.checkout / ".git")
    assert version(host) == "1.2.3-unknown"


def test_under_dkms_it_is_the_packages_version(host):
    settings = (CHECKOUT / "debian/dkms").read_text().replace("#MODULE_VERSION#", "4.5~rc1")
    write(host.checkout / "dkms.conf", settings)
    assert version(host) == "4.5~rc1"


def test_a_name_can_be_given(host):
    assert version(host, E1000_RS_VERSION="mine") == "mine"


def test_only_a_new_name_rebuilds_the_modules_of_the_vm(host):
    write(host.checkout / ".git")
    write(host.root / "kernel/build/Makefile")
    environment = {"PATH": host.bin, "E1000_RS_KERNEL": host.root / "kernel", "HOME": host.root}

    def builds(commit):
        answer_as_git(host, commit)
        build = subprocess.run(
            host.checkout / "scripts/build", env=environment, capture_output=True, check=True
        )
        return b"up to date" not in build.stderr

    assert [builds(commit) for commit in (COMMIT, COMMIT, COMMIT[::-1])] == [True, False, True]
