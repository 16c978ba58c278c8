"""The stack and XDP on the one transmit ring.

QEMU empties the ring at each write of its tail, so to fill the ring those writes are lost for a
moment. By a clock that counts instructions, that moment is too short for any watchdog. That clock
leaps whenever an idle guest waits for the host, so a loop keeps the CPU busy meanwhile.
"""

import signal
from collections import Counter

import pytest

from vm.support import dma_events, faults, registers, traffic, xdp
from vm.support.interface import silence
from vm.support.settings import BQL, change, ethtool, set_rings
from vm.support.xdp import PASS, TX, flood_command, swapped

pytestmark = pytest.mark.slow

LOSE_WRITES = f"{faults.KNOBS}/register_lose_writes"
MORE_THAN_THE_RING = 4500

stallable = pytest.mark.vm(faults=True, icount=True)


def check_ring_is_at_rest(guest):
    guest.wait_until(f"(( $(<{BQL}/inflight) == 0 ))")
    assert guest.stats()["tx_timeout_count"] == 0
    assert guest.read("/sys/class/net/eth0/queues/tx-0/tx_timeout") == "0"


def bounce_command(frame, count):
    """Returns once the driver has judged the frames."""
    judged = "$(ethtool -S eth0 | awk '/rx_xdp_tx/ { sum += $2 } END { print sum }')"
    return f"""
        due=$(({judged} + {count}))
        ip netns exec peer {flood_command(frame, "eth1", count)}
        until (({judged} >= due)); do sleep 0.01; done
    """


def run_with_stalled_ring(guest, script):
    """Gives the script's output, and how often each test frame reached the peer in the end."""
    doorbell = xdp.Orders(guest)(TX, 99)
    # Or a late report of its multicast groups could take a place in the ring.
    ipv6_off = "sysctl net.ipv6.conf.eth0.disable_ipv6={}".format
    change(guest, ipv6_off(1), f"{ipv6_off(0)}; ip address replace {guest.ipv6}/64 dev eth0 nodad")
    # Once beforehand, so that no program is read from the disk during the stall.
    guest.run(bounce_command(doorbell, 1))
    tail = {"register_start": registers.TDT, "register_end": registers.TDT + 4}
    with faults.inject(guest, **tail), xdp.arrivals(guest, guest.peer) as arrived:
        output = guest.run(
            f"""
            while :; do :; done &
            chrt --idle --pid 0 $!
            echo 1 >{LOSE_WRITES}
            {script}
            echo 0 >{LOSE_WRITES}
            {bounce_command(doorbell, 1)}
            kill $!
            ping -nq -c 1 {guest.peer.ipv4} >/dev/null
            """
        ).stdout
    return output, Counter(arrived)


@stallable
def test_xdp_cannot_take_the_whole_ring_and_is_not_charged_to_bql(guest):
    xdp.attach(guest)
    order = xdp.Orders(guest)
    bounced, ours = order(TX, 100), swapped(order(PASS, 200))
    with xdp.counting(guest) as rises, xdp.exceptions(guest) as exceptions:
        in_flight, arrived = run_with_stalled_ring(
            guest,
            f"""
            {bounce_command(bounced, MORE_THAN_THE_RING)}
            {flood_command(ours, "eth0", 1)}
            echo $(<{BQL}/inflight)
            """,
        )
    # The stack's frame got into the ring. A stray one may be there too, but nothing of XDP's.
    assert len(ours) <= int(in_flight) < 1000
    assert arrived[ours] == 1
    assert 0 < arrived[swapped(bounced)] < MORE_THAN_THE_RING
    assert 0 <= rises["rx_xdp_tx"] - arrived[swapped(bounced)] <= 2
    assert rises["rx_xdp_tx_errors"] >= MORE_THAN_THE_RING - arrived[swapped(bounced)]
    assert exceptions == ["TX"] * rises["rx_xdp_tx_errors"]
    check_ring_is_at_rest(guest)


def let_only_the_ring_limit_the_stack(guest):
    silence(guest)
    change(guest, f"echo max >{BQL}/limit_min", f"echo 0 >{BQL}/limit_min")
    qdisc = "tc qdisc {} dev eth0 root pfifo limit 10000".format
    change(guest, qdisc("replace"), qdisc("delete"))
    buffer = "sysctl net.core.wmem_default={}".format
    change(guest, buffer(1 << 24), buffer(guest.read("/proc/sys/net/core/wmem_default")))
    # BQL heeds its new minimum only when a frame completes.
    guest.wait_for_peer()
    guest.wait_until(f"(( $(<{BQL}/limit) == $(<{BQL}/limit_min) ))")


@stallable
@pytest.mark.parametrize("size", [48, 1024, 4096])
def test_the_stack_gets_what_ethtool_reports_and_cannot_take_the_whole_ring(guest, size):
    xdp.attach(guest)
    let_only_the_ring_limit_the_stack(guest)
    set_rings(guest, f"tx {size}")
    reported = ethtool(guest, "-g")["tx"]
    assert min(size, 3700) <= reported <= size
    order = xdp.Orders(guest)
    bounced, ours = order(TX, 100), swapped(order(PASS, 60))
    in_flight, arrived = run_with_stalled_ring(
        guest,
        f"""
        {flood_command(ours, "eth0", MORE_THAN_THE_RING)}
        sleep 0.05; echo $(<{BQL}/inflight)
        {bounce_command(bounced, 100)}
        """,
    )
    assert int(in_flight) == reported * len(ours)
    assert (arrived[swapped(bounced)], arrived[ours]) == (100, MORE_THAN_THE_RING)
    check_ring_is_at_rest(guest)


@stallable
def test_the_transmitter_grows_and_shrinks_under_traffic_without_loss(guest):
    xdp.attach(guest)
    let_only_the_ring_limit_the_stack(guest)
    order = xdp.Orders(guest)
    # Too few to count as load.
    trickle = guest.start(f"exec ping -nq -i 0.1 {guest.peer.ipv4}")
    for copied_or_mapped in (200, 1000):
        guest.run("sleep 5")
        dma_events.watch(guest)
        ours = swapped(order(PASS, copied_or_mapped))
        _, arrived = run_with_stalled_ring(guest, flood_command(ours, "eth0", 1500))
        assert arrived[ours] == 1500
        assert dma_events.sizes(guest, "dma_alloc")
        dma_events.wait_until_all_is_freed(guest)
    pings = traffic.parse_ping(trickle.stop())
    # The last may have been on its way.
    assert pings.received >= pings.sent - 1 >= 100
    check_ring_is_at_rest(guest)


@pytest.mark.vm(cpus=2)
def test_tcp_and_a_bounced_flood_both_get_through(guest):
    xdp.attach(guest)
    frame = xdp.Orders(guest)(TX, 600)
    flood = guest.peer.start(f"exec {flood_command(frame, 'eth1')}")
    traffic.wait_for_traffic(guest)
    with xdp.counting(guest) as rises:
        traffic.transfer(guest, traffic.tcp("out", 2_000_000), traffic.tcp("in", 500_000))
    traffic.wait_for_traffic(guest)
    flood.stop(signal.SIGKILL)
    assert rises["rx_xdp_tx"] > 1000
    assert traffic.checksum_errors(guest.peer) == 0
    check_ring_is_at_rest(guest)
