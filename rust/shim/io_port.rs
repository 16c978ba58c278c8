// SPDX-License-Identifier: GPL-2.0

//! A PCI function's I/O-port BAR, which `kernel::pci::Bar` would access as memory.

use kernel::prelude::*;

use super::pci::{as_raw, Function};
use crate::sys;

/// # Invariants
///
/// `base` maps at least `SIZE` bytes of BAR `bar` of `device`, which this has reserved.
pub(crate) struct IoPorts<'a, const SIZE: usize> {
    device: &'a kernel::pci::Device,
    bar: c_int,
    base: *mut c_void,
}

// SAFETY: Ports may be written and released from any thread.
unsafe impl<const SIZE: usize> Send for IoPorts<'_, SIZE> {}
// SAFETY: A write to a port is one access, and changes nothing in memory.
unsafe impl<const SIZE: usize> Sync for IoPorts<'_, SIZE> {}

impl<'a, const SIZE: usize> IoPorts<'a, SIZE> {
    /// Maps the function's first I/O BAR, if it has one that the platform can use.
    pub(crate) fn find(function: &Function<'a>, name: &'static CStr) -> Option<Self> {
        let (device, raw) = (function.device(), as_raw(function.device()));
        // SAFETY: The device is valid.
        let bars = unsafe { sys::pci_select_bars(raw, sys::IORESOURCE_IO as usize) };
        let bar = bars.trailing_zeros();
        if !function.decodes_ports || device.resource_len(bar).ok()? < SIZE as u64 {
            return None;
        }

        let bar = bar as c_int;
        // SAFETY: The BAR exists. It is released again if it cannot be mapped.
        unsafe {
            if sys::pci_request_region(raw, bar, name.as_char_ptr()) != 0 {
                return None;
            }
            let base = sys::pci_iomap(raw, bar, 0);
            if base.is_null() {
                sys::pci_release_region(raw, bar);
                return None;
            }
            Some(Self { device, bar, base })
        }
    }

    pub(crate) fn write32<const OFFSET: usize>(&self, value: u32) {
        const { assert!(OFFSET % 4 == 0 && OFFSET + 4 <= SIZE) };
        // SAFETY: The port is inside the mapping.
        unsafe { sys::iowrite32(value, self.base.wrapping_byte_add(OFFSET)) };
    }
}

impl<const SIZE: usize> Drop for IoPorts<'_, SIZE> {
    fn drop(&mut self) {
        let raw = as_raw(self.device);
        // SAFETY: By the invariants both undo what `find` did.
        unsafe {
            sys::pci_iounmap(raw, self.base);
            sys::pci_release_region(raw, self.bar);
        }
    }
}
