"""Each of the driver's workarounds that the model has a rule for, and how to build without it."""

import re
import shutil
import subprocess
from typing import NamedTuple

from rig.paths import BUILD, CHECKOUT

COPY = BUILD / "without-workarounds"


class Workaround(NamedTuple):
    name: str
    rule: str
    card: str
    edits: dict[str, tuple[str, str]]
    """By file: the first place of an expression, and what a driver without it would have."""
    provoke: str = ""
    """What to do, beyond opening the interface, to meet the fault."""


def without(name, rule, card, file, expression, instead, provoke=""):
    return Workaround(name, rule, card, {file: (expression, instead)}, provoke)


RESET, PLAN, SETUP = "hw/reset.rs", "logic/tx/plan.rs", "phy/setup.rs"
TRANSMITTER, MICROWIRE = "driver/datapath/tx/transmitter.rs", "logic/nvm/microwire.rs"

REOPEN = "for _ in 1 2 3 4 5; do ip link set eth0 down; ip link set eth0 up; done"
TSO = "linked; head -c 200000 /dev/zero | socat -u - TCP:$PEER:9; ping -c 2 -i 0.2 $PEER"
JUMBO = "ip link set eth0 mtu 9000; linked; ping -c 1 -W 0.1 -s 8000 $PEER"
UDP = "linked; echo >/dev/udp/$PEER/9"
FORCE = "linked; ethtool -s eth0 autoneg off duplex full speed"
# A state is a breach once it has lasted through time and register accesses.
LINGER = "for _ in $(seq 40); do ethtool -S eth0 >/dev/null; sleep 0.2; done"
WRITE = "for n in 1 2 3 4; do ethtool -E eth0 magic 0x100e8086 offset 64 length 1 value $n; done"
VLANS = "for id in 10 40; do ip link add v$id link eth0 type vlan id $id; done"

# fmt: off
WORKAROUNDS = (
    without("downward-writes", "write-merge", "1099", "hw/rings.rs",
            "regs.write(TDBAL::from(tx.0.address() as u32))",
            "regs.write(TDBAL::from(tx.0.address() as u32));"
            "regs.write(TDBAH::from((tx.0.address() >> 32) as u32))"),
    without("no-itr", "missing-register", "1008", "hw/irq.rs",
            "self.chip.has(Feature::Itr)", "true"),
    without("stop-before-reset", "reset-quiesce", "100e", RESET,
            "self.regs.write(RCTL::zeroed())", "", REOPEN),
    without("wait-before-reset", "reset-drain", "100e", RESET,
            "fsleep(Delta::from_millis(10))", "", REOPEN),
    without("wait-after-reset", "reset-recovery", "100e", RESET,
            "fsleep(Delta::from_millis(5))", "", REOPEN),
    without("reset-by-port", "reset-path", "100e", RESET, "self.chip.reset", "Reset::Memory"),
    without("reset-by-shadow", "reset-path", "1099", RESET,
            "self.regs.write(CTRL_SHADOW::from(command.into_raw()))", "self.regs.write(command)"),
    without("reload-eeprom", "eeprom-reload", "1008", RESET,
            "self.chip.has(Feature::AutoRead)", "true"),
    without("short-reads", "pcix-read-count", "1008", RESET,
            "self.chip.suffers(Erratum::LongPcixRead)", "false",
            f"ip link set eth0 down; setpci -d 8086:1008 CAP07+2.w=c:c; {REOPEN}"),
    without("strict-ordering", "relaxed-ordering", "1099", RESET,
            "self.board.needs_strict_ordering", "false"),
    without("whole-ring-address", "ring-undefined", "100e", "hw/rings.rs",
            "regs.write(RDBAH::from((rx.0.address() >> 32) as u32))", ""),
    without("32-bit-dma", "dma-32-bit", "100e", "driver/pci.rs", "hw.bus.dma_bits()", "64", TSO),
    Workaround("full-buffers", "rx-buffer-size", "100e", {
        "logic/queue_config.rs": ("mtu > frame::STANDARD_MTU || accept_all", "false"),
        "hw/mac.rs": ("self.activity != Activity::Running(RxBuffers::Standard)", "true"),
    }, "ip link set eth0 mtu 9000; linked; ping -f -c 300 $PEER"),
    without("4096-bytes", "tx-descriptor-size", "100e", PLAN,
            "limit.min(self.first_limit)", "16000", JUMBO),
    without("four-segments", "tx-descriptor-size", "100e", PLAN,
            "descriptor_limit(it.mss)", "MAX_DATA_LEN", f"ip link set eth0 mtu 576; {TSO}"),
    without("padding", "tx-padding", "100e", TRANSMITTER,
            "len.max(MIN_LEN.into())", "len", "linked"),
    without("context-after-reset", "tx-context", "100e", TRANSMITTER,
            "self.planner.abandon()", "", f"{UDP}; ip link set eth0 mtu 9000; {UDP}"),
    without("tso-tail", "tso-sentinel", "100e", PLAN,
            "self.split_tail && size == self.remaining", "false", TSO),
    without("split-after-tso", "after-tso", "100e", PLAN,
            "chip.suffers(Erratum::EarlyWriteBackAfterTso)", "false", TSO),
    without("short-first-descriptor", "pcix-first-descriptor", "1099", PLAN,
            "self.first_limit", "MAX_DATA_LEN", JUMBO),
    without("end-address", "pcix-end-address", "1008", PLAN,
            "chip.suffers(Erratum::LowDwordEnd) && bus.pcix", "false", "linked"),
    without("tables-after-reset", "filter-undefined", "100e", "hw/mac.rs",
            "self.filters.forget()", "",
            "linked; ip netns exec peer ping -c 1 -W 0.1 -I eth1 ff02::99"),
    without("odd-table-word", "filter-odd-word", "1008", "hw/filters.rs",
            "hw.chip.suffers(Erratum::OddTableWrite)", "false", f"linked; {VLANS}; {LINGER}"),
    without("release-forced-speed", "mac-speed", "100e", "driver/link/phy.rs",
            "config.link.negotiated = Some(FlowControl::default())", "",
            f"{FORCE} 100; sleep 2; ethtool -s eth0 autoneg on advertise 0x2f; {LINGER}"),
    without("resolve-pause", "pause-resolution", "100e", "driver/link/phy.rs",
            "config.link = link", "", f"ethtool -A eth0 rx on tx on; {LINGER}"),
    without("commit-by-reset", "phy-commit", "100e", SETUP,
            "reset(dev, control)?", "", f"{FORCE} 100; {LINGER}"),
    without("polarity", "phy-polarity", "1008", "driver/link/phy.rs",
            "chip.suffers(Erratum::ReversedPolarity)", "false", f"{FORCE} 10; {LINGER}"),
    without("wait-for-mdic", "mdic-busy", "100e", "hw/mdio/mdic.rs",
            "regs.read(MDIC)", "MDIC::zeroed().with_ready(true)"),
    without("eeprom-grant", "eeprom-grant", "100e", "hw/nvm/mod.rs",
            "&microwire::Eecd { arbitrated: true }", "&microwire::Eecd { arbitrated: false }"),
    without("eeprom-size", "eeprom-address-width", "1099", "hw/nvm/microwire.rs",
            "regs.read(EECD).large()", "false"),
    without("eeprom-write-enable", "eeprom-write-enable", "100e", MICROWIRE,
            "self.allow_writes(true)?", "", WRITE),
)
# fmt: on


def edited_sources():
    """The files that change, so that the module parameter `without=N` leaves out workaround N."""
    sources = {}
    for number, workaround in enumerate(WORKAROUNDS, 1):
        for file, (expression, instead) in workaround.edits.items():
            text = sources.get(file) or (CHECKOUT / "rust" / file).read_text()
            assert expression in text, f"{file} no longer has {expression}"
            is_chosen = f"crate::module_parameters::without.value() == {number}"
            choice = f"(if {is_chosen} {{ {instead} }} else {{ {expression} }})"
            sources[file] = text.replace(expression, choice, 1)
    parameter = 'params: { without: u32 { default: 0, description: "", }, },'
    for file in ("e1000.rs", "phy/m88e1000.rs"):
        text = (CHECKOUT / "rust" / file).read_text()
        sources[file] = re.sub(r'license: ".*",', rf"\g<0> {parameter}", text)
    return sources


def build():
    """Returns the folder of the modules."""
    shutil.rmtree(COPY / "rust", ignore_errors=True)
    for folder in ("rust", "scripts"):
        shutil.copytree(CHECKOUT / folder, COPY / folder, dirs_exist_ok=True)
    shutil.copy(CHECKOUT / "Kbuild", COPY)
    for file, text in edited_sources().items():
        (COPY / "rust" / file).write_text(text)
    subprocess.run([COPY / "scripts/build", "--quiet"], check=True)
    return COPY / "build"
