// SPDX-License-Identifier: GPL-2.0

//! The receive filters: exact addresses, the multicast hash and the VLAN table.

use crate::logic::frame::Address;

/// Exact entries beside the station's own. The chip's last entry is left to management firmware.
pub(crate) const EXTRA_ADDRESSES: usize = 14;

pub(crate) const TABLE_WORDS: usize = 128;

/// The 4096 bits of `MTA` or `VFTA`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Table(pub(crate) [u32; TABLE_WORDS]);

impl Table {
    pub(crate) const EMPTY: Self = Self([0; TABLE_WORDS]);
    pub(crate) const FULL: Self = Self([!0; TABLE_WORDS]);

    /// Sets or clears the bit that the low 12 bits of `bit` select.
    pub(crate) fn set(&mut self, bit: u16, value: bool) {
        let word = &mut self.0[usize::from(bit / 32) % TABLE_WORDS];
        let mask = 1 << (bit % 32);
        *word = if value { *word | mask } else { *word & !mask };
    }

    /// Whether a VLAN table has any VLAN. Priority-tagged frames, with ID 0, belong to none.
    pub(crate) fn has_vlans(&self) -> bool {
        self.0[0] > 1 || self.0[1..].iter().any(|&word| word != 0)
    }

    /// Adds the bits of `other`.
    pub(crate) fn merge(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
    }

    /// Calls `write` with the index and value of each word in which the device, which holds `old`
    /// if that is known, must change.
    ///
    /// Going downwards keeps bridges from merging the writes. It also lets the word that an 82544
    /// damages on an odd write be put right by the very next one.
    pub(crate) fn write_changes(
        &self,
        old: Option<&Self>,
        odd_write_damages: bool,
        mut write: impl FnMut(usize, u32),
    ) {
        let mut damaged = false;
        for (index, &word) in self.0.iter().enumerate().rev() {
            let due = damaged || old.and_then(|old| old.0.get(index)) != Some(&word);
            if due {
                write(index, word);
            }
            damaged = due && odd_write_damages && index % 2 == 1;
        }
    }
}

/// The bit of the multicast table for `address`, with `RCTL.MO` at zero.
pub(crate) fn multicast_hash(address: &Address) -> u16 {
    u16::from_le_bytes([address[4], address[5]]) >> 4
}

/// The addresses to receive beside the station's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Addresses {
    pub(crate) exact: [Option<Address>; EXTRA_ADDRESSES],
    pub(crate) hashed: Table,
    /// There are more unicast addresses than entries, so all unicast must be taken.
    pub(crate) unicast_overflow: bool,
}

impl Addresses {
    pub(crate) const NONE: Self = Self {
        exact: [None; EXTRA_ADDRESSES],
        hashed: Table::EMPTY,
        unicast_overflow: false,
    };

    /// Takes new lists. Unicast has first call on the exact entries; the other groups are hashed.
    ///
    /// An address that stays keeps its entry where it can, since rewriting one drops frames.
    pub(crate) fn update(
        &mut self,
        unicast: impl Iterator<Item = Address> + Clone,
        multicast: impl Iterator<Item = Address> + Clone,
    ) {
        let is_unicast = |address: Address| unicast.clone().any(|other| other == address);
        for entry in &mut self.exact {
            *entry = entry.filter(|&old| is_unicast(old) || multicast.clone().any(|a| a == old));
        }

        self.unicast_overflow = false;
        for address in unicast.clone() {
            let placed = self.place(address, |entry| entry.is_none())
                || self.place(address, |entry| !entry.is_some_and(is_unicast));
            self.unicast_overflow |= !placed;
        }

        self.hashed = Table::EMPTY;
        for address in multicast {
            if !self.place(address, |entry| entry.is_none()) {
                self.hashed.set(multicast_hash(&address), true);
            }
        }
    }

    fn place(&mut self, address: Address, is_free: impl Fn(Option<Address>) -> bool) -> bool {
        if self.exact.contains(&Some(address)) {
            return true;
        }
        let entry = self.exact.iter_mut().find(|entry| is_free(**entry));
        entry.map(|entry| *entry = Some(address)).is_some()
    }
}
