"""The course of a soak: a warm-up, the mix, and the load cycles, with memory measured between."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import page_pools
from soak.in_guest import memory, network, stack_errors, workers
from soak.in_guest.executor import Executor
from soak.in_guest.network import INTERFACE, MODULES, VLAN, End
from soak.in_guest.plan import REFLECTING_PROGRAMS, Card, plan_round
from soak.in_guest.processes import Fault, in_background
from soak.in_guest.tally import LEAST_SUCCEEDING, Tally
from soak.in_guest.traffic import Traffic
from soak.journal import Journal, Topic
from soak.settings import Settings

# The share of the mix in which caches and tables may still grow to their working size.
WARM_UP = 0.1
# The other cycles end before there is a link, which takes QEMU longer than all the rest.
CYCLES_WITH_TRAFFIC = 10
_PROGRESS_SECONDS = 30


class Soak:
    def __init__(self, journal: Journal, settings: Settings, pci_address: str) -> None:
        self._journal, self._settings = journal, settings
        self._card = Card(pci_address, (INTERFACE / "address").read_text().strip())
        self._executor = Executor(journal, "main")
        self._traffic = Traffic(settings.seed)
        self._tally = Tally()
        self._started = self._last_progress = time.monotonic()

    def run(self, programs: str) -> None:
        self._prepare(programs)
        with in_background(self._journal, self._traffic.run), workers.start(self._journal) as crew:
            self._restore()
            self._mix(crew, WARM_UP)
            warm = self._measure(crew)
            self._mix(crew, 1)
            mixed = self._measure(crew)
            in_mix = self._judge_growth("the mix", warm, mixed)
            self._cycle()
            in_cycles = self._judge_growth("the cycles", mixed, self._measure(crew))
        self._sum_up(f"memory: {in_mix} in the mix; {in_cycles} in the cycles")

    def _sum_up(self, growth: str) -> None:
        tally, checked = self._tally, self._traffic.checked_bytes()
        for kind, (succeeded, tried) in tally.by_kind().items():
            self._journal.write(Topic.DETAIL, f"{kind}: {succeeded} of {tried} succeeded")
        for flow, total in checked.items():
            beside = tally.bytes_beside[flow]
            self._journal.write(Topic.DETAIL, f"{flow}: {total} bytes, {beside} beside operations")
        for shortfall in tally.shortfalls():
            self._journal.write(Topic.MISS, shortfall)
        self._journal.write(
            Topic.SUMMARY,
            f"{tally.succeeded} operations succeeded of {tally.tried} in "
            f"{tally.seconds / 60:.1f} min, {self._settings.cycles} load cycles, "
            f"{sum(checked.values()) / 1e6:.1f} MB intact, traffic back within "
            f"{self._traffic.slowest_return:.1f} s, {growth}",
        )

    def _prepare(self, programs: str) -> None:
        for name, value in (
            ("ipv6/conf/all/keep_addr_on_down", 1),
            # Or an idle CPU keeps freed frames, and with them a page pool.
            ("core/skb_defer_max", 0),
        ):
            Path("/proc/sys/net", name).write_text(str(value))
        self._executor.require(
            "modprobe -a 8021q macvlan", f"bpftool prog loadall {programs} {network.PROGRAMS}"
        )
        with network.at(End.PEER):
            peer = Executor(self._journal, "peer")
            peer.require(*network.set_up_peer(self._card.address))
            peer.close()

    def _mix(self, crew: workers.Workers, share: float) -> None:
        """Plays rounds until that share of the time and of the operations is reached."""
        tally, operations = self._tally, share * self._settings.operations
        while (
            tally.seconds < share * 60 * self._settings.minutes
            or (tally.succeeded < operations and LEAST_SUCCEEDING * tally.tried <= operations)
            # The warm-up must have seen a rough round.
            or tally.rounds < 2
        ):
            self._journal.write(Topic.DETAIL, f"round {tally.rounds}")
            started, before = time.monotonic(), self._traffic.checked_bytes()
            plan = plan_round(self._settings.seed, tally.rounds, self._card)
            tally.results += crew.play(plan.moves)
            after = self._traffic.checked_bytes()
            tally.bytes_beside.update({flow: after[flow] - before[flow] for flow in after})
            self._restore(plan.mtu, plan.program)
            tally.rounds += 1
            tally.seconds += time.monotonic() - started
            self._progress(
                f"round {tally.rounds}: {tally.succeeded} operations succeeded of {tally.tried}, "
                f"{sum(after.values()) / 1e6:.1f} MB intact"
            )

    def _cycle(self) -> None:
        self._unload()
        with self._card_kept_enabled():
            for number in range(1, self._settings.cycles + 1):
                self._load()
                self._executor.require("open eth0")
                if number % CYCLES_WITH_TRAFFIC == 0:
                    self._restore()
                self._unload()
                self._progress(f"load cycle {number} of {self._settings.cycles}")
        self._load()
        self._restore()

    @contextmanager
    def _card_kept_enabled(self) -> Iterator[None]:
        """Spares each cycle the routing of the interrupt, which is slow where ACPI does it."""
        users = Path("/sys/bus/pci/devices", self._card.pci_address, "enable")
        users.write_text("1")
        yield
        users.write_text("0")
        if left := int(users.read_text()):
            raise Fault(f"the driver has enabled the card {left} times more than it disabled it")

    def _load(self) -> None:
        self._executor.require(*(f"insmod {module}" for module in MODULES))

    def _unload(self) -> None:
        self._executor.require(*(f"rmmod {module}" for module in reversed(MODULES)))

    def _restore(self, mtu: int = 1500, program: str | None = None) -> None:
        """Adds what the workers' races may have left missing, and waits for every flow.

        None of this resets a card that is up, so it cannot revive one that is stuck.
        """
        require = self._executor.require
        if not Path("/sys/module", MODULES[1]).exists():
            require(f"insmod {MODULES[1]}")
        if not INTERFACE.exists():
            require(f"bind {self._card.pci_address}")
        require(network.attach(program), f"ip link set eth0 mtu {mtu} up")
        require(*network.drop_dead_address(), *network.give_addresses())
        if not INTERFACE.with_name("tagged").exists():
            require(network.add_vlan("eth0"))
            require(f"ip address add {End.DUT.address(VLAN)}/24 dev tagged")
        require("ip link set tagged mtu 1500 up")
        try:
            self._traffic.wait_for_return(reflected=program in REFLECTING_PROGRAMS)
        finally:
            stack_errors.check()

    def _measure(self, crew: workers.Workers) -> memory.Usage:
        """With the modules unloaded, so that the driver has a right to nothing."""
        crew.rest()
        self._executor.close()
        with self._traffic.paused():
            self._unload()
            if stalled := page_pools.find_stalled():
                raise Fault("; ".join(stalled))
            usage = memory.measure()
        self._journal.write(Topic.DETAIL, f"slab {usage.slab_kib} KiB, pages {usage.pages_kib} KiB")
        self._load()
        self._restore()
        return usage

    def _judge_growth(self, phase: str, before: memory.Usage, after: memory.Usage) -> memory.Growth:
        growth = memory.Growth(before, after)
        text = f"{growth} ({growth.by_use()})"
        self._journal.write(Topic.PROGRESS, f"memory after {phase}: {text}")
        if not growth.is_tolerable():
            self._journal.write(Topic.MISS, f"memory grew in {phase}: {text}")
        return growth

    def _progress(self, text: str) -> None:
        now = time.monotonic()
        if now > self._last_progress + _PROGRESS_SECONDS:
            self._last_progress = now
            self._journal.write(Topic.PROGRESS, f"{(now - self._started) / 60:5.1f} min  {text}")
