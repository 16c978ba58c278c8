"""Runs the kernel's driver selftests in the VM, and ends with one line that counts the cases."""

import argparse
import contextlib
import sys
import tempfile
import time
from pathlib import Path

from rig import paths
from rig.errors import RigError
from rig.guest import Config
from rig.options import DRIVERS, MODELS, TEST_AID_MODEL
from selftests import archive, suite
from selftests.results import Results
from selftests.runner import Runner


def run(files: list[suite.File], config: Config) -> dict[suite.File, Results]:
    outcomes = {}
    paths.BUILD.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix="selftests-", dir=paths.BUILD) as directory,
        contextlib.closing(Runner(config, archive.build(Path(directory)))) as runner,
    ):
        for file in sorted(files, key=lambda file: file.real_time):
            print(f"== {file.name}", flush=True)
            started = time.monotonic()
            output, outcomes[file] = runner.run(file)
            print(f"{output}\n# took {time.monotonic() - started:.0f} s", flush=True)
    return {file: outcomes[file] for file in files}


def sum_up(outcomes: dict[suite.File, Results]) -> Results:
    print("== summary")
    total = Results()
    for file, results in outcomes.items():
        print(f"{file.name:26}{results}")
        total.add(results)
    for name in total.failed:
        print(f"FAILED {name}")
    return total


def main() -> int:
    parser = argparse.ArgumentParser(prog="selftests", description=__doc__)
    parser.add_argument("--only", default="", help="only files with one of these words in the name")
    parser.add_argument("--driver", choices=DRIVERS, default=DRIVERS[0])
    parser.add_argument("--model", choices=(*MODELS, TEST_AID_MODEL), default=MODELS[0])
    arguments = parser.parse_args()
    if arguments.model == TEST_AID_MODEL and arguments.driver != DRIVERS[0]:
        parser.error(f"the {arguments.driver} driver cannot drive the model {TEST_AID_MODEL}")
    try:
        files = suite.select(arguments.only)
    except ValueError as error:
        parser.error(str(error))

    try:
        total = sum_up(run(files, Config(driver=arguments.driver, model=arguments.model)))
    except (RigError, OSError) as error:
        print(f"FAILED to prepare the tests: {error}")
        total = Results(failed=[file.name for file in files])
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
