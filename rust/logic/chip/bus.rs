// SPDX-License-Identifier: GPL-2.0

//! The bus that the card found itself on.

use core::fmt;

/// Mode, width and clock of the slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bus {
    pub(crate) pcix: bool,
    pub(crate) width: u8,
    pub(crate) mhz: u8,
}

impl Bus {
    /// Decodes the fields of `STATUS`.
    pub(crate) fn new(pcix: bool, wide: bool, pci_66: bool, pcix_speed: u32) -> Self {
        Self {
            pcix,
            width: if wide { 64 } else { 32 },
            mhz: match (pcix, pcix_speed) {
                (false, _) if !pci_66 => 33,
                (false, _) | (true, 0) => 66,
                (true, 1) => 100,
                (true, _) => 133,
            },
        }
    }

    /// Width of a DMA address. On plain PCI some cards and bridges hang on 64-bit addresses.
    pub(crate) fn dma_bits(self) -> u32 {
        if self.pcix {
            64
        } else {
            32
        }
    }
}

impl fmt::Display for Bus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.pcix { "PCI-X" } else { "PCI" };
        write!(f, "{mode} {}-bit {} MHz", self.width, self.mhz)
    }
}

/// Whether the device may write to `len` bytes at `address`.
///
/// The 82545EM and 82546EB cannot write across a 64 KiB boundary (erratum 23), and no chip's ring
/// may span a 4 GiB one, so the stricter rule serves all.
pub(crate) fn is_writable_span(address: u64, len: u64) -> bool {
    const BOUNDARY: u64 = 64 * 1024;
    len <= BOUNDARY - address % BOUNDARY
}
