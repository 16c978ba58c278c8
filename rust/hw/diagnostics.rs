// SPDX-License-Identifier: GPL-2.0

//! The register dump and the register test.

use kernel::io::register::Register;

use super::{regs::*, Hardware};
use crate::logic::{
    chip::Feature,
    rx::filter::{EXTRA_ADDRESSES, TABLE_WORDS},
};

/// What a dump holds, in order. None of these changes when read.
pub(crate) const DUMPED: [usize; 32] = [
    CTRL::OFFSET,
    STATUS::OFFSET,
    RCTL::OFFSET,
    RDLEN::OFFSET,
    RDH::OFFSET,
    RDT::OFFSET,
    RDTR::OFFSET,
    TCTL::OFFSET,
    TDLEN::OFFSET,
    TDH::OFFSET,
    TDT::OFFSET,
    TIDV::OFFSET,
    CTRL_EXT::OFFSET,
    EECD::OFFSET,
    IMS::OFFSET,
    ITR::OFFSET,
    PBA::OFFSET,
    RDBAL::OFFSET,
    RDBAH::OFFSET,
    TDBAL::OFFSET,
    TDBAH::OFFSET,
    RXCSUM::OFFSET,
    TXDCTL::OFFSET,
    TIPG::OFFSET,
    FCRTL::OFFSET,
    FCRTH::OFFSET,
    MANC::OFFSET,
    LEDCTL::OFFSET,
    VET::OFFSET,
    WUFC::OFFSET,
    RA,
    RA + 4,
];

/// Registers that keep what is written to them, with the bits that do so.
const WRITABLE: [(usize, u32); 9] = [
    (VET::OFFSET, 0x0000_ffff),
    (RDBAL::OFFSET, 0xffff_fff0),
    (RDBAH::OFFSET, 0xffff_ffff),
    (RDLEN::OFFSET, 0x000f_ff80),
    (RDH::OFFSET, 0x0000_ffff),
    (RDT::OFFSET, 0x0000_ffff),
    (TDBAL::OFFSET, 0xffff_fff0),
    (TDBAH::OFFSET, 0xffff_ffff),
    (TDLEN::OFFSET, 0x000f_ff80),
];

impl Hardware<'_> {
    /// A register that the chip lacks shows as zero.
    pub(crate) fn dump_registers(&self, words: &mut [u32]) {
        for (word, offset) in words.iter_mut().zip(DUMPED) {
            let present = match offset {
                ITR::OFFSET => self.chip.has(Feature::Itr),
                MANC::OFFSET => self.chip.has(Feature::Manc),
                LEDCTL::OFFSET => self.chip.has(Feature::Ledctl),
                _ => true,
            };
            *word = if present {
                self.regs.read_at(offset)
            } else {
                0
            };
        }
    }

    /// Returns the offset of a register that does not hold a pattern, if there is one.
    ///
    /// The card must be idle, and needs a reset afterwards.
    pub(crate) fn find_faulty_register(&self) -> Option<usize> {
        let words = |base: usize, count| {
            (0..count).map(move |n: usize| base.wrapping_add(n.wrapping_mul(4)))
        };
        let tables = words(MTA, TABLE_WORDS).chain(words(VFTA, TABLE_WORDS));
        let addresses = words(RA, 2 * (1 + EXTRA_ADDRESSES)).map(|offset| match offset % 8 {
            0 => (offset, !0),
            _ => (offset, 0x8000_ffff),
        });
        let mut all = WRITABLE
            .into_iter()
            .chain(addresses)
            .chain(tables.map(|offset| (offset, !0)));
        all.find(|&(offset, bits)| {
            [0x5555_5555, 0xaaaa_aaaa, !0, 0]
                .into_iter()
                .any(|pattern: u32| {
                    self.regs.write_at(offset, pattern & bits);
                    self.regs.read_at(offset) & bits != pattern & bits
                })
        })
        .map(|(offset, _)| offset)
    }
}
