"""scripts/bind, starting as on a test box: e1000 has the card, and our modules are not loaded."""

import pytest

from rig import paths
from vm.support.faults import broken_register
from vm.support.registers import MDIC, MDIC_ERROR

pytestmark = [pytest.mark.slow, pytest.mark.vm(driver="e1000", faults=True)]

CONFIGURE = "ip address replace 198.51.100.1/24 dev eth0; ip link set eth0 up"
SSH = "SSH_CONNECTION='198.51.100.2 5 198.51.100.1 22'"


@pytest.fixture(autouse=True)
def back_to_e1000(guest):
    guest.defer(CONFIGURE)
    guest.defer("rmmod e1000_rs m88e1000_rs || [[ ! -e /sys/module/e1000_rs ]]")


def driver(guest):
    return guest.run("basename $(readlink /sys/class/net/eth0/device/driver)").stdout.strip()


def override(guest):
    return guest.read("/sys/class/net/eth0/device/driver_override")


def copy_without_build(guest):
    """A copy that finds no build/ beside it, and so has to use the installed modules."""
    guest.run("install -D scripts/bind /tmp/elsewhere/scripts/bind")
    return "/tmp/elsewhere/scripts/bind"


@pytest.mark.parametrize("installed", [False, True], ids=["from_build", "installed"])
def test_the_card_changes_hands_and_comes_back(guest, installed):
    bind = copy_without_build(guest) if installed else "scripts/bind"
    assert "198.51.100.1/24" in guest.run(f"{bind} eth0").stderr
    assert driver(guest) == "e1000_rs"
    guest.run(CONFIGURE)
    guest.wait_for_peer()
    assert "already" in guest.run(f"{bind} eth0").stdout

    guest.run(f"{bind} --undo {'eth0' if installed else ''}")
    assert (driver(guest), override(guest)) == ("e1000", "(null)")


@pytest.mark.parametrize("in_vm", [False, True], ids=["test_box", "vm"])
def test_the_modules_of_plain_make_are_for_the_test_box_only(guest, in_vm):
    bind = copy_without_build(guest)
    guest.defer("rm -r /tmp/elsewhere /usr/local/sbin/insmod")
    built = f"/tmp/elsewhere/build/host/{guest.read('/proc/sys/kernel/osrelease')}"
    guest.run(f"install -D -t {built} $(modinfo -n e1000_rs m88e1000_rs)")
    guest.run(f"cp {built}/*.ko /tmp/elsewhere/build")
    guest.write("/usr/local/sbin/insmod", '#!/bin/sh\necho "$1" >/tmp/loaded\n/sbin/insmod "$1"\n')
    guest.run("chmod +x /usr/local/sbin/insmod")

    guest.run(f"{'' if in_vm else 'unset E1000_RS_KERNEL;'} {bind} eth0; {bind} --undo")
    assert guest.read("/tmp/loaded") == f"{'/tmp/elsewhere/build' if in_vm else built}/e1000_rs.ko"


@pytest.mark.parametrize("over_ssh", [False, True], ids=["console", "ssh"])
def test_retire_gives_the_card_back_unless_that_cuts_the_session(guest, over_ssh):
    guest.defer("[[ ! -e /sys/module/e1000_rs ]] || scripts/bind --undo; rm -r /etc/driverctl.d")
    guest.run(f"scripts/bind eth0; {CONFIGURE}; mkdir /etc/driverctl.d")
    guest.write(f"/etc/driverctl.d/pci-{guest.pci_address}", "e1000_rs\n")
    guest.write("/etc/driverctl.d/pci-0000:00:09.0", "vfio-pci\n")

    result = guest.run(f"{SSH if over_ssh else ''} scripts/system/retire")
    assert driver(guest) == ("e1000_rs" if over_ssh else "e1000")
    assert ("until the next boot" in result.stderr) == over_ssh
    assert guest.run("ls /etc/driverctl.d").stdout == "pci-0000:00:09.0\n"


@pytest.mark.skipif(paths.kernel_name() == "debug", reason="this kernel checks no signatures")
@pytest.mark.own_vm
def test_a_kernel_that_wants_signatures_is_explained(guest):
    guest.write("/sys/module/module/parameters/sig_enforce", "1")
    for bind in ("scripts/bind", copy_without_build(guest)):
        result = guest.run(f"{bind} eth0", check=False)
        assert result.status == 1
        assert "mokutil --import" in result.stderr
    assert driver(guest) == "e1000"


def test_a_failed_probe_gives_the_card_back(guest):
    guest.run("modprobe e1000_rs")
    with broken_register(guest, MDIC, ones=MDIC_ERROR):
        result = guest.run(f"{copy_without_build(guest)} eth0", check=False)
    assert result.status == 1
    assert "back with e1000" in result.stderr
    assert (driver(guest), override(guest)) == ("e1000", "(null)")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("scripts/bind eth9", "no interface or PCI device named 'eth9'"),
        ("scripts/bind lo", "lo is not a PCI network card"),
        ("scripts/bind 0000:00:01.0", "does not support the card"),
        ("scripts/bind --undo eth0", "is not driven by e1000_rs"),
        ("scripts/bind --undo", "drives no card"),
        ("setpriv --reuid 1000 bash -s eth0 <scripts/bind", "only root"),
        (f"{SSH} scripts/bind eth0", "SSH session"),
        # As under sudo, only an ancestor has the variable.
        (f"{SSH} bash -c 'env -u SSH_CONNECTION scripts/bind eth0; exit $?'", "SSH session"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(guest, command, complaint):
    index = guest.read("/sys/class/net/eth0/ifindex")
    result = guest.run(command, check=False)
    assert result.status == 1
    assert complaint in result.stderr
    assert guest.read("/sys/class/net/eth0/ifindex") == index
