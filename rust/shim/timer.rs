// SPDX-License-Identifier: GPL-2.0

//! A timer that can be started again and again, and whose handler may borrow.
//!
//! C header: [`include/linux/hrtimer.h`](srctree/include/linux/hrtimer.h)

use core::ops::Deref;
use kernel::{prelude::*, time::Delta, types::Opaque};

use super::hold::Hold;
use crate::sys;

const MODE: sys::hrtimer_mode = sys::hrtimer_mode_HRTIMER_MODE_REL_SOFT;

/// What happens when a [`Timer`] expires, in softirq context.
pub(crate) trait Expire: Sized + Send + Sync {
    fn expired(timer: &Timer<'_, Self>);
}

/// A timer with its handler, to which it dereferences. Dropping it cancels it.
///
/// # Invariants
///
/// `raw` is set up with [`Self::callback`].
#[pin_data(PinnedDrop)]
#[repr(C)]
pub(crate) struct Timer<'a, H: Expire> {
    #[pin]
    raw: Opaque<sys::hrtimer>,
    #[pin]
    handler: H,
    _hold: Hold<'a>,
}

// SAFETY: The handler is `Send`, and an `hrtimer` may be cancelled on any CPU.
unsafe impl<H: Expire> Send for Timer<'_, H> {}

// SAFETY: The handler is `Sync`, and an `hrtimer` has its own lock.
unsafe impl<H: Expire> Sync for Timer<'_, H> {}

impl<'a, H: Expire + 'a> Timer<'a, H> {
    pub(crate) fn new(hold: Hold<'a>, handler: impl PinInit<H>) -> impl PinInit<Self> {
        pin_init!(Self {
            raw <- Opaque::ffi_init(|raw| {
                let clock = sys::CLOCK_MONOTONIC as c_int;
                // SAFETY: The place is pinned, and the callback is made for the type around it.
                unsafe { sys::hrtimer_setup(raw, Some(Self::callback), clock, MODE) }
            }),
            handler <- handler,
            _hold: hold,
        })
    }
}

impl<H: Expire> Timer<'_, H> {
    /// Starts the timer, or moves it if it is running.
    pub(crate) fn start(&self, delay: Delta) {
        // SAFETY: The timer is set up. Dropping cancels it, and a leak keeps the hold.
        unsafe { sys::hrtimer_start_range_ns(self.raw.get(), delay.as_nanos(), 0, MODE) };
    }

    /// Stops the timer, and waits for its handler.
    pub(crate) fn cancel(&self) {
        // SAFETY: The timer is set up.
        unsafe { sys::hrtimer_cancel(self.raw.get()) };
    }

    /// # Safety
    ///
    /// `raw` must be the timer of a live `Self`.
    unsafe extern "C" fn callback(raw: *mut sys::hrtimer) -> sys::hrtimer_restart {
        // SAFETY: `raw` is the first field.
        H::expired(unsafe { &*raw.cast() });
        sys::hrtimer_restart::HRTIMER_NORESTART
    }
}

impl<H: Expire> Deref for Timer<'_, H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.handler
    }
}

#[pinned_drop]
impl<H: Expire> PinnedDrop for Timer<'_, H> {
    fn drop(self: Pin<&mut Self>) {
        self.cancel();
    }
}
