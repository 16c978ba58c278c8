"""Machines that are harder on a driver: a strict IOMMU, and many cards."""

import pytest

from rig.qemu import ACPI_ROUTING
from vm.support.interface import bring_up, more_cards, other_cards, set_mtu
from vm.support.survival import surviving
from vm.support.traffic import tcp, transfer, udp, wait_for_traffic

pytestmark = [pytest.mark.slow, pytest.mark.any_driver]


@pytest.mark.vm(
    qemu=("-machine", "q35", "-device", "intel-iommu"),
    append=("intel_iommu=on", "iommu.strict=1", ACPI_ROUTING),
)
def test_a_strict_iommu_sees_no_stray_dma(guest):
    """It logs each access to memory that is not mapped, which fails the test."""
    assert guest.read(f"/sys/bus/pci/devices/{guest.pci_address}/iommu_group/type") == "DMA"
    driver = guest.config.driver
    with surviving(guest):
        for command in (
            "ethtool -G eth0 rx 48 tx 48",
            "ethtool -G eth0 rx 1024 tx 1024",
            "ip link set eth0 down",
            "ethtool -t eth0 || true",
            f"rmmod {driver}; modprobe {driver}",
        ):
            guest.run(command)
            bring_up(guest)
            wait_for_traffic(guest)
    set_mtu(guest, 9000)
    transfer(guest, tcp("out"), tcp("in"), udp("out", 8000), udp("in", 8000))


@pytest.mark.vm(qemu=more_cards(7))
def test_eight_cards_carry_traffic_at_once_and_leave_at_once(guest):
    others = other_cards(guest)
    assert len(others) == 7
    numbered = list(enumerate(others, 1))
    for end, lines in (
        (
            guest,
            [f"link set {name} up\naddress add 10.{n}.0.1/24 dev {name}" for n, name in numbered],
        ),
        (guest.peer, [f"address add 10.{n}.0.2/24 dev eth1" for n, _ in numbered]),
    ):
        end.run("ip -batch -", stdin="\n".join([*lines, ""]).encode())
    with surviving(guest):
        for number, _ in numbered:
            guest.wait_until(f"ping -n -c 1 -W 1 10.{number}.0.2")
        pings = [guest.start(f"ping -nqf -c 300 -w 100 -s 1400 10.{n}.0.2") for n, _ in numbered]
        for ping, name in zip(pings, others, strict=True):
            ping.wait(120)
            assert int(guest.read(f"/sys/class/net/{name}/statistics/rx_packets")) >= 300
        guest.run(f"rmmod {guest.config.driver}; modprobe {guest.config.driver}")
        bring_up(guest)
