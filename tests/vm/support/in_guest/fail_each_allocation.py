"""fail_each_allocation ADDRESS DRIVER: opens eth0, then binds its card, with the kernel failing
the first allocation, then the second, and so on. Prints how often each of the two failed."""

import fcntl
import itertools
import os
import socket
import struct
import sys
from pathlib import Path

SIOCSIFFLAGS, IFF_UP, IFF_BROADCAST, IFF_MULTICAST = 0x8914, 0x1, 0x2, 0x1000

address, driver = sys.argv[1:]
control = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
countdown = os.open("/proc/thread-self/fail-nth", os.O_RDWR)
bind, unbind = (
    os.open(f"/sys/bus/pci/drivers/{driver}/{name}", os.O_WRONLY) for name in ("bind", "unbind")
)
for kind in ("failslab", "fail_page_alloc"):
    Path(f"/sys/kernel/debug/{kind}/ignore-gfp-wait").write_text("0")
    # Otherwise each failure logs a backtrace.
    Path(f"/sys/kernel/debug/{kind}/verbose").write_text("0")
Path("/sys/kernel/debug/fail_page_alloc/min-order").write_text("0")


def set_up(up):
    flags = IFF_BROADCAST | IFF_MULTICAST | IFF_UP * up
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"eth0", flags))


def failures(attempt, undo):
    """Leaves the last attempt, which met no fault, in place."""
    failed = 0
    for nth in itertools.count(1):
        os.write(countdown, b"%d" % nth)
        try:
            attempt()
            succeeded = True
        except OSError:
            succeeded = False
        left = int(os.pread(countdown, 32, 0))
        os.write(countdown, b"0")
        if left and succeeded:
            return failed
        if left:
            sys.exit(f"attempt {nth} failed without a fault")
        failed += not succeeded
        if succeeded:
            undo()


set_up(False)
print(failures(lambda: set_up(True), lambda: set_up(False)))
os.write(unbind, address.encode())
# Keeps the routing of the interrupt, which is none of the driver's work, out of each probe.
Path(f"/sys/bus/pci/devices/{address}/enable").write_text("1")
print(
    failures(lambda: os.write(bind, address.encode()), lambda: os.write(unbind, address.encode()))
)
