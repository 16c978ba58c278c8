// SPDX-License-Identifier: GPL-2.0

//! The MicroWire EEPROM, and the chip's ways to it: the pins in EECD, EERD, and the reload.

use crate::chip::Chip;
use crate::control::Fault;
use crate::registers::*;
use crate::rules::{Rule, Rules};
use crate::setup::{Quirk, Setup};
use crate::wake::APME;
use crate::{Port, Time};

pub(crate) const SUBSYSTEM_ID: usize = 0x0b;
pub(crate) const SUBSYSTEM_VENDOR: usize = 0x0c;
const INIT_CONTROL_2: usize = 0x0f;
const INIT_CONTROL_3: [usize; 2] = [0x24, 0x14];
const CHECKSUM: usize = 0x3f;
const SUM: u16 = 0xbaba;

const SK: u32 = 1 << 0;
const CS: u32 = 1 << 1;
const DI: u32 = 1 << 2;
const DO: u32 = 1 << 3;
const REQ: u32 = 1 << 6;
const GNT: u32 = 1 << 7;
const PRES: u32 = 1 << 8;
const SIZE: u32 = 1 << 9;
const EERD_START: u32 = 1 << 0;
const EERD_DONE: u32 = 1 << 4;

const GRANT_TIME: Time = Time::from_micros(100);
const WRITE_TIME: Time = Time::from_millis(3);

/// The two bits after the start bit. With `SPECIAL`, the address begins with two more.
const SPECIAL: u32 = 0;
const WRITE: u32 = 1;
const READ: u32 = 2;
const ERASE: u32 = 3;
const EWDS: usize = 0;
const EWEN: usize = 3;

/// What has been clocked in since the start bit.
#[derive(Clone, Copy, Default)]
struct Command {
    clocks: u32,
    head: u32,
    data: u16,
}

#[derive(Default)]
pub(crate) struct Eeprom {
    pub words: Vec<u16>,
    /// Which port has asked for the pins, and when it gets them.
    owner: Option<(u8, Time)>,
    command: Option<Command>,
    write_enabled: bool,
    /// When the last write began, until the next command.
    written_at: Option<Time>,
}

impl Eeprom {
    pub fn new(setup: &Setup) -> Self {
        let mut words = vec![0xffff; setup.eeprom_words];
        // The address 02:82:54:00:00:10.
        words[..4].copy_from_slice(&[0x8202, 0x0054, 0x1000, 0]);
        words[0x07] = 0;
        words[0x0a..=INIT_CONTROL_2].copy_from_slice(&[
            0x4408,
            0x1000,
            0x8086,
            setup.card.id,
            0x8086,
            0x3000,
        ]);
        INIT_CONTROL_3.iter().for_each(|word| words[*word] = 0);
        if setup.has(Quirk::VmwareSubsystem) {
            (words[SUBSYSTEM_VENDOR], words[SUBSYSTEM_ID]) = (0x15ad, 0x0750);
        }
        setup
            .eeprom
            .iter()
            .for_each(|(word, value)| words[*word] = *value);
        if setup.eeprom.iter().all(|(word, _)| *word != CHECKSUM) {
            words[CHECKSUM] = words[..CHECKSUM]
                .iter()
                .fold(SUM, |rest, w| rest.wrapping_sub(*w));
        }
        Self {
            words,
            ..Self::default()
        }
    }

    pub fn release(&mut self, function: u8) {
        if self.owner.is_none_or(|(owner, _)| owner == function) {
            (self.owner, self.command) = (None, None);
        }
    }

    fn is_granted(&self, function: u8, now: Time) -> bool {
        self.owner
            .is_some_and(|(owner, from)| owner == function && now >= from)
    }

    fn address_bits(&self) -> u32 {
        self.words.len().ilog2()
    }

    /// The opcode, the address, and the clocks since them.
    fn decode(&self, command: Command) -> Option<(u32, usize, u32)> {
        let data_clocks = command.clocks.checked_sub(2 + self.address_bits())?;
        let address = command.head as usize % self.words.len();
        Some((command.head >> self.address_bits(), address, data_clocks))
    }

    fn clock(&mut self, bit: bool, now: Time, rules: &mut Rules) {
        let head_bits = 2 + self.address_bits();
        if let Some(command) = &mut self.command {
            if command.clocks < head_bits {
                command.head = (command.head << 1) | u32::from(bit);
            } else {
                command.data = (command.data << 1) | u16::from(bit);
            }
            command.clocks += 1;
        } else if bit {
            self.command = Some(Command::default());
            if let Some(began) = self.written_at.take() {
                rules.check_wait(
                    Rule::EepromBusy,
                    now - began,
                    WRITE_TIME,
                    "a word was written",
                );
            }
        }
    }

    fn output(&self, now: Time) -> bool {
        match self.command.map(|command| self.decode(command)) {
            None => self
                .written_at
                .is_none_or(|began| now >= began + WRITE_TIME),
            Some(Some((READ, _, 0))) => false,
            Some(Some((READ, address, clocks))) => {
                let bit = clocks as usize - 1;
                (self.words[(address + bit / 16) % self.words.len()] << (bit % 16)) & 0x8000 != 0
            }
            Some(_) => true,
        }
    }

    fn deselect(&mut self, now: Time, rules: &mut Rules) {
        let Some(command) = self.command.take() else {
            return;
        };
        let (decoded, bits) = (self.decode(command), self.address_bits());
        // The two sizes differ by two address bits, so the other's commands end two clocks off.
        let fits = decoded.filter(|(opcode, _, clocks)| match *opcode {
            READ => !matches!(clocks % 16, 2 | 14),
            WRITE => *clocks == 16,
            _ => *clocks != 2,
        });
        rules.check(Rule::EepromAddressWidth, fits.is_some(), || {
            format!(
                "a command of {} clocks, to a part with {bits} address bits",
                command.clocks + 1
            )
        });
        match fits {
            Some((SPECIAL, address, _)) => match address >> (bits - 2) {
                EWEN => self.write_enabled = true,
                EWDS => self.write_enabled = false,
                _ => {}
            },
            Some((opcode @ (WRITE | ERASE), address, _)) => {
                let what = || format!("word {address:#x} was written without EWEN");
                if rules.check(Rule::EepromWriteEnable, self.write_enabled, what) {
                    self.words[address] = if opcode == WRITE {
                        command.data
                    } else {
                        0xffff
                    };
                    self.written_at = Some(now);
                }
            }
            _ => {}
        }
    }
}

impl Port {
    pub(crate) fn read_eecd(&mut self) -> u32 {
        self.arbitrate();
        let eeprom = self.eeprom.lock().unwrap();
        let mut value = self.regs[EECD];
        if value & CS != 0 && eeprom.output(self.now) {
            value |= DO;
        }
        if !self.chip.is_82540_or_later() {
            return value & !REQ;
        }
        if eeprom.is_granted(self.function, self.now) {
            value |= GNT;
        }
        value | PRES | if eeprom.words.len() > 64 { SIZE } else { 0 }
    }

    pub(crate) fn write_eecd(&mut self, value: u32) {
        let (rising, falling) = (value & !self.regs[EECD], !value & self.regs[EECD]);
        self.regs.store(EECD, value);
        let mut eeprom = self.eeprom.lock().unwrap();
        let needs_grant = self.chip.is_82540_or_later();
        let connected = !needs_grant || eeprom.is_granted(self.function, self.now);
        if needs_grant && rising & (CS | SK) != 0 {
            self.rules.check(Rule::EepromGrant, connected, || {
                "the EEPROM's pins were driven without EECD.EE_GNT".into()
            });
        }
        if connected && falling & CS != 0 {
            eeprom.deselect(self.now, &mut self.rules);
        } else if connected && value & CS != 0 && rising & SK != 0 {
            eeprom.clock(value & DI != 0, self.now, &mut self.rules);
        }
        if needs_grant && value & REQ == 0 {
            eeprom.release(self.function);
        }
        drop(eeprom);
        self.arbitrate();
    }

    fn arbitrate(&mut self) {
        if self.regs.has(EECD, REQ) && !self.faults.contains(&Fault::NoEepromGrant) {
            let mut eeprom = self.eeprom.lock().unwrap();
            eeprom
                .owner
                .get_or_insert((self.function, self.now + GRANT_TIME));
        }
    }

    pub(crate) fn write_eerd(&mut self, value: u32) {
        self.regs[EERD] = 0;
        self.regs.store(EERD, value);
        let eeprom = self.eeprom.lock().unwrap();
        // The chip cannot read while its own software holds the pins.
        if value & EERD_START != 0 && !eeprom.is_granted(self.function, self.now) {
            let word = eeprom.words[(value >> 8) as usize % eeprom.words.len()];
            self.regs[EERD] |= (u32::from(word) << 16) | EERD_DONE;
        }
    }

    pub(crate) fn load_from_eeprom(&mut self) {
        let eeprom = self.eeprom.lock().unwrap();
        let word = |index: usize| u32::from(eeprom.words[index]);
        self.regs[RA] = (word(1) << 16) | word(0);
        self.regs[RA + 4] = RAH_AV | word(2) ^ (u32::from(self.function) << 8);
        let apm = match self.chip {
            Chip::I82544 => word(INIT_CONTROL_2) & (1 << 2),
            _ => word(INIT_CONTROL_3[usize::from(self.function)]) & (1 << 10),
        };
        self.regs[WUC] = self.regs[WUC] & !APME | if apm != 0 { APME } else { 0 };
    }
}
