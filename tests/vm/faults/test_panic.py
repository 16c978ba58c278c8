"""netconsole's last words, read off the cable by QEMU."""

import re
import struct
import time

import pytest

from rig import paths
from rig.errors import RigError
from rig.guest import Guest
from vm.support import frames, xdp
from vm.support.capture import mac_address
from vm.support.settings import BQL
from vm.support.traffic import wait_for_traffic

pytestmark = pytest.mark.slow

PORT = 6666
LAST_LINE = b"end Kernel panic"
_FILE_HEADER, _RECORD = 24, struct.Struct("=8xI4x")


def messages(pcap):
    offset = _FILE_HEADER
    while offset + _RECORD.size <= len(pcap):
        start = offset + _RECORD.size
        offset = start + _RECORD.unpack_from(pcap, offset)[0]
        packet = frames.parse(pcap[start:offset])
        if packet and packet.protocol == frames.UDP and packet.ports[1] == PORT:
            yield packet.payload


@pytest.mark.driver
def test_the_whole_report_gets_out_while_xdp_is_sending(vm_config, tmp_path):
    dump = tmp_path / "cable.pcap"
    with Guest(vm_config) as guest:
        xdp.attach(guest)
        # The plus numbers the lines. A kernel that reboots sends no report, and the long interval
        # keeps bounced frames in the ring. With BQL's limit at 0, each line waits for the last.
        target = f"+@{guest.ipv4}/eth0,{PORT}@{guest.peer.ipv4}/{mac_address(guest.peer)}"
        guest.run(
            f"""
            modprobe netconsole netconsole={target}
            dmesg -n 8; sysctl kernel.panic=0; ethtool -C eth0 rx-usecs 10000
            echo 0 >{BQL}/limit_max; echo 0 >{BQL}/limit
            """
        )
        order = xdp.Orders(guest)
        for copied_or_mapped in (60, 1000):
            flood = xdp.flood_command(order(xdp.TX, copied_or_mapped), "eth1 -d 2m")
            guest.peer.start(flood)
        wait_for_traffic(guest)
        filter_dump = {"qom-type": "filter-dump", "netdev": "dut-port", "file": str(dump)}
        guest.qmp("object-add", id="cable", **filter_dump)
        guest.start("sleep 0.2; echo c >/proc/sysrq-trigger")

        deadline = time.monotonic() + 30 * paths.slowness()
        while LAST_LINE not in dump.read_bytes() and time.monotonic() < deadline:
            time.sleep(0.1)
        guest.qmp("quit")
        with pytest.raises(RigError, match="sysrq triggered crash"):
            guest.run("true")

    report = list(messages(dump.read_bytes()))
    assert LAST_LINE in b"".join(report) and b"Call Trace" in b"".join(report)
    numbers = [int(re.match(rb"\d+,(\d+),", line)[1]) for line in report]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
