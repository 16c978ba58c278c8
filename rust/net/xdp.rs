// SPDX-License-Identifier: GPL-2.0

//! XDP programs, and the frames that they send.

use core::{cell::Cell, ptr::NonNull};
use kernel::sync::atomic::Relaxed;

use super::{
    context,
    packet::{self, Packet},
    Device, Driver, Rtnl,
};
use crate::sys;

/// What a driver needs to know of a program.
#[derive(Clone, Copy)]
pub(crate) struct Program {
    /// It can take a frame in several buffers.
    pub(crate) handles_fragments: bool,
}

impl Program {
    /// # Safety
    ///
    /// `raw` must be null or valid.
    #[inline]
    pub(super) unsafe fn from_raw(raw: *const sys::bpf_prog) -> Option<Self> {
        (!raw.is_null()).then(|| Self {
            // SAFETY: A valid program has its `aux`, and this field does not change.
            handles_fragments: unsafe { (*(*raw).aux).xdp_has_frags },
        })
    }
}

impl<T: Driver> Device<T> {
    /// The program that is attached.
    pub(crate) fn xdp_program(&self, _: &Rtnl) -> Option<Program> {
        // SAFETY: By the device's invariants RTNL keeps the program.
        unsafe { Program::from_raw(self.xdp.load(Relaxed)) }
    }

    /// Replaces the program. Polls that are under way finish with the old one.
    ///
    /// # Safety
    ///
    /// `program` must be null, or valid with a reference that the caller gives up.
    pub(super) unsafe fn replace_xdp_program(&self, _: &Rtnl, program: *mut sys::bpf_prog) {
        let old = self.xdp.xchg(program, kernel::sync::atomic::Full);
        if !old.is_null() {
            // SAFETY: The device owned a reference. Freeing waits for a grace period.
            unsafe { sys::bpf_prog_put(old) };
        }
    }
}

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
    #[inline]
    pub(super) unsafe fn from_raw(raw: NonNull<sys::xdp_frame>) -> Self {
        Self(raw)
    }

    #[inline]
    pub(crate) fn packet(&self) -> Packet<'_> {
        // SAFETY: We own the frame.
        unsafe { view(self.0.as_ptr()) }
    }
}

impl Drop for XdpFrame {
    #[inline]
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
    #[inline]
    pub(super) unsafe fn new(frame: NonNull<sys::xdp_frame>, accepted: &'a Cell<bool>) -> Self {
        Self { frame, accepted }
    }

    #[inline]
    pub(crate) fn packet(&self) -> Packet<'_> {
        // SAFETY: By the invariants the frame stays while `self` does.
        unsafe { view(self.frame.as_ptr()) }
    }

    #[inline]
    pub(crate) fn accept(self) -> XdpFrame {
        self.accepted.set(true);
        // INVARIANT: The flag has made the frame ours.
        XdpFrame(self.frame)
    }
}

/// # Safety
///
/// `frame` must be valid and readable, and must not change during `'a`.
#[inline]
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
