"""What the card holds, read through QEMU's monitor and so without the driver's help."""

import struct
import tempfile
import time
from contextlib import contextmanager
from typing import NamedTuple

from vm.support import registers
from vm.support.registers import DESCRIPTOR_SIZE, TDBAH, TDBAL, TDLEN, TDT


def read_memory(guest, address, size):
    with tempfile.NamedTemporaryFile() as file:
        guest.qmp("pmemsave", val=address, size=size, filename=file.name)
        return file.read()


def read_registers(guest, *offsets):
    """Reading has its usual side effects, so leave ICR and the statistics alone."""
    base = int(guest.read(f"/sys/bus/pci/devices/{guest.pci_address}/resource").split()[0], 16)
    return [int.from_bytes(read_memory(guest, base + offset, 4), "little") for offset in offsets]


def free_rx_descriptors(guest):
    head, tail, size = read_registers(guest, registers.RDH, registers.RDT, registers.RDLEN)
    return (tail - head) % (size // DESCRIPTOR_SIZE)


def wait_for_rx_descriptors(guest, condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition(free := free_rx_descriptors(guest)):
        assert time.monotonic() < deadline, f"the card still has {free} free descriptors"
        time.sleep(0.1)


class Context(NamedTuple):
    """A context descriptor's fields, under the manual's names."""

    ipcss: int
    ipcso: int
    ipcse: int
    tucss: int
    tucso: int
    tucse: int
    command: int
    hdrlen: int
    mss: int


class Frame(NamedTuple):
    """One frame's transmit descriptors."""

    context: Context | None
    """The context that was loaded just before it, if one was."""
    lengths: list[int]
    ixsm: bool
    txsm: bool
    tse: bool


_EOP, _TSE, _DEXT, _DTYP_DATA = 1 << 24, 1 << 26, 1 << 29, 1 << 20


@contextmanager
def queued_frames(guest):
    """Gives the frames queued in the block, once it ends. They must fit in the ring."""
    low, high, size, start = read_registers(guest, TDBAL, TDBAH, TDLEN, TDT)
    queued = []
    yield queued
    [end] = read_registers(guest, TDT)
    ring = read_memory(guest, high << 32 | low, size) * 2
    start, end = start * DESCRIPTOR_SIZE, end * DESCRIPTOR_SIZE
    queued.extend(_decode(ring[start : start + (end - start) % size]))


def _decode(descriptors):
    context, pieces = None, []
    for address, command, status in struct.iter_unpack("<8sII", descriptors):
        if command & _DEXT and not command & _DTYP_DATA:
            offsets = struct.unpack("<BBHBBH", address)
            context = Context(*offsets, command, status >> 8 & 0xFF, status >> 16)
            continue
        pieces.append((command, status))
        if command & _EOP:
            first, options = pieces[0] if command & _DEXT else (0, 0)
            lengths = [word & 0xFFFF for word, _ in pieces]
            ixsm, txsm = bool(options & 1 << 8), bool(options & 1 << 9)
            yield Frame(context, lengths, ixsm, txsm, bool(first & _TSE))
            context, pieces = None, []
