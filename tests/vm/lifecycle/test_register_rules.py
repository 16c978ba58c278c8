"""The manual's rules, checked on the trace of a card's whole life. QEMU enforces none of them."""

import re
import struct
from itertools import pairwise

import pytest

from vm.support import registers
from vm.support.bus_trace import bus_trace
from vm.support.card import read_memory, read_registers
from vm.support.interface import bind, bring_up, unbind
from vm.support.registers import (
    CTRL,
    CTRL_EXT,
    CTRL_RST,
    DESCRIPTOR_SIZE,
    EECD,
    ICR,
    IMC,
    IMS,
    ITR,
    LEDCTL,
    MANC,
    MTA,
    PBA,
    RA,
    RADV,
    RCTL,
    RCTL_EN,
    RDBAH,
    RDBAL,
    RDH,
    RDLEN,
    RDT,
    RDTR,
    STATISTICS,
    TADV,
    TCTL,
    TCTL_EN,
    TDBAH,
    TDBAL,
    TDH,
    TDLEN,
    TDT,
    TIPG,
    VFTA,
    writes,
)
from vm.support.traffic import tcp, transfer

pytestmark = pytest.mark.usefixtures("model")

I82544 = "e1000-82544gc"
AIT, TXDCTL, WUS = 0x0458, 0x3828, 0x5810
MANAGEMENT_COUNTERS = {0x40B4, 0x40B8, 0x40BC}
RESERVED_COUNTERS = {0x4024, 0x402C, 0x4044, 0x4084, 0x4098, 0x409C}
# EERD is not among them: no chip needs it, and the 82544 lacks it.
ON_EVERY_CHIP = """
    CTRL STATUS EECD CTRL_EXT MDIC FCAL FCAH FCT VET ICR ICS IMS IMC RCTL FCTTV TCTL TIPG PBA FCRTL
    FCRTH RDBAL RDBAH RDLEN RDH RDT RDTR TDBAL TDBAH TDLEN TDH TDT TIDV RXCSUM WUC WUFC
"""
AFTER_THE_82544 = {ITR, RADV, TADV, LEDCTL, MANC, *MANAGEMENT_COUNTERS}
RX_RING, TX_RING = (RDBAL, RDBAH, RDLEN, RDH), (TDBAL, TDBAH, TDLEN, TDH)

IOADDR, IODATA = 0, 4
PCI_COMMAND, PCI_LATENCY_TIMER, BUS_MASTER = 4, 0xD, 1 << 2
CTRL_EXT_EE_RST = 1 << 13
EECD_SK, EECD_REQ = 1 << 0, 1 << 6
MANC_ARP_EN = 1 << 13
RAH_AV = 1 << 31

# VLAN 37 and these groups fall in odd words. There are more groups than exact entries.
FILTERS = """
    ip link add vlan37 link eth0 type vlan id 37
    groups() { printf "fdb $1 01:00:5e:00:00:%02x dev eth0 self\\n" {2..78..4} | bridge -batch -; }
    groups add
    ping -c 1 198.51.100.2
    groups delete
    ip link delete vlan37
"""
ETHTOOL = """
    for option in -d -S -e -c; do ethtool $option eth0; done
    ethtool -p eth0 1
    ethtool -C eth0 rx-usecs 200
    ping -c 3 -i 0.01 198.51.100.2
    ethtool -C eth0 rx-usecs 3
"""
_lives = {}


@pytest.fixture
def life(guest, model):
    """The trace of each stage, recorded once for each model."""
    if model not in _lives:
        stages = {
            "probe": lambda: bind(guest),
            "open": lambda: bring_up(guest),
            "traffic": lambda: transfer(guest, tcp("out"), tcp("in")),
            # This one changes the whole table, and later ones a single word.
            "first VLAN": lambda: guest.run("ip link add vlan1 link eth0 type vlan id 1"),
            "filters": lambda: guest.run(FILTERS),
            "ethtool": lambda: guest.run(ETHTOOL),
            "self-test": lambda: guest.run("ethtool -t eth0 offline"),
            "close": lambda: guest.run("ip link set eth0 down"),
            "remove": lambda: (guest.run("ip link set eth0 up"), unbind(guest)),
        }
        unbind(guest)
        traces = {}
        for name, act in stages.items():
            with bus_trace(guest) as traces[name]:
                act()
        bind(guest)
        bring_up(guest)
        _lives[model] = traces
    return _lives[model]


def whole(life):
    return [event for stage in life.values() for event in stage]


def is_reset(event):
    return event[:2] in (("port", IODATA), ("write", CTRL)) and event.value & CTRL_RST


def resets(events):
    """The events before and after each reset, as far as the neighbouring ones."""
    marks = [index for index, event in enumerate(events) if is_reset(event)]
    assert marks, "the card was never reset"
    bounds = [-1, *marks, len(events)]
    for start, mark, end in zip(bounds, marks, bounds[2:], strict=False):
        yield events[start + 1 : mark], events[mark], events[mark + 1 : end]


def starts(events, register, enable):
    """What was written between a reset and the moment that the receiver or transmitter starts."""
    found = []
    for _, _, after in resets(events):
        for index, event in enumerate(after):
            if event[:2] == ("write", register) and event.value & enable:
                found.append({at: value for kind, at, value in after[:index] if kind == "write"})
                break
    assert found, "the card never started"
    return found


def test_the_reset_goes_through_the_io_bar(life):
    for before, reset, _ in resets(whole(life)):
        assert (before[-1], reset[:2]) == (("port", IOADDR, CTRL), ("port", IODATA))


def test_the_card_is_quiet_for_10_ms_before_a_reset(life, model):
    rx_fifo_kib = 32 if model == "e1000-82545em" else 40
    for before, reset, _ in resets(whole(life)):
        written = [event for event in before if event.kind == "write"]
        fifo, mask, receiver, transmitter = written[-4:]
        assert (fifo, mask) == (("write", PBA, rx_fifo_kib), ("write", IMC, 0xFFFF_FFFF))
        assert (receiver.offset, receiver.value & RCTL_EN) == (RCTL, 0)
        assert (transmitter.offset, transmitter.value & TCTL_EN) == (TCTL, 0)
        # The wait counts only once a read has pushed the writes out. Load can only lengthen it.
        flush = next(
            event for event in before if event.time >= transmitter.time and event.kind == "read"
        )
        assert reset.time - flush.time >= 0.010


def test_after_a_reset_the_eeprom_is_reloaded_and_interrupts_are_cleared(life, model):
    for _, reset, after in resets(whole(life)):
        written = [event for event in after if event.kind == "write"]
        if model == I82544:
            reload = written.pop(0)
            assert reload.offset == CTRL_EXT and reload.value & CTRL_EXT_EE_RST
            assert written[0].time - reload.time >= 0.002
        else:
            assert after[0].time - reset.time >= 0.005
        assert written[0] == ("write", IMC, 0xFFFF_FFFF)
        assert after[after.index(written[0]) + 1][:2] == ("read", ICR)


def test_the_receiver_starts_with_its_filters_and_ring_set_up(life, model):
    events = whole(life)
    for written in starts(events, RCTL, RCTL_EN):
        # The last entry is left to management firmware.
        address_highs = RA[4:-8:8]
        assert {*RX_RING, RDT, *MTA[::4], *VFTA[::4], *address_highs} <= written.keys()
        assert written[address_highs[0]] & RAH_AV
        assert written[registers.VET] == 0x8100
        if model != I82544:
            assert not written[MANC] & MANC_ARP_EN
    # A receive delay can hang the transmitter.
    assert set(writes(events, RDTR) + writes(events, RADV)) == {0}


def test_the_transmitter_starts_with_its_ring_and_timing_set_up(life, model):
    for written in starts(whole(life), TCTL, TCTL_EN):
        assert (written[TDH], written[TDT]) == (0, 0)
        assert written[TIPG] == 8 | 8 << 10 | 6 << 20
        if model != I82544:
            granularity, threshold = written[TXDCTL] >> 24 & 1, written[TXDCTL] >> 16 & 0x3F
            assert (granularity, threshold) == (1, 1)


def test_rings_are_aligned_and_within_one_64_kib_block(life):
    for (low, high, length, _), control in ((RX_RING, RCTL), (TX_RING, TCTL)):
        for written in starts(whole(life), control, RCTL_EN):
            assert written[low] % 16 == 0 and written[length] % 128 == 0
            assert 0 < written[length] <= 0x10000 - written[low] % 0x10000
            assert written[high] == 0


def test_rings_are_moved_only_between_a_reset_and_the_start(life):
    fresh, moves = False, 0
    for event in whole(life):
        if is_reset(event):
            fresh = True
        elif event.kind == "write" and event.offset in (RCTL, TCTL) and event.value & RCTL_EN:
            fresh = False
        elif event.kind == "write" and event.offset in RX_RING + TX_RING:
            assert fresh, event
            moves += 1
    assert moves


def bus_mastering(events):
    return [
        (index, bool(event.value & BUS_MASTER))
        for index, event in enumerate(events)
        if event[:2] == ("config", PCI_COMMAND)
    ]


def test_dma_and_interrupts_are_allowed_only_once_there_are_rings(life):
    assert not any(allowed for _, allowed in bus_mastering(life["probe"]))
    assert writes(life["probe"], IMS) == []
    events = life["open"]
    last_ring_write = max(n for n, event in enumerate(events) if event.offset in RX_RING + TX_RING)
    [(dma, allowed)] = bus_mastering(events)
    unmasking = next(n for n, event in enumerate(events) if event[:2] == ("write", IMS))
    assert allowed and last_ring_write < dma < unmasking


def test_a_latency_timer_of_zero_is_raised(life):
    """QEMU's always reads as zero."""
    assert ("config", PCI_LATENCY_TIMER, 64) in life["probe"]


@pytest.mark.parametrize("stage", ["close", "remove"])
def test_stopping_resets_and_then_ends_bus_mastering(life, stage):
    *_, (_, _, after) = resets(life[stage])
    assert {allowed for _, allowed in bus_mastering(after)} == {False}
    assert not any(value & RCTL_EN for value in writes(after, RCTL) + writes(after, TCTL))
    assert writes(after, IMS) == []


def test_only_registers_that_the_chip_has_are_touched(life, model):
    present = {AIT, TXDCTL, WUS, *(getattr(registers, name) for name in ON_EVERY_CHIP.split())}
    present |= {*STATISTICS[::4], *MTA[::4], *RA[::4], *VFTA[::4]} - RESERVED_COUNTERS
    present = present - AFTER_THE_82544 if model == I82544 else present | AFTER_THE_82544
    for stage, events in life.items():
        touched = {event.offset for event in events if event.kind in ("read", "write")}
        assert touched, stage
        assert [hex(offset) for offset in touched - present] == [], stage
    assert bool(writes(life["ethtool"], ITR)) == (model != I82544)


def test_the_eeprom_is_requested_while_it_is_clocked_except_on_the_82544(life, model):
    pins = writes(whole(life), EECD)
    assert {bool(value & EECD_REQ) for value in pins if value & EECD_SK} == {model != I82544}
    assert not pins[-1] & EECD_REQ


def is_table_write(event, tables=(MTA, RA, VFTA)):
    return event.kind == "write" and any(event.offset in table for table in tables)


def test_no_bridge_can_merge_table_writes(life):
    for first, second in pairwise(whole(life)):
        if is_table_write(first) and is_table_write(second):
            assert second.offset != first.offset + 4


def test_an_address_is_invalid_while_it_is_half_written(life):
    valid, changes = {}, 0
    for event in life["probe"] + life["open"] + life["filters"]:
        if is_table_write(event, [RA]):
            entry, is_high = divmod(event.offset, 8)
            if is_high:
                valid[entry] = bool(event.value & RAH_AV)
            else:
                assert not valid[entry]
                changes += 1
    assert changes >= len(RA[:-8:8])


@pytest.mark.parametrize("table", [MTA, VFTA], ids=["MTA", "VFTA"])
def test_only_the_82544_rewrites_the_word_below_an_odd_one(life, model, table):
    offsets = [event.offset for event in life["filters"] if is_table_write(event, [table])]
    rewritten = {after == at - 4 for at, after in pairwise([*offsets, None]) if at % 8}
    assert rewritten == {model == I82544}


def posted_buffers(guest):
    low, high, size, head, tail = read_registers(guest, *RX_RING, RDT)
    ring = list(struct.iter_unpack("<Q8x", read_memory(guest, high << 32 | low, size))) * 2
    return [address for (address,) in ring[head : head + (tail - head) % (size // DESCRIPTOR_SIZE)]]


def test_memory_is_freed_only_after_bus_mastering_has_ended(guest):
    """QEMU cannot see memory being freed, so the order comes from the kernel's own tracer."""
    pages = {address >> 12 for address in posted_buffers(guest)}
    rings = {*read_registers(guest, RDBAL, TDBAL)}
    trace = guest.run(
        f"""
        cd /sys/kernel/tracing
        echo 'r:dma_stopped pci_write_config_word at=$arg2:u32 value=$arg3:u16' >kprobe_events
        echo 'at == {PCI_COMMAND} && !(value & {BUS_MASTER})' >events/kprobes/dma_stopped/filter
        echo >trace
        echo dma_stopped dma_free dma_unmap_phys | tr ' ' '\\n' >set_event
        ip link set eth0 down
        echo >set_event
        grep -F -e dma_stopped -e {guest.pci_address} trace
        echo >kprobe_events
        """
    ).stdout
    bring_up(guest)

    def released(text, event):
        return {int(address, 16) for address in re.findall(rf"{event}: .*dma_addr=(\w+)", text)}

    before, stopped, after = trace.partition("dma_stopped")
    assert stopped
    assert (released(before, "dma_free") & rings, released(after, "dma_free") & rings) == (
        set(),
        rings,
    )
    early, late = (
        {at >> 12 for at in released(text, "dma_unmap_phys")} for text in (before, after)
    )
    assert not early & pages
    assert late & pages
