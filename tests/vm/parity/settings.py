"""The settings of a case, and the commands that make them."""

import random
from pathlib import Path
from typing import NamedTuple

from rig import bpf
from vm.parity import addresses

MAX_MTU = 16110
KNOWN_VID, SERVICE_VID, INNER_VID, UNKNOWN_VID = 5, 100, 4094, 77
# Each device's parent, protocol and ID.
DOT1Q_DEVICES = {"q": ("eth0", "802.1Q", KNOWN_VID), "q.q": ("q", "802.1Q", INNER_VID)}
DOT1AD_DEVICES = {"ad": ("eth0", "802.1ad", SERVICE_VID), "ad.q": ("ad", "802.1Q", INNER_VID)}
VLAN_DEVICES = {
    "none": {},
    # Loading 8021q registers ID 0, which is enough to turn a card's filter on.
    "module": {},
    "802.1Q": DOT1Q_DEVICES,
    "802.1ad": DOT1AD_DEVICES,
    "both": DOT1Q_DEVICES | DOT1AD_DEVICES,
}
ANY = None

# Values are dealt like cards, so that a few cases already have each of them.
DECKS = {
    "mtu": (68, 576, 1500, 1500, 1500, 1501, 2030, 2031, 9000, MAX_MTU, ANY, ANY),
    "vlans": ("none", "none", "module", "802.1Q", "802.1Q", "802.1ad", "both"),
    "xdp": ("off", "off", "off", "pass", "pass_frags", "bounce", "bounce_frags"),
    "promiscuous": (False, False, False, True),
    "all_multicast": (False, False, False, True),
    "rx_all": (False, False, False, True),
    "rxvlan": (True, True, True, False),
    "unicast": (0, 0, 3, 13, 14, 15, 20),
    "groups": (0, 3, 13, 14, 15, 40),
    "ring": (48, 80, 256, 256, 1024, 4096),
}


class Settings(NamedTuple):
    mtu: int
    vlans: str
    xdp: str
    promiscuous: bool
    all_multicast: bool
    rx_all: bool
    rxvlan: bool
    unicast: int
    groups: int
    ring: int

    @property
    def vlan_devices(self):
        return VLAN_DEVICES[self.vlans]

    @property
    def bounces(self):
        return self.xdp.startswith("bounce")

    @property
    def single_buffer_xdp(self):
        return self.xdp in ("pass", "bounce")


def deal(seed, number):
    values = {}
    for name, deck in DECKS.items():
        turn, place = divmod(number, len(deck))
        values[name] = random.Random(f"{seed} {name} {turn}").sample(deck, len(deck))[place]
    if values["mtu"] is ANY:
        dice = random.Random(f"{seed} any {number}")
        # The longest frame then just fills some buffers, or just fails to.
        edge = (
            dice.choice((1522, 2048, 4096, 8192)) - dice.choice((14, 18, 22)) + dice.randint(0, 1)
        )
        values["mtu"] = dice.choice((edge, dice.randint(68, 1500), dice.randint(1500, MAX_MTU)))
    return Settings(**values)


def commands(settings, dice):
    """By name, for a new eth0. The order is random, as a driver may depend on it."""
    vlans = (
        f"link add name {name} up link {parent} type vlan protocol {protocol} id {vid}"
        for name, (parent, protocol, vid) in settings.vlan_devices.items()
    )
    unicast = (f"fdb add {address} dev eth0 self" for address in addresses.secondary(settings))
    groups = (f"maddress add {address} dev eth0" for address in addresses.joined(settings))
    steps = {
        "up": _batch("ip", ["link set eth0 up", f"address add {addresses.CARD_IP}/24 dev eth0"]),
        "mtu": settings.mtu != 1500 and f"ip link set eth0 mtu {settings.mtu}",
        "promiscuous": settings.promiscuous and "ip link set eth0 promisc on",
        "all_multicast": settings.all_multicast and "ip link set eth0 allmulticast on",
        "rx_all": settings.rx_all and "ethtool -K eth0 rx-all on",
        "rxvlan": not settings.rxvlan and "ethtool -K eth0 rxvlan off",
        "unicast": _batch("bridge", unicast),
        "groups": _batch("ip", groups),
        "ring": f"ethtool -G eth0 rx {settings.ring} tx {settings.ring}",
        "vlans": _batch("ip", vlans),
        "xdp": settings.xdp != "off" and _attach(settings.xdp),
    }
    order = dice.sample(list(steps), len(steps))
    # A VLAN device needs its parent up, and takes its MTU. The MTU decides on a program.
    for early, late in (("up", "vlans"), ("mtu", "vlans"), ("mtu", "xdp")):
        if order.index(early) > order.index(late):
            order.remove(early)
            order.insert(order.index(late), early)
    return {name: steps[name] for name in order if steps[name]}


def _batch(tool, lines):
    text = "\n".join(lines)
    return text and f"{tool} -batch - <<<'{text}'"


def _attach(program):
    """As a user would: the kernel takes native XDP where there is any, and else generic."""
    source = Path(__file__).parent.parent / "support/in_guest/parity.bpf.c"
    return f"ip link set eth0 xdp object {bpf.build(source)} program {program}"
