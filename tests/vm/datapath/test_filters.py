"""Which frames the card lets in: VLAN and address filters. No capture here is promiscuous."""

import pytest

from vm.support import registers as reg
from vm.support.capture import capture, mac_address, send
from vm.support.card import read_registers
from vm.support.frames import BROADCAST, DOT1Q, EXPERIMENTAL, ethernet, pattern
from vm.support.interface import switch_off
from vm.support.settings import add_vlan, carrier_changes, change
from vm.support.traffic import ping

SENDER = "02:00:00:00:00:99"
EXACT_ENTRIES = 14


def tagged(tci, size=100):
    return ethernet(BROADCAST, SENDER, pattern(size), tags=[(DOT1Q, tci)])


def let_in(guest, frames):
    """Sends them from the peer, once a change of the filters has settled."""
    guest.wait_for_peer()
    with capture(guest, ethertype=EXPERIMENTAL) as seen:
        send(guest.peer, frames)
        # The reply queues up behind the frames.
        guest.wait_for_peer()
    return seen


def tags_let_in(guest, tags):
    return [frame.vlan for frame in let_in(guest, map(tagged, tags))]


def addresses_let_in(guest, addresses):
    frames = [ethernet(address, SENDER, pattern(100)) for address in addresses]
    return [frame.data[:6].hex(":") for frame in let_in(guest, frames)]


def batch(commands, program="ip"):
    return "{} -batch - <<END\n{}\nEND".format(program, "\n".join(commands))


def address_list(verb, addresses):
    """The command that adds or deletes unicast or multicast addresses of eth0."""
    return batch((f"fdb {verb} {address} dev eth0 self" for address in addresses), "bridge")


def test_once_there_is_a_vlan_only_joined_ones_and_vlan_0_get_in(guest):
    # Neighbouring bits and words of the table, and its two ends.
    tags = [0, 1, 9, 10, 11, 42, 4093, 4094]
    assert tags_let_in(guest, tags) == tags
    guest.run("ip link add link eth0 name v0 up type vlan id 0")
    assert tags_let_in(guest, tags) == tags
    guest.run(batch(f"link add link eth0 name v{n} up type vlan id {n}" for n in (10, 4094)))
    assert tags_let_in(guest, tags) == [0, 10, 4094]
    guest.run(batch(f"link delete v{n}" for n in (0, 10)))
    assert tags_let_in(guest, tags) == [0, 4094]
    guest.run("ip link delete v4094")
    assert tags_let_in(guest, tags) == tags


def test_without_any_vlan_a_joined_group_is_heard_on_a_trunk(guest):
    lldp, other = "01:80:c2:00:00:0e", "01:80:c2:00:00:03"
    change(guest, address_list("add", [lldp]), address_list("delete", [lldp]))
    sent = [ethernet(group, SENDER, pattern(100), tags=[(DOT1Q, 1)]) for group in (lldp, other)]
    assert [(frame.data[:6].hex(":"), frame.vlan) for frame in let_in(guest, sent)] == [(lldp, 1)]


def test_the_vlan_filter_can_be_switched_off(guest):
    switch_off(guest, "rx-vlan-filter")
    assert tags_let_in(guest, [10, 4094]) == [10, 4094]
    add_vlan(guest)
    guest.run("ethtool -K eth0 rx-vlan-filter on")
    assert tags_let_in(guest, [10, 4094]) == [10]


@pytest.mark.parametrize("stripping", ["on", "off"])
def test_a_received_tag_keeps_its_priority_and_drop_bits(guest, stripping):
    add_vlan(guest)
    change(guest, f"ethtool -K eth0 rxvlan {stripping}", "ethtool -K eth0 rxvlan on")
    tags = [0x000A, 0xB00A, 0x500A, 0xE000]
    seen = let_in(guest, [tagged(tci, 1500) for tci in tags])
    assert [frame.vlan for frame in seen] == tags
    assert {frame.data for frame in seen} == {ethernet(BROADCAST, SENDER, pattern(1500))}


@pytest.mark.parametrize("insertion", ["on", "off"])
def test_a_sent_frame_has_one_tag_with_its_priority(guest, insertion):
    add_vlan(guest)
    change(guest, f"ethtool -K eth0 txvlan {insertion}", "ethtool -K eth0 txvlan on")
    # `send` gives its frames priority 1.
    guest.run("ip link set vlan10 type vlan egress-qos-map 1:5")
    frames = [ethernet(BROADCAST, SENDER, pattern(size)) for size in (46, 1500)]
    with capture(guest.peer, ethertype=EXPERIMENTAL) as seen:
        send(guest, frames, "vlan10")
        guest.wait_for_peer()
    assert [(frame.vlan, frame.data) for frame in seen] == [(0xA00A, frame) for frame in frames]


def test_vlan_traffic_outlasts_promiscuous_mode_and_the_stripping_switch(guest):
    far = add_vlan(guest)
    with capture(guest.peer) as seen:
        for command in (
            "ip link set eth0 promisc on",
            "ethtool -K eth0 rxvlan off",
            "ip link set eth0 promisc off",
            "ethtool -K eth0 rxvlan on",
        ):
            guest.run(command)
            guest.wait_for_peer()
            assert ping(guest, far, 1, size=1472, wait=10) == (1, 1), command
    requests = [frame for frame in seen if frame.packet and frame.packet.destination == far]
    # A second tag would still be in the data.
    assert [(frame.vlan, len(frame.data)) for frame in requests] == [(10, 1514)] * 4


def test_the_address_changes_while_up(guest):
    old, new = mac_address(guest), "02:00:00:aa:bb:cc"
    move = "ip link set eth0 address {}; ip -n peer neighbour flush all".format
    before = carrier_changes(guest)
    with guest.trace() as accesses:
        change(guest, move(new), move(old))
    assert addresses_let_in(guest, [old, new]) == [new]
    assert not reg.restarted(accesses)
    assert carrier_changes(guest) == before


def test_unicast_addresses_are_exact_until_the_table_overflows(guest):
    *addresses, stranger = (f"02:00:00:00:01:{n:02x}" for n in range(EXACT_ENTRIES + 2))
    *fitting, extra = addresses
    change(guest, address_list("add", fitting), address_list("delete", fitting))
    everyone = [*addresses, stranger]
    assert addresses_let_in(guest, everyone) == fitting
    guest.run(address_list("add", [extra]))
    assert addresses_let_in(guest, everyone) == everyone
    guest.run(address_list("delete", [extra]))
    assert addresses_let_in(guest, everyone) == fitting


def test_groups_beyond_the_exact_entries_are_hashed(guest):
    # The hash is the last 12 bits, as sent. Each group has a value of its own.
    groups = [f"01:00:5e:01:40:{n:02x}" for n in range(0x10, 0x50)]
    joined, others = groups[::2], groups[1::2]
    with guest.trace() as accesses:
        guest.run(address_list("add", joined))
        assert addresses_let_in(guest, groups) == joined
    # Each would cost a second's reception in QEMU.
    assert reg.writes(accesses, reg.RCTL) == []
    assert not read_registers(guest, reg.RCTL)[0] & (reg.RCTL_MPE | reg.RCTL_UPE)

    twins = [group.replace("5e:01", "5e:02") for group in joined]
    hashed = addresses_let_in(guest, twins)
    assert len(joined) - EXACT_ENTRIES <= len(hashed) < len(joined)

    guest.run(address_list("delete", joined[::2]))
    assert addresses_let_in(guest, groups) == joined[1::2]
    guest.run(address_list("delete", joined[1::2]))
    assert addresses_let_in(guest, joined + others + twins) == []


def test_all_multicast_and_promiscuous_mode_leave_the_joined_groups(guest):
    *joined, other = (f"01:00:5e:01:40:{n:02x}" for n in range(0x10, 0x30))
    everyone = [*joined, other, "02:00:00:00:00:77"]
    change(guest, address_list("add", joined), address_list("delete", joined))
    for mode, heard in (
        ("allmulticast on", [*joined, other]),
        ("allmulticast off promisc on", everyone),
        ("promisc off", joined),
    ):
        guest.run(f"ip link set eth0 {mode}")
        assert addresses_let_in(guest, everyone) == heard, mode
