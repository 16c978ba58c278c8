"""Keeps the last VM for the next test, since booting is most of what a test costs."""

import time

from rig.guest import Config, Guest
from vm.support.interface import bring_up
from vm.support.traffic import forget_checksum_errors


class Pool:
    """Holds at most one VM, so that there are never more VMs than workers."""

    def __init__(self):
        self._guest = None
        self._group = None
        self._file = None
        self._retire_at = 0.0

    def take(self, config: Config, group: str, file: str) -> Guest:
        if group != self._group:
            self.discard()
        if self._guest is None:
            self._guest = Guest(config)
            self._group = group
            self._retire_at = time.monotonic() + config.timeout / 2
        elif file != self._file:
            self._start_afresh()
        self._file = file
        return self._guest

    @property
    def is_worn(self):
        """The next test would get less than half of the VM's time limit."""
        return time.monotonic() > self._retire_at

    def discard(self):
        guest, self._guest = self._guest, None
        if guest:
            guest.close()

    def _start_afresh(self):
        """Another file's tests expect what a boot leaves, with the probe in the log."""
        guest, driver = self._guest, self._guest.config.driver
        guest.run(f"dmesg --clear; rmmod {driver}; modprobe {driver}")
        guest.peer.run(
            f"""
            echo 0 >/proc/sys/net/ipv6/conf/eth1/disable_ipv6
            ip -batch - <<<'address replace {guest.peer.ipv6}/64 dev eth1 nodad
                neighbour flush dev eth1 nud all'
            """
        )
        bring_up(guest)
        for end in (guest, guest.peer):
            forget_checksum_errors(end)
