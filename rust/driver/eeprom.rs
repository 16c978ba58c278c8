// SPDX-License-Identifier: GPL-2.0

//! The EEPROM as ethtool sees it: bytes, with each word little-endian.

use kernel::prelude::*;

use super::Nic;
use crate::{logic::nvm::CHECKED_WORDS, net::Rtnl};

const MAX_WORDS: usize = 256;

impl Nic<'_> {
    pub(super) fn read_eeprom(&self, rtnl: &Rtnl, offset: u32, bytes: &mut [u8]) -> Result {
        let mut buffer = [0; MAX_WORDS];
        let words = self.read_words(rtnl, &mut buffer, offset, bytes.len())?;
        let stored = words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .skip(offset as usize % 2);
        bytes
            .iter_mut()
            .zip(stored)
            .for_each(|(to, from)| *to = from);
        Ok(())
    }

    /// Writes `bytes`, and then the checksum that goes with them.
    pub(super) fn write_eeprom(&self, rtnl: &Rtnl, offset: u32, bytes: &[u8]) -> Result {
        let mut buffer = [0; MAX_WORDS];
        let words = self.read_words(rtnl, &mut buffer, offset, bytes.len())?;
        for (place, &byte) in (offset as usize % 2..usize::MAX).zip(bytes) {
            if let Some(word) = words.get_mut(place / 2) {
                let [low, high] = word.to_le_bytes();
                *word = u16::from_le_bytes(if place % 2 == 0 {
                    [byte, high]
                } else {
                    [low, byte]
                });
            }
        }

        let first = u16::try_from(offset / 2)?;
        let written = self.hw.write_eeprom(rtnl, first, words);
        // Also after a failure half way, or the card would lose its address.
        let balanced = match usize::from(first) < CHECKED_WORDS {
            true => self.balance_eeprom(rtnl),
            false => Ok(()),
        };
        written.and(balanced).inspect_err(|error| {
            self.error(fmt!("the EEPROM did not take the write: {error:?}\n"));
        })
    }

    fn balance_eeprom(&self, rtnl: &Rtnl) -> Result {
        let balance = self.hw.read_eeprom_contents(rtnl)?.balance();
        self.hw
            .write_eeprom(rtnl, CHECKED_WORDS as u16 - 1, &[balance])
    }

    /// Reads the words that `len` bytes from `offset` touch.
    fn read_words<'w>(
        &self,
        rtnl: &Rtnl,
        buffer: &'w mut [u16],
        offset: u32,
        len: usize,
    ) -> Result<&'w mut [u16]> {
        let count = len.saturating_add(offset as usize % 2).div_ceil(2);
        let words = buffer.get_mut(..count).ok_or(EINVAL)?;
        self.hw
            .read_eeprom(rtnl, u16::try_from(offset / 2)?, words)?;
        Ok(words)
    }
}
