"""The statistics are 64 bits wide."""

import pytest

from vm.support.faults import broken_register
from vm.support.interface import bring_up, counted, set_mtu
from vm.support.registers import GORCH
from vm.support.traffic import pktgen

pytestmark = [pytest.mark.slow, pytest.mark.vm(faults=True)]

TX_BYTES = "/sys/class/net/eth0/statistics/tx_bytes"


def test_the_high_half_of_the_cards_receive_counter_is_used(guest):
    before = guest.stats()
    with broken_register(guest, GORCH, ones=1):
        assert counted(guest, before)["rx_bytes"] >= 1 << 32


def test_more_than_4_gib_are_counted_and_survive_down_and_up(guest):
    size, count = 16_000, 270_016
    set_mtu(guest, size)
    before, card = int(guest.read(TX_BYTES)), guest.stats()
    # The peer would only slow this down.
    guest.qmp("set_link", name="peer", up=False)
    pktgen(guest, guest.peer, count, f"pkt_size {size}", "clone_skb 1000000", "burst 64")
    guest.qmp("set_link", name="peer", up=True)
    guest.run("ip link set eth0 down")
    bring_up(guest)
    assert int(guest.read(TX_BYTES)) - before >= size * count > 1 << 32
    assert size * count <= counted(guest, card)["tx_bytes"] < (size + 10) * count
