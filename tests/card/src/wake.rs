// SPDX-License-Identifier: GPL-2.0

//! The wake-up filters, and PME.

use crate::checksum::{be16, IPV4, IPV6};
use crate::filter::{is_group, BROADCAST};
use crate::registers::*;
use crate::Port;

pub(crate) const APME: u32 = 1 << 0;
const PME_EN: u32 = 1 << 1;
const PME_STATUS: u32 = 1 << 2;
const APMPME: u32 = 1 << 3;

/// The same in WUFC and WUS.
const LNKC: u32 = 1 << 0;
const MAG: u32 = 1 << 1;
const EX: u32 = 1 << 2;
const MC: u32 = 1 << 3;
const BC: u32 = 1 << 4;
const ARP: u32 = 1 << 5;
const DIRECTED_IPV4: u32 = 1 << 6;
const DIRECTED_IPV6: u32 = 1 << 7;
const FLX0: u32 = 1 << 16;

const IPAV_V60: u32 = 1 << 16;
const ETHERTYPE_ARP: u16 = 0x0806;
const ARP_REQUEST: u16 = 1;

impl Port {
    /// WUC and PMCSR show the same two bits.
    pub(crate) fn pmcsr_high_byte(&self) -> u8 {
        (u8::from(self.regs.has(WUC, PME_STATUS)) << 7) | u8::from(self.regs.has(WUC, PME_EN))
    }

    pub(crate) fn write_pmcsr_high_byte(&mut self, byte: u8) {
        let bits = u32::from(byte >> 7) * PME_STATUS + u32::from(byte & 1) * PME_EN;
        self.write_wuc(self.regs[WUC] & (APME | APMPME) | bits);
    }

    pub(crate) fn write_wuc(&mut self, value: u32) {
        self.regs.store(WUC, value);
        self.regs[WUC] &= !(value & PME_STATUS);
    }

    /// The level of PME#.
    pub(crate) fn pme(&self) -> bool {
        self.regs.has(WUC, PME_STATUS) && self.regs.has(WUC, PME_EN | APMPME)
    }

    pub(crate) fn wake_on_link_change(&mut self) {
        if self.regs.has(WUC, PME_EN) && self.regs.has(WUFC, LNKC) && !self.regs.has(WUS, LNKC) {
            self.regs[WUS] |= LNKC;
            self.regs[WUC] |= PME_STATUS;
        }
    }

    pub(crate) fn wake_on_frame(&mut self, frame: &[u8]) {
        let armed = self.regs.has(WUC, PME_EN) && self.regs.has(RCTL, rctl::EN);
        let mut filters = if armed { self.regs[WUFC] } else { 0 };
        if self.regs.has(WUC, APME) {
            filters |= MAG;
        }
        // After one frame the rest are ignored, until the driver clears WUS [SDM 143].
        if filters & !LNKC == 0 || self.regs.has(WUS, !LNKC) {
            return;
        }
        let is_broadcast = frame[..6] == BROADCAST;
        let is_addressed =
            is_broadcast || self.matches_exactly(frame) || armed && self.filter(frame).is_some();
        if !is_addressed || !self.passes_vlan_filter(frame) {
            return;
        }
        // RCTL.MPE is no substitute for the group's bit [SDM 144].
        let is_hashed =
            filters & MC != 0 && is_group(frame) && !is_broadcast && self.matches_hash(frame);
        let matches = [
            (MAG, self.is_magic(frame)),
            (EX, self.matches_exactly(frame)),
            (MC, is_hashed),
            (BC, is_broadcast),
            (self.match_ip(frame).unwrap_or(0), true),
        ];
        let flexible = (0..4).map(|index| (FLX0 << index, self.matches_flexible(index, frame)));
        let hits = matches.into_iter().chain(flexible).filter(|(_, hit)| *hit);
        let status = filters & hits.fold(0, |status, (bit, _)| status | bit);
        if status != 0 {
            self.regs[WUS] |= status;
            self.regs[WUC] |= PME_STATUS;
            self.regs[WUPL] = frame.len().min(2047) as u32;
            for (word, bytes) in (WUPM..WUPM + 128).step_by(4).zip(frame.chunks(4)) {
                self.regs[word] = bytes
                    .iter()
                    .rev()
                    .fold(0, |word, byte| (word << 8) | u32::from(*byte));
            }
        }
    }

    fn is_magic(&self, frame: &[u8]) -> bool {
        let pattern = [&BROADCAST[..], &self.regs.address(RA).repeat(16)].concat();
        frame.windows(pattern.len()).any(|window| window == pattern)
    }

    /// The bit of the filter that finds one of the card's IP addresses in the frame.
    fn match_ip(&self, frame: &[u8]) -> Option<u32> {
        let (ethertype, packet) = self.payload(frame)?;
        let holds =
            |at: usize, word: u32| packet.get(at..at + 4) == Some(&self.regs[word].to_le_bytes());
        let has_ipv4 = |at| (0..4).any(|n| self.regs.has(IPAV, 1 << n) && holds(at, IP4AT + 8 * n));
        let has_ipv6 = self.regs.has(IPAV, IPAV_V60)
            && (0..4).all(|n| holds(24 + 4 * n as usize, IP6AT + 4 * n));
        match ethertype {
            ETHERTYPE_ARP if be16(packet, 6)? == ARP_REQUEST && has_ipv4(24) => Some(ARP),
            IPV4 if has_ipv4(16) => Some(DIRECTED_IPV4),
            IPV6 if has_ipv6 && self.chip.is_82540_or_later() => Some(DIRECTED_IPV6),
            _ => None,
        }
    }

    fn matches_flexible(&self, index: u32, frame: &[u8]) -> bool {
        let length = self.regs[FFLT + 8 * index].min(128);
        let agrees = |(at, byte): (u32, &u8)| {
            !self.regs.has(FFMT + 8 * at, 1 << index)
                || (self.regs[FFVT + 8 * at] >> (8 * index)) as u8 == *byte
        };
        frame.len() >= length as usize && (0..length).zip(frame).all(agrees)
    }
}
