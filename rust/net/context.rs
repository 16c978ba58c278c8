// SPDX-License-Identifier: GPL-2.0

//! The calling context, where no type can prove it.

use crate::sys;

/// Whether softirqs may be switched on again here. They may not when netpoll sends or polls.
#[inline]
pub(crate) fn interrupts_are_on() -> bool {
    // SAFETY: This only looks at the state of the CPU.
    unsafe { sys::rs_interrupts_are_on() }
}

/// As [`interrupts_are_on`], for a caller that has a bug if they are not. That warns.
#[inline]
pub(super) fn expect_interrupts_on() -> bool {
    !kernel::warn_on!(!interrupts_are_on())
}

/// Runs `f` so that none of its allocations waits for storage, which may be behind this device.
pub(crate) fn without_io<R>(f: impl FnOnce() -> R) -> R {
    // SAFETY: This only sets a flag of the current task.
    let saved = unsafe { sys::memalloc_noio_save() };
    let result = f();
    // SAFETY: This undoes the call above, on the same task.
    unsafe { sys::memalloc_noio_restore(saved) };
    result
}
