"""The C driver breaks each rule that is waived for it, and for the reason given."""

import pytest

from vm.support.traffic import tcp, transfer

pytestmark = [pytest.mark.slow, pytest.mark.rig_only, pytest.mark.vm(driver="e1000")]


# Each message is one fragment, which lies in its page straight after the last.
SEND = """
    import socket, sys
    with socket.create_connection((sys.argv[1], 7)) as connection:
        for _ in range(16):
            connection.sendall(bytes(int(sys.argv[2])))
            connection.recv(int(sys.argv[2]), socket.MSG_WAITALL)
"""


@pytest.mark.vm(card="1008")
def test_only_fragments_at_odd_offsets_end_badly(guest):
    guest.peer.start("exec socat TCP-LISTEN:7,reuseaddr,fork PIPE")
    guest.peer.wait_for_listener(7)
    guest.python(SEND, guest.peer.ipv4, 1000)
    assert not guest.card.state().breached
    guest.python(SEND, guest.peer.ipv4, 1001)
    assert set(guest.card.state().breached) == {"pcix-end-address"}


@pytest.mark.vm(card="1079")
def test_the_self_test_writes_two_rings_upwards(guest):
    guest.run("ethtool -t eth0 offline")
    assert guest.card.state().breached == {"write-merge": 4}


@pytest.mark.vm(card="100f")
@pytest.mark.own_vm
def test_rx_all_outgrows_the_buffers(guest):
    guest.run("ethtool -G eth0 rx 4096")
    guest.wait_for_peer()
    transfer(guest, tcp("in", 2_000_000))
    assert not guest.card.state().breached
    guest.run("ethtool -K eth0 rx-all on")
    guest.wait_for_peer()
    transfer(guest, tcp("in", 2_000_000))
    assert set(guest.card.state().breached) == {"rx-buffer-size", "dma-64k"}
