"""Attaching, replacing and detaching XDP programs, and what is refused."""

import pytest

from rig import bpf
from vm.parity.deliberate import SINGLE_BUFFER_FRAME, SINGLE_BUFFER_MTU
from vm.support import registers, traffic, xdp
from vm.support.capture import send
from vm.support.interface import set_mtu
from vm.support.xdp import ABORTED, DROP, PASS, REDIRECT, TX, swapped

# A second CPU receives while the first changes the program.
pytestmark = [pytest.mark.slow, pytest.mark.vm(cpus=2)]


def unanswered_pings(end):
    counters = end.run("nstat -asz IcmpOutEchos IcmpInEchoReps").stdout.splitlines()[1:]
    values = {line.split()[0]: int(line.split()[1]) for line in counters}
    return values["IcmpOutEchos"] - values["IcmpInEchoReps"]


def test_programs_come_and_go_under_traffic_without_loss_or_link_flap(guest):
    carrier_changes = "/sys/class/net/eth0/carrier_changes"
    before = (guest.read(carrier_changes), unanswered_pings(guest.peer))
    ping = guest.peer.start(f"exec ping -nq -i 0.005 -s 1000 {guest.ipv4}")
    traffic.wait_for_traffic(guest, 10)
    with xdp.counting(guest) as rises, guest.trace() as accesses:
        for _ in range(5):
            for name in ("single_buffer", "multi_buffer"):
                guest.run(xdp.attach_command(name))
                traffic.wait_for_traffic(guest, 5)
            guest.run("ip link set eth0 xdpdrv off")
            traffic.wait_for_traffic(guest, 5)
    sent = traffic.parse_ping(ping.stop()).sent
    xdp.settle(guest)

    assert (guest.read(carrier_changes), unanswered_pings(guest.peer)) == before
    assert 50 <= rises["rx_xdp_pass"] < sent
    assert registers.writes(accesses, registers.TDT)
    assert not registers.restarted(accesses)


def test_a_new_program_takes_over_and_a_detached_one_is_gone(guest):
    order = xdp.Orders(guest)
    frame = order(TX)
    xdp.attach(guest)
    with xdp.arrivals(guest, guest) as passed, xdp.arrivals(guest, guest.peer) as returned:
        send(guest.peer, [frame])
        xdp.settle(guest)
        dropper = bpf.build(bpf.DROP_AND_BOUNCE)
        guest.run(f"ip -force link set eth0 xdpdrv object {dropper} program drop")
        assert traffic.ping(guest.peer, guest.ipv4, wait=0.5).received == 0
        guest.run("ip link set eth0 xdpdrv off")
        send(guest.peer, [frame])
    assert (passed, returned) == ([frame], [swapped(frame)])


def test_a_program_stays_over_down_and_up(guest):
    guest.run("sysctl net.ipv6.conf.eth0.keep_addr_on_down=1; ip link set eth0 down")
    xdp.attach(guest)
    guest.run("ip link set eth0 up; ip link set eth0 down; ip link set eth0 up")
    guest.wait_for_peer()
    frame = xdp.Orders(guest)(TX)
    assert xdp.exchange(guest, [frame]) == ([], [swapped(frame)])


def test_a_single_buffer_program_is_refused_at_a_large_mtu(guest):
    mtu = SINGLE_BUFFER_MTU + 1
    xdp.attach(guest, mtu)
    attached = xdp.program_id(guest)
    refusal = guest.run(xdp.attach_command("single_buffer"), check=False)
    assert refusal.status
    for reason in (f"MTU {mtu}", "fragment support", str(SINGLE_BUFFER_MTU)):
        assert reason in refusal.stderr
    assert xdp.program_id(guest) == attached


def test_a_large_mtu_is_refused_under_a_single_buffer_program(guest):
    xdp.attach(guest)
    set_mtu(guest, SINGLE_BUFFER_MTU)
    mtu = SINGLE_BUFFER_MTU + 1
    assert guest.run(f"ip link set eth0 mtu {mtu}", check=False).status
    for reason in (f"MTU {mtu}", "fragment support", str(SINGLE_BUFFER_MTU)):
        assert reason in guest.log()
    assert xdp.link(guest)["mtu"] == SINGLE_BUFFER_MTU

    # The limit itself works, and a larger frame never gets to the program in pieces.
    guest.run("ip -n peer link set eth1 mtu 9000")
    order = xdp.Orders(guest)
    whole = [order(TX, SINGLE_BUFFER_MTU + xdp.ETHERNET_HEADER), order(TX, SINGLE_BUFFER_FRAME)]
    too_long = [order(TX, size) for size in (SINGLE_BUFFER_FRAME + 1, 5000)]
    before = guest.stats()["rx_over_mtu"]
    assert xdp.exchange(guest, too_long + whole) == ([], [swapped(frame) for frame in whole])
    assert guest.stats()["rx_over_mtu"] == before + len(too_long)


@pytest.mark.own_vm
def test_rmmod_under_traffic_frees_the_program_and_every_page(guest):
    guest.run("ip link set eth0 mtu 9000; ip -n peer link set eth1 mtu 9000")
    guest.run(xdp.attach_command("multi_buffer"))
    attached, index, order = xdp.program_id(guest), xdp.link(guest)["ifindex"], xdp.Orders(guest)
    mixture = [
        order(verdict, size, back=True, target=target)
        for size in (60, 1514, 9014)
        for verdict, target in (
            *((verdict, 0) for verdict in (PASS, DROP, ABORTED, TX)),
            *((REDIRECT, target) for target in (index, 9999)),
        )
    ]
    send(guest.peer, mixture, repeat=10)
    pools = xdp.netdev_query("--dump page-pool-get")
    ours = xdp.page_pool(guest)
    assert ours["inflight"]

    guest.peer.start(xdp.flood_command(order(TX, 1000), "eth1"))
    traffic.wait_for_traffic(guest)
    guest.run("rmmod e1000_rs")
    guest.wait_until(f"! bpftool prog show id {attached} 2>&1")
    # A pool is listed until its last page is back.
    guest.wait_until(f"{pools} | jq -e 'all(.id != {ours['id']})'", timeout=120)
