// SPDX-License-Identifier: GPL-2.0

//! Messages in the kernel log that name the interface, and the classes of `ethtool -s msglvl`.

use kernel::{fmt, prelude::*};

use super::netdev::NetDevice;
use crate::sys;

pub(crate) const DRIVER: u32 = 1 << sys::NETIF_MSG_DRV_BIT;
pub(crate) const PROBE: u32 = 1 << sys::NETIF_MSG_PROBE_BIT;
pub(crate) const LINK: u32 = 1 << sys::NETIF_MSG_LINK_BIT;
pub(crate) const TX_ERROR: u32 = 1 << sys::NETIF_MSG_TX_ERR_BIT;

impl NetDevice {
    /// Logs an error. The text must end in a newline.
    pub(crate) fn error(&self, text: fmt::Arguments<'_>) {
        self.print(sys::KERN_ERR, text);
    }

    pub(crate) fn warn(&self, text: fmt::Arguments<'_>) {
        self.print(sys::KERN_WARNING, text);
    }

    pub(crate) fn info(&self, text: fmt::Arguments<'_>) {
        self.print(sys::KERN_INFO, text);
    }

    fn print(&self, level: &[u8; 3], text: fmt::Arguments<'_>) {
        // SAFETY: The device is valid, `level` is a `KERN_*` string, and `%pA` takes a pointer to
        // `fmt::Arguments`.
        unsafe {
            sys::netdev_printk(
                level.as_ptr(),
                self.as_raw(),
                c"%pA".as_char_ptr(),
                core::ptr::from_ref(&text).cast::<c_void>(),
            );
        }
    }
}
