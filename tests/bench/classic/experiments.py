"""Runs the experiments for each driver, and joins the drivers' rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bench import machines
from bench.classic import addresses, copybreak, moderation, nfs, offloads, sweep
from bench.figures import OURS, THEIRS
from bench.progress import Progress
from bench.table import Table, join
from rig.guest import Config, Guest
from rig.options import TEST_AID_MODEL

# The only model on which the C driver accepts ethtool -C.
_82545 = replace(machines.COUNTING, model="e1000-82545em")
_VERIFYING = replace(machines.COUNTING, model=TEST_AID_MODEL)


@dataclass(frozen=True)
class Experiment:
    key: str
    measure: Callable[[Guest], list[Table]]
    drivers: tuple[str, ...] = (THEIRS, OURS)
    machine: Config = _82545


EXPERIMENTS = (
    Experiment("offloads", offloads.send_and_receive),
    Experiment("e1000e", offloads.receive_verified, (OURS,), _VERIFYING),
    Experiment("sweep", sweep.measure),
    Experiment("nfs", nfs.measure),
    Experiment("addresses", addresses.measure),
    Experiment("moderation", moderation.measure),
    Experiment("copybreak", copybreak.measure, (OURS,)),
)


def run(experiments: Sequence[Experiment], drivers: Sequence[str]) -> list[Table]:
    by_machine: dict[Config, list[Experiment]] = {}
    for driver in drivers:
        for experiment in (each for each in experiments if driver in each.drivers):
            by_machine.setdefault(replace(experiment.machine, driver=driver), []).append(experiment)

    progress = Progress(sum(map(len, by_machine.values())))
    results: dict[str, dict[str, list[Table]]] = {each.key: {} for each in experiments}
    for machine, members in by_machine.items():
        progress.say(f"booting {machine.driver} on QEMU's {machine.model}")
        with machines.boot(machine) as guest:
            for experiment in members:
                progress.say(f"{experiment.key}, {machine.driver}")
                results[experiment.key][machine.driver] = experiment.measure(guest)
                progress.advance()
    return [
        join(dict(zip(by_driver, tables, strict=True)))
        for by_driver in results.values()
        for tables in zip(*by_driver.values(), strict=True)
    ]
