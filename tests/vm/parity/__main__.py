"""make parity: many cases of the parity suite, and one line that sums them up."""

import argparse
import itertools
import secrets
import sys
import time

from checks.tally import Tally
from rig.errors import RigError
from rig.guest import Config, Guest
from rig.options import DRIVERS, MODELS
from vm.parity import trial
from vm.parity.case import Case
from vm.parity.verdict import EXAMPLES, judge

SPARE_SECONDS = 300


def parse_arguments():
    parser = argparse.ArgumentParser(prog="parity", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(1_000_000))
    parser.add_argument("--case", type=int, help="only this one, with every frame that it loses")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--model", choices=MODELS, default=MODELS[0])
    parser.add_argument("--driver", choices=DRIVERS, default=DRIVERS[0])
    arguments = parser.parse_args()
    if not 0 < arguments.minutes < 1e6:
        parser.error("--minutes takes a positive number")
    return arguments


def run_cases(guest, arguments, tally):
    replaying = arguments.case is not None
    deadline = time.monotonic() + 60 * arguments.minutes
    for number in [arguments.case] if replaying else itertools.count():
        case = Case(arguments.seed, number)
        verdict = judge(guest, case)
        tally.record(f"case {number}", not verdict.losses)
        report = verdict.report(None if replaying else EXAMPLES)
        print(f"FAILED {report}" if verdict.losses else f"ok     {case}", flush=True)
        if time.monotonic() > deadline:
            break


def main():
    arguments = parse_arguments()
    replay = f"make parity SEED={arguments.seed} MODEL={arguments.model}"
    replay += f" DRIVER={arguments.driver}" * (arguments.driver != DRIVERS[0])
    print(replay, flush=True)
    life = 60 * arguments.minutes + SPARE_SECONDS
    config = Config(driver=arguments.driver, model=arguments.model, timeout=life, **trial.VM)
    tally = Tally()
    try:
        with Guest(config) as guest:
            trial.prepare(guest)
            run_cases(guest, arguments, tally)
    except (RigError, KeyboardInterrupt) as error:
        print(f"FAILED {str(error) or 'interrupted'}")
        tally.failed.append("the run")
    if tally.failed:
        print(f"To replay a case: {replay} CASE=N")
    print(tally)
    return 1 if tally.failed else 0


if __name__ == "__main__":
    sys.exit(main())
