"""How much memory the kernel holds, measured so that it is steady under KASAN."""

import re
import time
from pathlib import Path
from typing import NamedTuple

from rig import page_pools

SLAB_TOLERANCE_KIB = 512
PAGES_TOLERANCE_KIB = 1536

_PAGE_KIB = 4
# The stacks that KASAN and kmemleak record are kept for ever.
_STACK_DEPOT, _DEPOT_POOL_KIB = Path("/sys/kernel/debug/stackdepot/stats"), 16
# Pools of the debugging code itself. They follow the peak of what it has had to track.
_DEBUGGING_CACHES = ("debug_objects_cache",)
_NOT_KERNEL_PAGES = ("MemFree", "Buffers", "Cached", "AnonPages", "PageTables", "Slab")
_NAMED_PAGES = ("KernelStack", "Percpu", "VmallocUsed")


class Usage(NamedTuple):
    slabs: dict[str, int]
    """The bytes of each cache's live objects."""
    pages_kib: int
    """All else that is neither free, nor a file's, a process's or the peer's card's."""
    named_pages_kib: dict[str, int]
    """The pages whose use the kernel tells."""

    @property
    def slab_kib(self) -> int:
        return sum(self.slabs.values()) // 1024


class Growth(NamedTuple):
    before: Usage
    after: Usage

    @property
    def slab_kib(self) -> int:
        return self.after.slab_kib - self.before.slab_kib

    @property
    def pages_kib(self) -> int:
        return self.after.pages_kib - self.before.pages_kib

    def is_tolerable(self) -> bool:
        return self.slab_kib <= SLAB_TOLERANCE_KIB and self.pages_kib <= PAGES_TOLERANCE_KIB

    def by_use(self) -> str:
        grown = {name: n - self.before.slabs.get(name, 0) for name, n in self.after.slabs.items()}
        most = sorted(grown, key=grown.__getitem__, reverse=True)[:5]
        parts = {name: grown[name] // 1024 for name in most} | {
            name: kib - self.before.named_pages_kib[name]
            for name, kib in self.after.named_pages_kib.items()
        }
        return ", ".join(f"{name} {kib:+} KiB" for name, kib in parts.items())

    def __str__(self) -> str:
        return f"slab {self.slab_kib:+} KiB, pages {self.pages_kib:+} KiB"


def measure() -> Usage:
    # Twice, since freeing one object can free another, and RCU delays some.
    for _ in range(2):
        Path("/proc/sys/vm/drop_caches").write_text("3")
        time.sleep(0.5)
        _shrink_caches()
    # With our driver unloaded, the only pool is virtio-net's, which never gives spare pages back.
    peers = page_pools.held_bytes() // 1024
    slabs, pages, sizes = _slabs(), _pages_kib(), _meminfo()
    named = {name: sizes[name] for name in _NAMED_PAGES}
    return Usage(slabs, pages - peers, named | {"apart from the peer's pool": peers})


def _shrink_caches() -> None:
    """This also takes their objects out of KASAN's quarantine."""
    caches = [cache for cache in Path("/sys/kernel/slab").iterdir() if not cache.is_symlink()]
    in_use = {name for name, size in _slabs().items() if size}
    # kmemleak's records of the others go last. Merged caches are named after their size.
    for cache in sorted(caches, key=lambda cache: cache.name.startswith("kmemleak")):
        if cache.name in in_use or cache.name.startswith(":"):
            (cache / "shrink").write_text("1")


def _slabs() -> dict[str, int]:
    rows = (line.split() for line in Path("/proc/slabinfo").read_text().splitlines()[2:])
    return {row[0]: int(row[1]) * int(row[3]) for row in rows if row[0] not in _DEBUGGING_CACHES}


def _meminfo() -> dict[str, int]:
    sizes = re.findall(r"(\w+): +(\d+) kB", Path("/proc/meminfo").read_text())
    return {name: int(kib) for name, kib in sizes}


def _pages_kib() -> int:
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    # The free pages that each CPU keeps at hand are not in MemFree.
    at_hand = sum(map(int, re.findall(r"count: +(\d+)", Path("/proc/zoneinfo").read_text())))
    sizes = _meminfo()
    held = sizes["MemTotal"] - sum(sizes[name] for name in _NOT_KERNEL_PAGES)
    pools = re.findall(r"pools: (\d+)", _STACK_DEPOT.read_text()) if _STACK_DEPOT.exists() else []
    return held - _PAGE_KIB * at_hand - _DEPOT_POOL_KIB * sum(map(int, pools))
