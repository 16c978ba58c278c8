"""Soaks the driver in a VM, and ends with one line that gives the result."""

import argparse
import secrets
import sys

from rig import paths
from rig.errors import RigError
from rig.options import MODELS, TEST_AID_MODEL
from soak import supervisor
from soak.settings import Settings


def main() -> int:
    defaults = Settings(seed=secrets.randbelow(1_000_000))
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=defaults.seed, help="default: a random one")
    parser.add_argument("--minutes", type=float, default=defaults.minutes, help="at least")
    parser.add_argument("--operations", type=int, default=defaults.operations, help="at least")
    parser.add_argument("--cycles", type=int, default=defaults.cycles, help="of load and unload")
    parser.add_argument("--model", choices=(*MODELS, TEST_AID_MODEL), default=MODELS[0])
    arguments = parser.parse_args()
    settings = Settings(*(getattr(arguments, name) for name in Settings._fields))
    if not all(0 <= value < 2**32 for value in settings):
        parser.error("the numbers must be from 0 to 2^32 - 1")

    title = f"seed {settings.seed}, {paths.kernel_name()} kernel, {arguments.model}"
    log = paths.BUILD / "soak" / f"{paths.kernel_name()}-{arguments.model}-{settings.seed}.log"
    print(f"Soaking with {title}. The log is {log.relative_to(paths.CHECKOUT)}.", flush=True)
    outcome = supervisor.Outcome()
    try:
        with supervisor.boot(settings, log, arguments.model) as guest:
            supervisor.supervise(guest, settings, log, outcome)
    except (RigError, OSError) as error:
        outcome.failures.append(str(error))
    except KeyboardInterrupt:
        outcome.failures.append("interrupted")

    if outcome.failures:
        print(*outcome.failures, sep="\n")
        print(f"soak FAILED ({title}): {outcome.failures[0].splitlines()[0].rstrip(':')}")
        return 1
    print(f"soak passed ({title}): {outcome.summary}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
