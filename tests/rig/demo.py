"""make run: the probe, the link, and ttcp both ways with the checksum offloads off and on."""

import re
import sys

from rig import nuttcp
from rig.errors import RigError
from rig.guest import Config, Guest
from rig.options import DRIVERS

SECONDS_PER_RUN = 3
OFFLOADS = {"off": "rx off tx off", "on": "rx on tx on tso on"}
ROW = "{:<10}{:<11}{:>8}{:>12}{:>14}"


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show_probe(guest: Guest) -> None:
    heading("dmesg")
    wanted = re.compile(f"{guest.config.driver}|m88e1000_rs|88E10")
    for line in guest.run("dmesg").stdout.splitlines():
        if wanted.search(line) and "vm: loading" not in line:
            print(line)


def show_link(guest: Guest) -> None:
    heading("ethtool eth0")
    print(guest.run("ethtool eth0").stdout, end="")


def show_throughput(guest: Guest) -> None:
    heading(f"nuttcp, {SECONDS_PER_RUN} s a run")
    print(ROW.format("eth0", "offloads", "Mbit/s", "sender CPU", "receiver CPU"), flush=True)
    for state, switches in OFFLOADS.items():
        guest.run(f"ethtool -K eth0 {switches}")
        guest.wait_for_peer()
        for direction, sender, receiver in (
            ("sends", guest, guest.peer),
            ("receives", guest.peer, guest),
        ):
            run = nuttcp.measure(sender, receiver, f"-T{SECONDS_PER_RUN} -l65536 -w512")
            figures = (f"{run.megabits:.0f}", f"{run.sender_cpu}%", f"{run.receiver_cpu}%")
            print(ROW.format(direction, state, *figures), flush=True)
    print(
        "\nThe offloads are the checksums and TSO. Both ends share one emulated CPU, and QEMU's\n"
        "card never checks a received checksum. For a shell in this VM, run scripts/vm."
    )


def main() -> int:
    driver = sys.argv[1] if len(sys.argv) > 1 else DRIVERS[0]
    print(f"Booting Debian's kernel in QEMU with {driver}", flush=True)
    try:
        with Guest(Config(driver=driver, timeout=300)) as guest:
            show_probe(guest)
            show_link(guest)
            show_throughput(guest)
    except RigError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
