// SPDX-License-Identifier: GPL-2.0

//! A level-triggered line, over vfio's event file.
//!
//! An event makes QEMU raise the line. At the guest's next access to a BAR it lowers the line
//! again, and unmasks us.

use std::fs::File;
use std::io::{Read, Write};

#[derive(Default)]
pub struct Intx {
    /// QEMU makes it non-blocking.
    pub event: Option<File>,
    pub masked: bool,
}

impl Intx {
    pub fn follow(&mut self, line: bool) {
        let Some(event) = &mut self.event else {
            return;
        };
        if line && !self.masked {
            self.masked = event.write_all(&1u64.to_ne_bytes()).is_ok();
        } else if !line && self.masked {
            // Takes back an event that QEMU has not seen. It would raise a line that nothing lowers.
            self.masked = event.read(&mut [0; 8]).is_err();
        }
    }
}
