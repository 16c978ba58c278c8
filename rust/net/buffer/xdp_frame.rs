// SPDX-License-Identifier: GPL-2.0

//! The frames that XDP programs send.
//!
//! C header: [`include/net/xdp.h`](srctree/include/net/xdp.h)

use core::{cell::Cell, ptr::NonNull};

use super::packet::{self, Packet};
use crate::{shim::context, sys};

/// A frame to send on behalf of XDP. Dropped with interrupts off, it warns and leaks.
///
/// # Invariants
///
/// It owns a valid `xdp_frame` whose bytes are readable.
pub(crate) struct XdpFrame(NonNull<sys::xdp_frame>);

// SAFETY: `xdp_return_frame` works on any CPU.
unsafe impl Send for XdpFrame {}

impl XdpFrame {
    /// # Safety
    ///
    /// `raw` must satisfy the invariants, and the caller gives it up.
    pub(super) unsafe fn from_raw(raw: NonNull<sys::xdp_frame>) -> Self {
        Self(raw)
    }

    pub(crate) fn packet(&self) -> Packet<'_> {
        // SAFETY: We own the frame.
        unsafe { view(self.0.as_ptr()) }
    }
}

impl Drop for XdpFrame {
    fn drop(&mut self) {
        if context::expect_interrupts_on() {
            // SAFETY: We own the frame, and have not interrupted a poll that uses its pool.
            unsafe { sys::xdp_return_frame(self.0.as_ptr()) };
        }
    }
}

/// A redirected frame, which stays the core's unless the driver accepts it.
///
/// # Invariants
///
/// `frame` is valid and readable, and its owner gives it up if it finds `accepted` set.
pub(crate) struct Offered<'a> {
    frame: NonNull<sys::xdp_frame>,
    accepted: &'a Cell<bool>,
}

impl<'a> Offered<'a> {
    /// # Safety
    ///
    /// The arguments must satisfy the invariants for `'a`.
    pub(in crate::net) unsafe fn new(
        frame: NonNull<sys::xdp_frame>,
        accepted: &'a Cell<bool>,
    ) -> Self {
        Self { frame, accepted }
    }

    pub(crate) fn packet(&self) -> Packet<'_> {
        // SAFETY: By the invariants the frame stays while `self` does.
        unsafe { view(self.frame.as_ptr()) }
    }

    pub(crate) fn accept(self) -> XdpFrame {
        self.accepted.set(true);
        // INVARIANT: The flag has made the frame ours.
        XdpFrame(self.frame)
    }
}

/// # Safety
///
/// `frame` must be valid and readable, and must not change during `'a`.
unsafe fn view<'a>(frame: *const sys::xdp_frame) -> Packet<'a> {
    // SAFETY: The frame describes its own head, and has shared information if it has fragments.
    unsafe {
        let head = core::slice::from_raw_parts((*frame).data.cast(), (*frame).len as usize);
        if (*frame).flags & sys::xdp_buff_flags_XDP_FLAGS_HAS_FRAGS == 0 {
            return Packet::new(head, &[], (*frame).len);
        }
        let fragments = packet::fragments(sys::xdp_get_shared_info_from_frame(frame).cast());
        Packet::new(head, fragments, sys::xdp_get_frame_len(frame))
    }
}
