"""eth0 under a bridge, macvlan, tcpdump and netconsole, and with other ways to run NAPI."""

import json
import re

from vm.support.capture import mac_address, send
from vm.support.card import queued_frames
from vm.support.frames import BROADCAST, DOT1Q, ethernet, pattern
from vm.support.interface import bring_up, counted, set_mtu
from vm.support.settings import SYSFS, change, pull_and_replug, set_rings, wait_for_carrier
from vm.support.survival import stop_bus_mastering, wait_for_message
from vm.support.traffic import load, ping, tcp, transfer, udp, wait_for_traffic
from vm.support.xdp import link, netdev_query

INNER = "198.51.100.3"


def add_namespace(guest, interface):
    """Moves the interface to a namespace of its own, where it has the address INNER."""
    guest.run(
        f"""
        ip netns add inner
        ip link set {interface} netns inner up
        ip -n inner address add {INNER}/24 dev {interface}
        """
    )
    guest.defer(f"ip -n inner link delete {interface}; ip netns delete inner")
    guest.peer.run("ip neighbour flush all")


def check_stream_from_namespace(guest):
    guest.peer.wait_until(f"ping -c 1 -W 0.3 {INNER}")
    guest.run("head -c 500000 /dev/urandom >/tmp/data")
    echo = guest.peer.start("socat -t 30 TCP-LISTEN:7000,reuseaddr EXEC:cat")
    guest.peer.wait_for_listener(7000)
    client = f"ip netns exec inner socat -t 30 - TCP:{guest.peer.ipv4}:7000"
    guest.run(f"{client} </tmp/data | cmp - /tmp/data")
    echo.wait()


def add_bridge(guest):
    change(guest, "ip link add br0 up type bridge; ip link set eth0 master br0", "ip link del br0")


def start_netconsole(guest):
    """Returns the job that receives the log at the peer."""
    receiver = guest.peer.start("socat -u UDP-RECV:6666,rcvbuf=4000000 -")
    guest.peer.wait_for_listener(6666)
    target = f"@{guest.ipv4}/eth0,6666@{guest.peer.ipv4}/{mac_address(guest.peer)}"
    change(guest, f"modprobe netconsole netconsole={target}", "rmmod netconsole")
    return receiver


def test_a_bridge_forwards_both_ways(guest):
    add_bridge(guest)
    guest.run("ip link add port up master br0 type veth peer name far")
    add_namespace(guest, "far")
    check_stream_from_namespace(guest)


def test_tcpdump_on_a_bridge_port_sees_the_tag_of_a_foreign_vlan(guest):
    add_bridge(guest)
    tcpdump = guest.start("tcpdump -Z root --immediate-mode -l -n -e -i eth0 -c 1 vlan 20")
    tcpdump.wait_for_output("listening on")
    frame = ethernet(BROADCAST, "02:00:00:00:00:99", pattern(1500), tags=[(DOT1Q, 0x6014)])
    send(guest.peer, [frame])
    assert "length 1518: vlan 20, p 3," in tcpdump.wait().stdout


def test_macvlan_works_without_promiscuous_mode(guest):
    guest.run("ip link add link eth0 name child type macvlan")
    add_namespace(guest, "child")
    check_stream_from_namespace(guest)
    assert "promiscuity 0" in guest.run("ip -d link show eth0").stdout


def test_netconsole_delivers_more_lines_than_the_ring_holds(guest):
    set_rings(guest, "tx 48")
    receiver = start_netconsole(guest)
    guest.run('for n in {1..300}; do echo "<4>line $n." >/dev/kmsg; done')
    receiver.wait_for_output("line 300.")
    numbers = re.findall(r"line (\d+)\.", receiver.stop().stdout)
    assert numbers == [str(n) for n in range(1, 301)]


def test_netconsole_puts_nothing_into_the_ring_without_a_link(guest):
    receiver = start_netconsole(guest)
    guest.set_link(False)
    wait_for_carrier(guest, False)
    before = guest.stats()
    with queued_frames(guest) as ring:
        guest.run('for n in {1..5}; do echo "<4>unheard" >/dev/kmsg; done')
        guest.wait_until(
            "ethtool -S eth0 | awk '/ tx_(dropped|queued):/ {n += $2} "
            f"END {{exit n < {before['tx_dropped'] + before['tx_queued'] + 5}}}'"
        )
    assert ring == []
    guest.set_link(True)
    guest.wait_for_peer()
    guest.run("echo '<4>the last line' >/dev/kmsg")
    receiver.wait_for_output("the last line")


def test_the_mtu_changes_under_netconsole_and_load(guest):
    set_mtu(guest, 9000)
    receiver = start_netconsole(guest)
    with load(guest):
        chatter = guest.start("while :; do echo '<4>chatter' >/dev/kmsg; sleep 0.05; done")
        for mtu in (1500, 9000) * 2:
            guest.run(f"ip link set eth0 mtu {mtu}; ip -n peer link set eth1 mtu {mtu}")
            wait_for_traffic(guest)
        chatter.stop()
    guest.run("echo '<4>the last line' >/dev/kmsg")
    receiver.wait_for_output("the last line")
    assert ping(guest, guest.peer.ipv4, 1, size=8972, wait=10, options="-M do") == (1, 1)


def test_threaded_napi_does_the_work_and_outlasts_down_and_up(guest):
    def wakeups():
        status = guest.run("cat /proc/$(pgrep ^napi/eth0)/status").stdout
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[1])

    change(guest, f"echo 1 >{SYSFS}/threaded", f"echo 0 >{SYSFS}/threaded")
    for _ in ("as switched on", "after down and up"):
        guest.wait_for_peer()
        before = wakeups()
        transfer(guest, tcp("out"), tcp("in"), udp("in", count=50))
        assert wakeups() >= before + 10
        guest.run("ip link set eth0 down; ip link set eth0 up")


def test_threaded_napi_can_be_switched_while_the_card_is_stopped(guest):
    switch = f"echo {{}} >{SYSFS}/threaded".format
    guest.defer(switch(0))
    for first, then in ((1, 0), (0, 1)):
        guest.run(f"{switch(first)}; ip link set eth0 down; {switch(then)}", timeout=20)
        bring_up(guest)
        assert guest.read(f"{SYSFS}/threaded") == str(then)
        assert len(guest.run("pgrep ^napi/eth0", check=False).stdout.split()) == then

    switching = guest.start(f"while :; do {switch(0)}; sleep 0.01; {switch(1)}; done")
    guest.run("ethtool -t eth0 offline; ip link set eth0 mtu 9000; ip link set eth0 mtu 1500")
    guest.wait_for_peer()
    stop_bus_mastering(guest)
    guest.run(f"echo >/dev/udp/{guest.peer.ipv4}/9")
    wait_for_message(guest, "the transmitter hangs")
    guest.wait_for_peer()
    transfer(guest)
    assert switching.poll() is None


def test_the_link_still_interrupts_under_threaded_busy_polling(guest):
    instances = json.loads(guest.run(netdev_query("--dump napi-get")).stdout)
    index = link(guest)["ifindex"]
    [napi] = (instance["id"] for instance in instances if instance["ifindex"] == index)
    request = json.dumps({"id": napi, "threaded": "busy-poll"})
    change(guest, netdev_query(f"--do napi-set --json '{request}'"), f"echo 0 >{SYSFS}/threaded")
    transfer(guest, udp("in"))
    before = guest.stats()
    pull_and_replug(guest)
    assert counted(guest, before)["irq_link"] == 2


def test_busy_polling_takes_frames_ahead_of_the_interrupt(guest):
    def polled():
        return int(guest.run("nstat -asz TcpExtBusyPollRxPackets").stdout.split()[-2])

    change(guest, "ethtool -C eth0 rx-usecs 10000", "ethtool -C eth0 adaptive-rx on")
    busy = "sysctl net.core.busy_poll={0} net.core.busy_read={0}".format
    change(guest, busy(100_000), busy(0))
    before = polled()
    transfer(guest, udp("in", count=200), tcp("in"), tcp("out"))
    assert polled() > before
