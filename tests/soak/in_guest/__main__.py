"""soak.in_guest SETTINGS PCI_ADDRESS XDP_OBJECT: runs a soak. Its results go to the journal."""

import json
import os
import sys
from functools import partial

from soak.in_guest.phases import Soak
from soak.in_guest.processes import in_background, reporting
from soak.journal import Journal, Topic
from soak.settings import Settings


def copy_kernel_log(journal: Journal) -> None:
    """Puts the kernel's messages among the operations that caused them."""
    log = os.open("/dev/kmsg", os.O_RDONLY)
    os.lseek(log, 0, os.SEEK_END)
    while True:
        record = os.read(log, 8192).decode(errors="replace")
        text = record.partition(";")[2].partition("\n")[0]
        journal.write(Topic.KERNEL, text.replace(r"\x0a", "\n"))


def main(settings: str, pci_address: str, programs: str) -> None:
    journal = Journal()
    with in_background(journal, partial(copy_kernel_log, journal)), reporting(journal):
        Soak(journal, Settings(*json.loads(settings)), pci_address).run(programs)


if __name__ == "__main__":
    main(*sys.argv[1:])
