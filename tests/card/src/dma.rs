// SPDX-License-Identifier: GPL-2.0

//! The card's reach into the guest's memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::rules::Rule;
use crate::Port;

struct Window {
    size: u64,
    file: File,
    offset: u64,
}

/// The files behind the guest's memory, by bus address.
#[derive(Default)]
pub struct Memory(BTreeMap<u64, Window>);

impl Memory {
    pub fn map(&mut self, address: u64, size: u64, file: File, offset: u64) {
        self.0.insert(address, Window { size, file, offset });
    }

    pub fn unmap(&mut self, address: u64, size: u64) {
        self.0
            .retain(|start, _| !(address..address.saturating_add(size)).contains(start));
    }

    /// Calls `copy` with each piece's file, place in the file, and place in the transfer.
    fn transfer(
        &self,
        address: u64,
        length: usize,
        mut copy: impl FnMut(&File, u64, std::ops::Range<usize>) -> std::io::Result<()>,
    ) -> Option<()> {
        let mut done = 0;
        while done < length {
            let address = address.checked_add(done as u64)?;
            let (start, window) = self.0.range(..=address).next_back()?;
            let room = window
                .size
                .checked_sub(address - start)
                .filter(|room| *room > 0)?;
            let end = length.min(done + room as usize);
            copy(&window.file, window.offset + (address - start), done..end).ok()?;
            done = end;
        }
        Some(())
    }
}

impl Port {
    pub(crate) fn may_dma(&self) -> bool {
        self.answers() && self.config.is_bus_master() && self.rules.fatal.is_none()
    }

    pub(crate) fn dma_read(&mut self, address: u64, data: &mut [u8]) {
        let done = self
            .memory
            .transfer(address, data.len(), |file, at, piece| {
                file.read_exact_at(&mut data[piece], at)
            });
        self.judge_dma(address, data.len(), done.is_some());
    }

    pub(crate) fn dma_write(&mut self, address: u64, data: &[u8]) {
        // After a breach the address may be anyone's.
        if self.rules.fatal.is_none() {
            let done = self
                .memory
                .transfer(address, data.len(), |file, at, piece| {
                    file.write_all_at(&data[piece], at)
                });
            self.judge_dma(address, data.len(), done.is_some());
        }
    }

    /// For an area that the card may come to write.
    pub(crate) fn judge_64k(&mut self, what: &str, address: u64, length: u64) {
        if self.chip.has_64k_erratum() {
            self.rules.check(
                Rule::Dma64K,
                address % 0x1_0000 + length <= 0x1_0000,
                || format!("{what} of {length} bytes at {address:#x} crosses a 64 KiB boundary"),
            );
        }
    }

    fn judge_dma(&mut self, address: u64, length: usize, answered: bool) {
        if !self.in_pcix_mode() {
            let is_low = address.saturating_add(length as u64) <= 1 << 32;
            self.rules.check(Rule::Dma32Bit, is_low, || {
                format!("DMA at {address:#x}, outside PCI-X mode")
            });
        }
        self.rules.check(Rule::DmaAddress, answered, || {
            format!("DMA of {length} bytes at {address:#x}, where there is no memory")
        });
    }
}
