"""The program behind scripts/vm: turns the outcome of a run into messages and a status."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from rig import kernel_log, machine, paths
from rig.card import spec
from rig.errors import RigError
from rig.options import HelpWanted, ListWanted, Options, UsageError, complete, parse

USAGE_STATUS = 2
TIMEOUT_STATUS = 124
FAILURE_STATUS = 125
REPORT_LINES = 200


def complain(message: str, *details: str) -> None:
    print(f"vm: {message}", *details, sep="\n", file=sys.stderr)


def judge(outcome: machine.Outcome, options: Options) -> int:
    report = kernel_log.find_report(outcome.console)
    troubles = kernel_log.troubles_in_taint(outcome.taint)
    if report:
        complain(f"{kernel_log.KERNEL_TROUBLE}:", *report[:REPORT_LINES])
    elif troubles:
        complain(f"the kernel is tainted by {' and '.join(troubles)}")

    if outcome.card_troubles:
        complain(*outcome.card_troubles)
        return FAILURE_STATUS

    last_words = [] if report else outcome.console[-20:]
    if outcome.timed_out:
        complain(f"timed out after {options.timeout:g} s", *last_words)
        return TIMEOUT_STATUS
    if outcome.status is None:
        if outcome.qemu_status:
            complain(f"QEMU failed with status {outcome.qemu_status}", *last_words)
        else:
            complain("the guest stopped before the command ended", *last_words)
        return FAILURE_STATUS
    return FAILURE_STATUS if report or troubles else outcome.status


def start_over_with(kernel: str) -> NoReturn:
    env, vm = str(paths.SCRIPTS / "env"), str(paths.SCRIPTS / "vm")
    os.execv(env, [env, "--kernel", kernel, vm, *sys.argv[1:]])


def main() -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        options = parse(sys.argv[1:])
        if options.kernel != paths.kernel_name():
            start_over_with(options.kernel)
        complete(options)
        return judge(machine.run(options), options)
    except HelpWanted:
        print(Path(__file__).with_name("usage.txt").read_text(), end="")
        return 0
    except ListWanted:
        print(spec.LIST.read_text(), end="")
        return 0
    except UsageError as error:
        complain(f"{error} (see scripts/vm --help)")
        return USAGE_STATUS
    except (RigError, OSError) as error:
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        complain(str(error))
        return FAILURE_STATUS
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
