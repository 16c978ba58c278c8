"""The two ends of the cable, and the operations that set them up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from ipaddress import IPv6Address
from pathlib import Path

INTERFACE = Path("/sys/class/net/eth0")
MODULES = ("m88e1000_rs", "e1000_rs")
PROGRAMS = "/sys/fs/bpf/soak"
LARGEST_MTU = 16110

IPV4, IPV6, VLAN = "198.51.100.{}", "2001:db8:1::{}", "203.0.113.{}"


class End(IntEnum):
    """The value is the last part of its addresses."""

    DUT = 1
    PEER = 2

    def address(self, network: str) -> str:
        return network.format(self.value)


@contextmanager
def at(end: End) -> Iterator[None]:
    """What is opened or started in the block stays at that end."""
    _enter("/run/netns/peer" if end == End.PEER else "/proc/1/ns/net")
    try:
        yield
    finally:
        _enter("/proc/1/ns/net")


def _enter(namespace: str) -> None:
    with open(namespace, "rb", buffering=0) as file:
        os.setns(file, os.CLONE_NEWNET)


def add_vlan(interface: str) -> str:
    return f"ip link add link {interface} name tagged up type vlan id 5"


def give_addresses() -> list[str]:
    return [
        f"ip address replace {End.DUT.address(IPV4)}/24 dev eth0",
        f"ip address replace {End.DUT.address(IPV6)}/64 dev eth0 nodad",
    ]


def drop_dead_address() -> list[str]:
    """When down overtakes up, Linux can keep an IPv6 address without its route, on any device."""
    address = IPv6Address(End.DUT.address(IPV6))
    listed, routed = (
        address.packed.hex() in Path("/proc/net", table).read_text()
        for table in ("if_inet6", "ipv6_route")
    )
    return [f"ip address delete {address}/64 dev eth0"] if listed and not routed else []


def attach(program: str | None) -> str:
    return f"ip link set eth0 xdpdrv {f'pinned {PROGRAMS}/{program}' if program else 'off'}"


def set_up_peer(card_address: str) -> list[str]:
    """The peer never has to ask for the card's address, so that it goes on sending meanwhile."""
    neighbours = ((IPV4, "eth1"), (IPV6, "eth1"), (VLAN, "tagged"))
    return [
        f"ip link set eth1 mtu {LARGEST_MTU}",
        add_vlan("eth1"),
        "ip link set tagged mtu 1500",
        f"ip address add {End.PEER.address(VLAN)}/24 dev tagged",
        *(
            f"ip neighbour replace {End.DUT.address(network)} lladdr {card_address} dev {device}"
            for network, device in neighbours
        ),
    ]
