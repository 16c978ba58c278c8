// SPDX-License-Identifier: GPL-2.0

//! Reading a statistics register that may or may not clear when read.

/// The missed-frame counters clear on silicon, but keep their value in QEMU.
#[derive(Clone, Copy, Default)]
pub(crate) struct MaybeSticky {
    /// What the register still held after the last call.
    residue: u32,
}

impl MaybeSticky {
    /// A register that clears would need a new event between each two of this many reads, and no
    /// more than that since the last call, to pass for one that does not.
    const READS: usize = 8;

    /// Returns the number of events since the last call.
    pub(crate) fn take(&mut self, mut read: impl FnMut() -> u32) -> u64 {
        let mut sum = 0u64;
        let mut previous = 0;
        for _ in 0..Self::READS {
            let value = read();
            sum = sum.wrapping_add(value.into());
            if value == 0 || value < previous {
                self.residue = 0;
                return sum;
            }
            previous = value;
        }
        let events = previous.checked_sub(self.residue).unwrap_or(previous);
        self.residue = previous;
        events.into()
    }
}
