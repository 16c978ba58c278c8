// SPDX-License-Identifier: GPL-2.0

//! The address and VLAN filters.

use crate::checksum::be16;
use crate::chip::Chip;
use crate::registers::*;
use crate::rules::Rule;
use crate::setup::Quirk;
use crate::Port;

pub(crate) const BROADCAST: [u8; 6] = [0xff; 6];
const RAH_SOURCE: u32 = 1 << 16;
const TAG_CFI: u16 = 1 << 12;

/// How a frame's address got through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passed {
    Exactly,
    /// Only by its hash, so that software must look again.
    Inexactly,
}

pub(crate) fn is_group(frame: &[u8]) -> bool {
    frame[0] & 1 != 0
}

impl Port {
    pub(crate) fn write_filter(&mut self, offset: u32, value: u32) {
        if (RA..VFTA).contains(&offset) {
            if offset < RA + 4 * 8 || !self.setup.has(Quirk::FourAddresses) {
                self.regs.store(offset, value);
            }
            return;
        }
        self.regs.store(offset, value);
        self.mac.damaged.remove(&offset);
        if self.chip == Chip::I82544 && offset & 4 != 0 {
            // Intel's driver clears these tables upwards, so the word cannot be getting noise.
            let even = offset - 4;
            self.regs[even] = value;
            if self.regs.written(even).is_some_and(|meant| meant != value) {
                self.mac.damaged.insert(even);
            } else {
                self.mac.damaged.remove(&even);
            }
        }
    }

    pub(crate) fn judge_filters(&mut self) {
        if self.chip == Chip::I82544 {
            let (now, damaged) = (self.moment(), self.mac.damaged.first().copied());
            let intact = self.regs.has(RCTL, rctl::EN).then_some(damaged.is_none());
            self.rules
                .check_lasting(Rule::FilterOddWord, now, intact, || {
                    let word = damaged.map(name).unwrap_or_default();
                    format!("{word} was damaged by a write to the next word, and not written again")
                });
        }
    }

    pub(crate) fn tag_of(&self, frame: &[u8]) -> Option<u16> {
        be16(frame, 14).filter(|_| be16(frame, 12) == Some(self.regs[VET] as u16))
    }

    /// The EtherType and what follows it, behind one tag at most.
    pub(crate) fn payload<'a>(&self, frame: &'a [u8]) -> Option<(u16, &'a [u8])> {
        let at = if self.tag_of(frame).is_some() { 16 } else { 12 };
        Some((be16(frame, at)?, &frame[at + 2..]))
    }

    pub(crate) fn filter(&mut self, frame: &[u8]) -> Option<Passed> {
        let promiscuous = self.regs.has(
            RCTL,
            if is_group(frame) {
                rctl::MPE
            } else {
                rctl::UPE
            },
        );
        let broadcast = frame[..6] == BROADCAST && self.regs.has(RCTL, rctl::BAM);
        let passed = if promiscuous || broadcast || self.matches_exactly(frame) {
            Passed::Exactly
        } else if is_group(frame) && self.matches_hash(frame) {
            Passed::Inexactly
        } else {
            return None;
        };
        self.passes_vlan_filter(frame).then_some(passed)
    }

    pub(crate) fn matches_exactly(&self, frame: &[u8]) -> bool {
        (RA..RA + 16 * 8).step_by(8).any(|low| {
            let at = if self.regs.has(low + 4, RAH_SOURCE) {
                6
            } else {
                0
            };
            self.regs.has(low + 4, RAH_AV) && frame[at..at + 6] == self.regs.address(low)
        })
    }

    pub(crate) fn matches_hash(&mut self, frame: &[u8]) -> bool {
        let shift = [4, 3, 2, 0][((self.regs[RCTL] >> rctl::MO_SHIFT) & 3) as usize];
        self.look_up(MTA, u16::from_le_bytes([frame[4], frame[5]]) >> shift)
    }

    pub(crate) fn passes_vlan_filter(&mut self, frame: &[u8]) -> bool {
        let Some(tag) = self
            .tag_of(frame)
            .filter(|_| self.regs.has(RCTL, rctl::VFE))
        else {
            return true;
        };
        let cfi_differs = (tag & TAG_CFI != 0) != self.regs.has(RCTL, rctl::CFI);
        !(cfi_differs && self.regs.has(RCTL, rctl::CFIEN)) && self.look_up(VFTA, tag)
    }

    /// The low 12 bits of `bit` choose one of the table's.
    fn look_up(&mut self, table: u32, bit: u16) -> bool {
        let word = table + 4 * u32::from((bit >> 5) & 0x7f);
        self.rules.check(
            Rule::FilterUndefined,
            self.regs.written(word).is_some(),
            || {
                format!(
                    "a frame was judged by {}, which was not written since the reset",
                    name(word)
                )
            },
        );
        self.regs.has(word, 1 << (bit & 31))
    }
}
