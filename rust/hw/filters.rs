// SPDX-License-Identifier: GPL-2.0

//! Keeping the card's filter tables (section 13.5) equal to what is wanted.

use super::{regs, Hardware};
use crate::logic::{
    chip::Erratum,
    frame::Address,
    rx::filter::{Table, EXTRA_ADDRESSES},
};

const ADDRESS_VALID: u32 = 1 << 31;

/// What the card's tables hold, if `known`.
pub(super) struct Filters {
    known: bool,
    exact: [Option<Address>; 1 + EXTRA_ADDRESSES],
    hashed: Table,
    vlans: Table,
}

impl Filters {
    pub(super) const UNKNOWN: Self = Self {
        known: false,
        exact: [None; 1 + EXTRA_ADDRESSES],
        hashed: Table::EMPTY,
        vlans: Table::EMPTY,
    };

    pub(super) fn forget(&mut self) {
        self.known = false;
    }

    /// Writes what differs. A frame that both the old and the new tables admit is never lost.
    pub(super) fn sync(
        &mut self,
        hw: &Hardware<'_>,
        station: Address,
        others: &[Option<Address>; EXTRA_ADDRESSES],
        groups: &Table,
        vlans: &Table,
    ) {
        // A group that gives up its exact entry must be in the hash first, and the other way round.
        let mut both = groups.clone();
        if self.known {
            both.merge(&self.hashed);
        }
        write_table(hw, regs::MTA, &mut self.hashed, self.known, &both);

        let wanted = [Some(station)].into_iter().chain(*others);
        for (index, (held, wanted)) in self.exact.iter_mut().zip(wanted).enumerate() {
            if !self.known || *held != wanted {
                write_address(hw, index, wanted);
                *held = wanted;
            }
        }

        write_table(hw, regs::MTA, &mut self.hashed, true, groups);
        write_table(hw, regs::VFTA, &mut self.vlans, self.known, vlans);
        self.known = true;
    }
}

fn write_table(hw: &Hardware<'_>, base: usize, held: &mut Table, known: bool, wanted: &Table) {
    let old = known.then_some(&*held);
    wanted.write_changes(
        old,
        hw.chip.suffers(Erratum::OddTableWrite),
        |index, word| {
            hw.regs
                .write_at(base.wrapping_add(index.wrapping_mul(4)), word);
        },
    );
    held.clone_from(wanted);
}

/// The entry is invalid while it is half written. The flushes keep bridges from merging writes.
fn write_address(hw: &Hardware<'_>, index: usize, address: Option<Address>) {
    let low = regs::RA.wrapping_add(index.wrapping_mul(8));
    let high = low.wrapping_add(4);
    let write = |offset, value| {
        hw.regs.write_at(offset, value);
        hw.regs.flush();
    };
    write(high, 0);
    if let Some([a, b, c, d, e, f]) = address {
        write(low, u32::from_le_bytes([a, b, c, d]));
        write(high, u32::from_le_bytes([e, f, 0, 0]) | ADDRESS_VALID);
    }
}
