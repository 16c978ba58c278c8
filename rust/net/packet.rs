// SPDX-License-Identifier: GPL-2.0

//! The bytes of a frame to send, whether it is an skb or an XDP frame.

use kernel::{alloc::KVec, error::Result};

use super::dma::{self, Mapping, TO_DEVICE};
use crate::sys;

/// A read-only view of a frame: a head, then fragments in pages.
///
/// # Invariants
///
/// `head` is in the kernel's linear map, and each of `fragments` describes readable page memory
/// that stays for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct Packet<'a> {
    head: &'a [u8],
    fragments: &'a [sys::skb_frag_t],
    len: u32,
}

impl<'a> Packet<'a> {
    /// The most pieces that a frame has.
    pub(crate) const MAX_PIECES: u16 = 1 + sys::CONFIG_MAX_SKB_FRAGS as u16;

    /// # Safety
    ///
    /// The arguments must satisfy the invariants.
    #[inline]
    pub(super) unsafe fn new(head: &'a [u8], fragments: &'a [sys::skb_frag_t], len: u32) -> Self {
        Self {
            head,
            fragments,
            len,
        }
    }

    /// A frame of the driver's own making.
    pub(crate) fn from_bytes(bytes: &'a KVec<u8>) -> Self {
        // SAFETY: Memory from `kmalloc` is in the linear map, and is far less than 4 GiB.
        unsafe { Self::new(bytes, &[], bytes.len() as u32) }
    }

    #[inline]
    pub(crate) fn head(&self) -> &'a [u8] {
        self.head
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub(crate) fn pieces(&self) -> u16 {
        (self.fragments.len() as u16).wrapping_add(1)
    }

    #[inline]
    pub(crate) fn is_fragmented(&self) -> bool {
        !self.fragments.is_empty()
    }

    /// Copies the frame's first bytes into `buffer`, and returns the part that they filled.
    #[inline(always)]
    pub(crate) fn copy_to<'b>(&self, buffer: &'b mut [u8]) -> &'b mut [u8] {
        match self.head.get(..buffer.len()) {
            Some(head) => {
                copy_short(buffer, head);
                buffer
            }
            None => Self::gather(self.head, self.fragments, buffer),
        }
    }

    #[cold]
    fn gather<'b>(
        head: &[u8],
        fragments: &[sys::skb_frag_t],
        buffer: &'b mut [u8],
    ) -> &'b mut [u8] {
        let fragments = fragments.iter().flat_map(|fragment| {
            // SAFETY: The fragments are those of a packet, so they are readable, and on a 64-bit machine every
            // page is mapped.
            unsafe {
                let start = sys::skb_frag_address(fragment).cast::<u8>();
                (0..fragment.len as usize).map(move |offset| start.add(offset).read_volatile())
            }
        });
        let bytes = head.iter().copied().chain(fragments);
        let filled = buffer.iter_mut().zip(bytes).map(|(to, b)| *to = b).count();
        buffer.get_mut(..filled).unwrap_or_default()
    }

    /// Maps the pieces of the frame after its first `skip` bytes, one by one.
    ///
    /// The frame should be kept until the mappings have been dropped.
    #[inline(always)]
    pub(crate) fn map_from<'d>(&self, skip: u32, device: dma::Device<'d>) -> Mappings<'a, 'd> {
        Mappings {
            device,
            head: self.head.get(skip as usize..).unwrap_or_default(),
            fragments: self.fragments.iter(),
            skip: skip.saturating_sub(self.head.len() as u32),
        }
    }
}

/// The pieces of a [`Packet`] that are yet to be mapped. Its invariants hold for them.
pub(crate) struct Mappings<'a, 'd> {
    device: dma::Device<'d>,
    head: &'a [u8],
    fragments: core::slice::Iter<'a, sys::skb_frag_t>,
    /// How much of the fragments to leave out.
    skip: u32,
}

impl<'d> Iterator for Mappings<'_, 'd> {
    type Item = Result<Mapping<'d>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let raw = self.device.as_raw();
        if !self.head.is_empty() {
            let head = core::mem::take(&mut self.head);
            let start = head.as_ptr().cast_mut().cast();
            // SAFETY: The head is in the linear map, and the device will only read it.
            return Some(unsafe {
                Mapping::new(self.device, head.len() as u32, || {
                    sys::dma_map_single_attrs(raw, start, head.len(), TO_DEVICE, 0)
                })
            });
        }
        loop {
            let (fragment, skip) = (self.fragments.next()?, self.skip);
            self.skip = skip.saturating_sub(fragment.len);
            if let Some(len @ 1..) = fragment.len.checked_sub(skip) {
                // SAFETY: The range lies within the fragment, and the device will only read it.
                return Some(unsafe {
                    Mapping::new(self.device, len, || {
                        sys::__skb_frag_dma_map(
                            raw,
                            fragment,
                            skip as usize,
                            len as usize,
                            TO_DEVICE,
                        )
                    })
                });
            }
        }
    }
}

/// Copies between slices of one length. For headers and the shortest frames, two overlapping
/// blocks take half the instructions of a call to `memcpy`.
#[inline(always)]
fn copy_short(to: &mut [u8], from: &[u8]) {
    const BLOCK: usize = 40;
    match from.len().checked_sub(BLOCK) {
        Some(tail @ ..=BLOCK) => {
            to[..BLOCK].copy_from_slice(&from[..BLOCK]);
            to[tail..][..BLOCK].copy_from_slice(&from[tail..][..BLOCK]);
        }
        _ => to.copy_from_slice(from),
    }
}

/// Returns the fragments that `info` lists.
///
/// # Safety
///
/// `info` must be valid, and its list must not change during `'a`.
#[inline]
pub(super) unsafe fn fragments<'a>(info: *const sys::skb_shared_info) -> &'a [sys::skb_frag_t] {
    // SAFETY: The first `nr_frags` entries are initialised.
    unsafe {
        core::slice::from_raw_parts((&raw const (*info).frags).cast(), (*info).nr_frags.into())
    }
}
