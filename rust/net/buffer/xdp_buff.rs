// SPDX-License-Identifier: GPL-2.0

//! A received frame in front of an XDP program.
//!
//! C header: [`include/net/xdp.h`](srctree/include/net/xdp.h)

use core::{
    mem::{self, ManuallyDrop, MaybeUninit},
    ptr::{self, NonNull},
    slice,
};

use super::{
    member, packet,
    page::{Filled, Kind, Layout},
    rx_skb::{RxSkb, ETHERTYPE_VLAN},
    xdp_frame::XdpFrame,
};
use crate::{net::context::NapiContext, sys};

const LAYOUT: Layout = Layout::XDP;

/// Given a frame, says how much room its copy is to have, or that it need not be copied.
pub(crate) trait Copying: FnOnce(&[u8]) -> Option<u16> {}

impl<F: FnOnce(&[u8]) -> Option<u16>> Copying for F {}

/// What has become of a frame that was to be shown to a program.
pub(crate) enum XdpAction<'poll> {
    Pass {
        /// `None` if there was no memory.
        skb: Option<RxSkb<'poll>>,
        /// The program has added or removed bytes.
        resized: bool,
    },
    Drop,
    Aborted,
    /// `None` if the program has left no headroom to send the frame with.
    Tx(Option<XdpFrame>),
    Redirect {
        done: bool,
    },
    /// The program takes only frames in one piece, and this one is too long for that.
    TooLong,
    NoMemory,
}

/// Dropping it recycles its buffers.
///
/// # Invariants
///
/// `raw` is a valid `xdp_buff` that owns its buffers. They have [`Layout::XDP`], and come from
/// pools of the instance that `napi` polls. That has a program.
pub(in crate::net) struct XdpBuff<'b, 'poll> {
    /// A reference, so that moving this costs nothing.
    raw: &'b mut sys::xdp_buff,
    napi: &'poll NapiContext,
    /// The first buffer's.
    page: NonNull<sys::page>,
    may_lend: bool,
}

impl<'b, 'poll> XdpBuff<'b, 'poll> {
    /// Starts a frame, with an 802.1Q `tag` put back into it.
    ///
    /// # Safety
    ///
    /// `rxq` must be registered with a page pool, for `'b`.
    #[inline(always)]
    pub(in crate::net) unsafe fn new(
        place: &'b mut MaybeUninit<sys::xdp_buff>,
        rxq: *mut sys::xdp_rxq_info,
        napi: &'poll NapiContext,
        first: Filled<'poll>,
        tag: Option<u16>,
    ) -> Option<Self> {
        const ADDRESSES_LEN: usize = 12;
        let has_header = u32::from(first.len) >= sys::ETH_HLEN;
        if first.buffer.kind != Kind::Xdp || !has_header || !napi.has_xdp_program() {
            return None;
        }
        let first = ManuallyDrop::new(first);
        let mut data = first.buffer.data;
        if let Some(tag) = tag {
            let header = (u32::from(ETHERTYPE_VLAN) << 16 | u32::from(tag)).to_be_bytes();
            data = data.wrapping_sub(header.len());
            // SAFETY: All of this is within the buffer's headroom and Ethernet header.
            unsafe {
                ptr::copy(first.buffer.data, data, ADDRESSES_LEN);
                data.add(ADDRESSES_LEN).cast::<[u8; 4]>().write(header);
            }
        }
        let raw = place.write(sys::xdp_buff {
            data: data.cast(),
            data_end: first.buffer.data.wrapping_add(first.len.into()).cast(),
            data_meta: data.cast(),
            data_hard_start: first
                .buffer
                .data
                .wrapping_sub(LAYOUT.headroom.into())
                .cast(),
            rxq,
            ..Default::default()
        });
        // SAFETY: The member is a `u32` of the structure that we have just made.
        unsafe { *member(raw, sys::RS_XDP_FRAME_SZ) = u32::from(LAYOUT.size) };
        Some(Self {
            raw,
            napi,
            page: first.buffer.page,
            may_lend: first.buffer.may_lend,
        })
    }

    /// Adds a fragment, and says whether that worked.
    pub(in crate::net) fn append(&mut self, piece: Filled<'poll>) -> bool {
        let (page, offset) = (piece.buffer.page.as_ptr(), piece.buffer.offset());
        let taken = piece.buffer.kind == Kind::Xdp
            // SAFETY: The buffer suits the frame, which takes its reference if this succeeds.
            && unsafe { sys::rs_xdp_buff_add_page(self.raw, page, offset, piece.len.into()) };
        if taken {
            mem::forget(piece);
        }
        taken
    }

    /// Runs the program, and does what needs no driver.
    #[inline(always)]
    pub(in crate::net) fn run(
        self,
        pass: impl FnOnce(Self) -> Option<RxSkb<'poll>>,
    ) -> XdpAction<'poll> {
        let (napi, len) = (self.napi, self.head_len());
        // SAFETY: The poll keeps the program, which leaves a valid frame valid.
        match unsafe { sys::bpf_prog_run_xdp(napi.program, self.raw) } {
            sys::xdp_action_XDP_DROP => XdpAction::Drop,
            sys::xdp_action_XDP_PASS => XdpAction::Pass {
                resized: self.head_len() != len,
                skb: pass(self),
            },
            sys::xdp_action_XDP_TX => XdpAction::Tx(self.into_frame()),
            sys::xdp_action_XDP_REDIRECT => XdpAction::Redirect {
                done: self.redirect(),
            },
            action => {
                if action != sys::xdp_action_XDP_ABORTED {
                    // SAFETY: The poll keeps the device and the program.
                    unsafe {
                        sys::bpf_warn_invalid_xdp_action(napi.device(), napi.program, action)
                    };
                }
                napi.trace_exception(action);
                XdpAction::Aborted
            }
        }
    }

    fn head_len(&self) -> u16 {
        self.raw.data_end.addr().wrapping_sub(self.raw.data.addr()) as u16
    }

    fn has_fragments(&self) -> bool {
        // SAFETY: The member is a `u32` of our structure, and is only read.
        let flags: u32 = unsafe { *member(ptr::from_ref(self.raw).cast_mut(), sys::RS_XDP_FLAGS) };
        flags & sys::xdp_buff_flags_XDP_FLAGS_HAS_FRAGS != 0
    }

    fn fragments(&self) -> &[sys::skb_frag_t] {
        if !self.has_fragments() {
            return &[];
        }
        // SAFETY: With the flag, the frame's shared information lists its fragments.
        unsafe { packet::fragments(sys::xdp_get_shared_info_from_buff(self.raw).cast()) }
    }

    /// The target is state of the task, so this must come straight after the program.
    fn redirect(self) -> bool {
        let napi = self.napi;
        // SAFETY: We are in a poll, whose end flushes. On success the core has taken the buffers.
        let taken = unsafe { sys::xdp_do_redirect(napi.device(), self.raw, napi.program) } == 0;
        if taken {
            napi.redirected.set(true);
            mem::forget(self);
        } else {
            napi.trace_exception(sys::xdp_action_XDP_REDIRECT);
        }
        taken
    }

    fn into_frame(self) -> Option<XdpFrame> {
        // SAFETY: The frame is valid.
        let frame = NonNull::new(unsafe { sys::xdp_convert_buff_to_frame(self.raw) })?;
        mem::forget(self);
        // SAFETY: It has taken over the buffers.
        Some(unsafe { XdpFrame::from_raw(frame) })
    }

    /// Makes an skb around the buffer, or has `copy` make one from the head, the length of the
    /// metadata at its start, and the room to have.
    ///
    /// Fragments fill half of their buffers at most, so a frame with any is always copied.
    #[inline(never)]
    pub(in crate::net) fn into_skb(
        self,
        copying: impl Copying,
        copy: impl FnOnce(&[u8], u8, u16) -> Option<RxSkb<'poll>>,
    ) -> Option<RxSkb<'poll>> {
        let (raw, len) = (&*self.raw, self.head_len());
        let metadata = u8::try_from(raw.data.addr().wrapping_sub(raw.data_meta.addr())).ok()?;
        let with_metadata = usize::from(len) + usize::from(metadata);
        // SAFETY: The metadata and the head follow each other, in a buffer that we own.
        let head = unsafe { slice::from_raw_parts(raw.data_meta.cast(), with_metadata) };
        let room = copying(head.get(metadata.into()..)?);
        if room.is_none() && len > Layout::XDP_COPYBREAK && self.may_lend && !self.has_fragments() {
            let start = raw.data_hard_start;
            let headroom = raw.data.addr().wrapping_sub(start.addr()) as u16;
            // SAFETY: A program keeps the frame clear of the shared information's place.
            let skb = unsafe { RxSkb::around(start.cast(), LAYOUT.size, headroom, len, metadata) }?;
            mem::forget(self);
            return Some(skb);
        }

        let mut skb = copy(
            head,
            metadata,
            room.unwrap_or(0).saturating_add(metadata.into()),
        )?;
        let whole = self.fragments().iter().all(|fragment| {
            // SAFETY: The fragment is in a buffer that we own, and every page is mapped.
            skb.append_copy(unsafe {
                slice::from_raw_parts(
                    sys::skb_frag_address(fragment).cast(),
                    fragment.len as usize,
                )
            })
        });
        whole.then_some(skb)
    }
}

impl Drop for XdpBuff<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: We own the buffers, and are in the poll of their pool.
        unsafe {
            match self.has_fragments() {
                true => sys::xdp_return_buff(self.raw),
                false => sys::rs_page_pool_put(self.page.as_ptr(), true),
            }
        }
    }
}
