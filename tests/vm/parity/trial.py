"""Puts one driver through one case, on a card that it has just been given."""

import marshal
from collections import defaultdict
from typing import NamedTuple

from rig.errors import RigError
from vm.parity import addresses, bursts, probes
from vm.support.capture import start_program

REFERENCE = "e1000"
# The guest's clock skips the waits for the link, and QEMU's second after each change of mode.
# At 16 ns an instruction, it also cuts short the busy waits of e1000's probe.
VM = {"icount": True, "qemu": ("-icount", "shift=4")}


class Sighting(NamedTuple):
    """A probe as a packet socket got it."""

    device: str
    packet_type: int
    tag: tuple[int, int] | None
    """The outer tag, which the kernel keeps beside the frame."""
    head: bytes
    size: int
    crc_of_rest: int

    def __str__(self):
        tag = "tag {:04x}:{:04x}".format(*self.tag) if self.tag else "no tag"
        content = f"{self.head.hex()}, rest {self.crc_of_rest:08x}"
        return f"{self.size} bytes of type {self.packet_type} on {self.device}, {tag}, {content}"


class Outcome(NamedTuple):
    refused: list[str]
    """The names of the commands that failed."""
    sightings: dict[int, list[Sighting]]
    held: dict[int, int]
    """How many datagrams of each size the socket held."""


def prepare(guest):
    """Leaves the VM fit for nothing else: without IPv6 and ARP, neither end speaks unasked."""
    guest.run(f"modprobe {REFERENCE}; sysctl net.ipv6.conf.default.disable_ipv6=1")
    guest.peer.run(
        """
        sysctl net.ipv6.conf.eth1.disable_ipv6=1
        ip link set eth1 mtu 20000 promisc on arp off
        ip address flush eth1
        ethtool -K eth1 gro off
        """
    )


def run(guest, case, driver):
    refused = guest.run(_set_up(case, driver, guest.pci_address)).stdout.split()
    job = start_program(guest, "parity_traffic", stdin=marshal.dumps(_plan(case)))
    # By the guest's clock, which races while it waits. The VM has a time limit of its own.
    result = job.wait(3600, check=False)
    if result.status:
        raise RigError(f"{case}\n  with {driver}: {result.stderr}")
    records, held = marshal.loads(result.raw_stdout)
    sightings = defaultdict(list)
    for sighting in map(Sighting._make, records):
        sightings[int.from_bytes(sighting.head[8:12])].append(sighting)
    return Outcome(refused, sightings, dict(zip(case.burst_sizes, held, strict=True)))


def _set_up(case, driver, card):
    steps = (f"{command} >&2 || echo {name}" for name, command in case.commands.items())
    loaded = "[[ -e /sys/module/8021q ]]"
    return "\n".join(
        [
            f"echo {card} >/sys/bus/pci/devices/{card}/driver/unbind",
            f"! {loaded} || rmmod 8021q"
            if case.settings.vlans == "none"
            else f"{loaded} || modprobe 8021q",
            f"echo {card} >/sys/bus/pci/drivers/{driver}/bind",
            *steps,
        ]
    )


def _plan(case):
    return {
        "card": bytes.fromhex(addresses.CARD.replace(":", "")),
        # Generic XDP_TX drops frames once e1000 stops its queue, at half of the smallest ring.
        "window": min(case.settings.ring, 256) // (4 if case.settings.bounces else 2),
        "filling": probes.FILLING,
        "probes": [
            (each.device, each.header, each.size, each.number % 251) for each in case.probes
        ],
        "port": bursts.PORT,
        "bursts": [
            (bursts.payload(size), bursts.fragments(size, case.settings.mtu))
            for size in case.burst_sizes
        ],
    }
