"""What receive buffers cost a socket and the machine. The parity suite has more sizes."""

import pytest

from vm.support import dma_events, xdp
from vm.support.capture import start_program
from vm.support.interface import bring_up

pytestmark = pytest.mark.vm(icount=True, peer="same")

# By the size of the datagrams.
HELD_WITH_E1000 = {10: 221, 100: 221, 500: 97, 1400: 97, 8192: 18, 60000: 2}
FILL_A_SOCKET = """
    import os, select, socket, sys, time
    reader = socket.socket(type=socket.SOCK_DGRAM)
    reader.bind((sys.argv[1], 0))
    os.setns(os.open("/run/netns/peer", os.O_RDONLY))
    sender = socket.socket(type=socket.SOCK_DGRAM)
    for size, count in (map(int, word.split(",")) for word in sys.argv[2:]):
        for _ in range(count):
            sender.sendto(bytes(size), reader.getsockname())
            time.sleep(0.002)
        held = 0
        while select.select([reader], [], [], 0.1)[0]:
            held += len(reader.recv(65536)) == size
        print(held)
"""


def test_a_default_socket_holds_nearly_as_many_datagrams_as_with_e1000(guest):
    bursts = (f"{size},{count}" for size, count in HELD_WITH_E1000.items())
    counts = map(int, guest.python(FILL_A_SOCKET, guest.ipv4, *bursts).stdout.split())
    held = dict(zip(HELD_WITH_E1000, counts, strict=True))
    assert {size: n for size, n in held.items() if n < 0.9 * HELD_WITH_E1000[size]} == {}


def test_tcp_into_a_fixed_buffer_never_overflows_it(guest):
    sizes = (
        f"{kib << 10},{write}" for kib in (16, 32, 64, 128, 200) for write in (1024, 8192, 65536)
    )
    # Retransmissions prove nothing: a late reader draws loss probes with any driver.
    troubles = "nstat -asz TcpExtPruneCalled TcpExtTCPRcvQDrop TcpExtTCPTimeouts"
    before = [end.run(troubles).stdout for end in (guest, guest.peer)]
    start_program(guest, "fixed_buffers", guest.ipv4, *sizes).wait()
    assert [end.run(troubles).stdout for end in (guest, guest.peer)] == before


def test_an_idle_interface_holds_its_rings_and_half_a_page_for_each_buffer(guest):
    guest.run("ip link set eth0 down")
    dma_events.watch(guest)
    bring_up(guest)
    rings, copy_buffers, spares = 2 * 4096 * 16, 8192, 64
    assert rings <= sum(dma_events.sizes(guest, "dma_alloc")) <= rings + copy_buffers
    assert 256 // 2 <= xdp.page_pool(guest)["inflight"] <= 256 // 2 + spares
