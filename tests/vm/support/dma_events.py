"""The card's coherent memory, as the kernel's tracer sees it come and go."""

import re

_TRACING = "/sys/kernel/tracing"


def watch(guest):
    """Starts afresh, and goes on until the test ends."""
    guest.run(f"cd {_TRACING}; echo >trace; printf '%s\\n' dma_alloc dma_free >set_event")
    guest.defer(f"echo >{_TRACING}/set_event")


def sizes(guest, event):
    """The bytes of each `dma_alloc` or `dma_free` so far."""
    pattern = rf"{event}: {guest.pci_address} .*?size=(\d+)"
    return [int(size) for size in re.findall(pattern, guest.read(f"{_TRACING}/trace"))]


def wait_until_all_is_freed(guest):
    count = f"$(grep -c '{{}}: {guest.pci_address}' {_TRACING}/trace)".format
    guest.wait_until(f"(( {count('dma_free')} >= {count('dma_alloc')} ))")
