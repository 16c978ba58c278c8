// SPDX-License-Identifier: GPL-2.0

//! Fault injection for tests. Without `--cfg fault_injection` all of it compiles to nothing.
//!
//! Each knob is a file in the module's debugfs directory, and holds a decimal number.

use kernel::{
    debugfs::Scope,
    prelude::*,
    sync::atomic::{Atomic, Relaxed},
};

const ENABLED: bool = cfg!(fault_injection);

macro_rules! knobs {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        struct Knobs {
            $($(#[$doc])* $name: Atomic<u64>,)*
        }

        static KNOBS: Knobs = Knobs { $($name: Atomic::new(0),)* };

        /// Shows the knobs in debugfs for as long as the result lives.
        pub(crate) fn expose(name: &'static CStr) -> Result<Option<Pin<KBox<Scope<()>>>>> {
            if !ENABLED {
                return Ok(None);
            }
            let scope = Scope::dir((), name, |(), dir| {
                $(dir.read_write_file(kernel::c_str!(stringify!($name)), &KNOBS.$name);)*
            });
            KBox::pin_init::<core::convert::Infallible>(scope, GFP_KERNEL).map(Some)
        }
    };
}

knobs! {
    /// How many allocations succeed before `allocation_fail` counts.
    allocation_skip,
    /// How many allocations then fail.
    allocation_fail,
    mapping_skip,
    mapping_fail,
    /// The register knobs act on offsets from this one up to, but without, `register_end`.
    register_start,
    register_end,
    /// Bits that read as zero.
    register_clear,
    /// Bits that read as one.
    register_set,
    /// Unless zero, writes are lost.
    register_lose_writes,
    /// Bits that read as zero in what the device wrote to a receive descriptor.
    descriptor_clear,
    descriptor_set,
    /// Bits that are flipped in the last byte of each ready-mapped transmit buffer.
    data_flip,
}

fn count_down(knob: &Atomic<u64>) -> bool {
    let left = knob.load(Relaxed).checked_sub(1);
    left.map(|left| knob.store(left, Relaxed)).is_some()
}

#[inline(always)]
fn attempt(skip: &Atomic<u64>, fail: &Atomic<u64>) -> Result {
    if ENABLED && !count_down(skip) && count_down(fail) {
        return Err(ENOMEM);
    }
    Ok(())
}

#[inline(always)]
pub(crate) fn allocation() -> Result {
    attempt(&KNOBS.allocation_skip, &KNOBS.allocation_fail)
}

#[inline(always)]
pub(crate) fn mapping() -> Result {
    attempt(&KNOBS.mapping_skip, &KNOBS.mapping_fail)
}

#[inline(always)]
fn affects_register(offset: usize) -> bool {
    ENABLED
        && (KNOBS.register_start.load(Relaxed)..KNOBS.register_end.load(Relaxed))
            .contains(&(offset as u64))
}

#[inline(always)]
pub(crate) fn register_read(offset: usize, value: u32) -> u32 {
    if !affects_register(offset) {
        return value;
    }
    value & !KNOBS.register_clear.load(Relaxed) as u32 | KNOBS.register_set.load(Relaxed) as u32
}

#[inline(always)]
pub(crate) fn loses_write(offset: usize) -> bool {
    affects_register(offset) && KNOBS.register_lose_writes.load(Relaxed) != 0
}

/// `word` is zero until the device has written it.
#[inline(always)]
pub(crate) fn descriptor_read(word: u64) -> u64 {
    if !ENABLED || word == 0 {
        return word;
    }
    word & !KNOBS.descriptor_clear.load(Relaxed) | KNOBS.descriptor_set.load(Relaxed)
}

#[inline(always)]
pub(crate) fn damage_data(data: &mut [u8]) {
    if let Some(last) = data.last_mut().filter(|_| ENABLED) {
        *last ^= KNOBS.data_flip.load(Relaxed) as u8;
    }
}
