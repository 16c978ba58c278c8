"""fragment_memory: holds every second page of the free memory, so that only single ones are left.

Prints "round 1" when done. Each SIGUSR1 has it take the larger blocks that have come free since,
and print the next number.
"""

import ctypes
import itertools
import mmap
import signal
import socket
import struct
from pathlib import Path

PAGE = mmap.PAGESIZE
MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT = 1, 2, 4
MADV_POPULATE_WRITE, MADV_DONTNEED_LOCKED = 23, 24
SOL_PACKET, PACKET_RX_RING = 263, 5
STEP, LEFT_FREE = 64 * PAGE, 1024


def set_vm(name, value):
    Path("/proc/sys/vm", name).write_text(value)


def free_blocks():
    """How many there are of each order."""
    zones = (line.split()[4:] for line in Path("/proc/buddyinfo").read_text().splitlines())
    return [sum(map(int, counts)) for counts in zip(*zones, strict=True)]


def free_pages(least_order=0):
    return sum(count << order for order, count in enumerate(free_blocks()) if order >= least_order)


def hold_even_pages():
    memory = mmap.mmap(-1, free_pages() * PAGE + STEP, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    filled = 0
    while free_pages() > LEFT_FREE:
        memory.madvise(MADV_POPULATE_WRITE, filled, STEP)
        filled += STEP
    with open("/proc/self/pagemap", "rb") as frames:
        frames.seek(ctypes.addressof(ctypes.c_char.from_buffer(memory)) // PAGE * 8)
        for offset in range(0, filled, PAGE):
            if frames.read(8)[0] & 1:
                memory.madvise(MADV_DONTNEED_LOCKED, offset, PAGE)
    return memory


def take_pairs():
    """A packet socket's ring takes blocks of a given size, and does not let them be moved."""
    set_vm("compact_memory", "1")
    blocks = free_pages(least_order=1) // 2 + 256
    ring = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    ring.setsockopt(SOL_PACKET, PACKET_RX_RING, struct.pack("4I", *[2 * PAGE, blocks] * 2))
    return ring


signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
assert ctypes.CDLL(None).mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0
# A long read would need a large block for its list of pages, and warn.
for limit in Path("/sys/block").glob("vd*/queue/max_sectors_kb"):
    limit.write_text("64")
# The reserves would keep large blocks, and compaction would make new ones.
set_vm("min_free_kbytes", "512")
set_vm("lowmem_reserve_ratio", "0 0 0 0 0")
set_vm("compact_unevictable_allowed", "0")
set_vm("drop_caches", "3")
held = [hold_even_pages()]
for number in itertools.count(1):
    set_vm("drop_caches", "1")
    held.append(take_pairs())
    print("round", number, free_blocks(), flush=True)
    signal.sigwait([signal.SIGUSR1])
