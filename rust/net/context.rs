// SPDX-License-Identifier: GPL-2.0

//! Proofs of where code runs: under RTNL, or in a poll.

use core::cell::Cell;
use kernel::types::NotThreadSafe;

use crate::sys;

/// Proof that the current task holds RTNL, the networking core's configuration lock.
///
/// C header: [`include/linux/rtnetlink.h`](srctree/include/linux/rtnetlink.h)
///
/// ```ignore
/// Rtnl::with(|rtnl| dev.update_features(rtnl));
/// ```
pub(crate) struct Rtnl(NotThreadSafe);

impl Rtnl {
    /// # Safety
    ///
    /// The current task must hold RTNL for as long as the result is used.
    pub(super) unsafe fn assume() -> &'static Self {
        &Self(NotThreadSafe)
    }

    /// Runs `f` with RTNL held.
    pub(crate) fn with<R>(f: impl FnOnce(&Self) -> R) -> R {
        // SAFETY: Taking the lock has no requirements.
        unsafe { sys::rtnl_lock() };
        let result = f(&Self(NotThreadSafe));
        // SAFETY: This task has taken the lock above.
        unsafe { sys::rtnl_unlock() };
        result
    }
}

/// Proof of being in a poll with a budget: softirqs are off, and this CPU owns the instance.
///
/// # Invariants
///
/// - `raw` is the instance of a registered device, and `program` is null or an XDP program. The
///   poll keeps both.
/// - `unmerged` heads a list of received skbs that this owns, all older than any that GRO holds.
pub(crate) struct NapiContext {
    pub(super) raw: *mut sys::napi_struct,
    pub(super) program: *mut sys::bpf_prog,
    pub(super) unmerged: *mut sys::list_head,
    pub(super) redirected: Cell<bool>,
}

impl NapiContext {
    pub(crate) fn has_xdp_program(&self) -> bool {
        !self.program.is_null()
    }

    pub(super) fn device(&self) -> *mut sys::net_device {
        // SAFETY: An instance that is polled points to its device.
        unsafe { (*self.raw).dev }
    }

    /// Reports that `action` could not be carried out, to the tracepoint `xdp_exception`.
    #[cold]
    pub(super) fn trace_exception(&self, action: sys::xdp_action) {
        if self.has_xdp_program() {
            // SAFETY: The poll keeps the device and the program.
            unsafe { sys::rs_trace_xdp_exception(self.device(), self.program, action) };
        }
    }

    /// Reports that a frame for `XDP_TX` could not be sent.
    pub(crate) fn trace_failed_xdp_tx(&self) {
        self.trace_exception(sys::xdp_action_XDP_TX);
    }

    pub(super) fn deliver_unmerged(&self) {
        let list = self.unmerged;
        // SAFETY: The list is ours. The core takes all its skbs, so it starts anew.
        unsafe {
            if (*list).next != list {
                sys::netif_receive_skb_list(list);
                ((*list).next, (*list).prev) = (list, list);
            }
        }
    }
}

/// What a driver needs to know of an XDP program.
#[derive(Clone, Copy)]
pub(crate) struct XdpProgram {
    /// It can take a frame in several buffers.
    pub(crate) handles_fragments: bool,
}

impl XdpProgram {
    /// # Safety
    ///
    /// `raw` must be null or valid.
    pub(super) unsafe fn from_raw(raw: *const sys::bpf_prog) -> Option<Self> {
        (!raw.is_null()).then(|| Self {
            // SAFETY: A valid program has its `aux`, and this field does not change.
            handles_fragments: unsafe { (*(*raw).aux).xdp_has_frags },
        })
    }
}
