// SPDX-License-Identifier: GPL-2.0

//! Memory that a device reads or writes: descriptor rings, ready-mapped buffers and mappings.

use core::{marker::PhantomData, ops::RangeInclusive};
use kernel::{
    alloc::{flags::__GFP_NOWARN, Flags},
    device::{self, Bound},
    dma::Coherent,
    page::PAGE_SIZE,
    prelude::*,
};

use super::fault;
use crate::sys;

pub(super) const TO_DEVICE: sys::dma_data_direction = sys::dma_data_direction::DMA_TO_DEVICE;

/// A bound device whose DMA mask has been set. All memory here borrows it, and so is freed while
/// the device can still unmap it.
#[derive(Clone, Copy)]
pub(crate) struct Device<'a>(pub(super) &'a device::Device<Bound>);

impl Device<'_> {
    #[inline]
    pub(super) fn as_raw(self) -> *mut sys::device {
        // `device::Device` is a transparent wrapper.
        core::ptr::from_ref(self.0).cast_mut().cast()
    }
}

/// Memory that is mapped for the device to read, until this is dropped.
///
/// # Invariants
///
/// `address` and `len` describe a streaming mapping of `device`, towards it.
pub(crate) struct Mapping<'a> {
    device: Device<'a>,
    address: sys::dma_addr_t,
    len: u32,
}

impl<'a> Mapping<'a> {
    /// # Safety
    ///
    /// `map` must return what the DMA API gives for mapping `len` bytes towards `device`.
    #[inline]
    pub(super) unsafe fn new(
        device: Device<'a>,
        len: u32,
        map: impl FnOnce() -> sys::dma_addr_t,
    ) -> Result<Self> {
        fault::mapping()?;
        let address = map();
        // SAFETY: The device is valid.
        if unsafe { sys::dma_mapping_error(device.as_raw(), address) } != 0 {
            return Err(ENOMEM);
        }
        // INVARIANT: The mapping has succeeded.
        Ok(Self {
            device,
            address,
            len,
        })
    }

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.len
    }
}

impl Drop for Mapping<'_> {
    #[inline]
    fn drop(&mut self) {
        let (device, len) = (self.device.as_raw(), self.len as usize);
        // SAFETY: By the invariants this undoes a live mapping.
        unsafe { sys::dma_unmap_page_attrs(device, self.address, len, TO_DEVICE, 0) };
    }
}

/// A ring of descriptors, each of two little-endian 64-bit words. Positions wrap around.
///
/// The device writes to it at any time, so no reference to a descriptor is ever made.
///
/// # Invariants
///
/// `memory` has more than `mask` descriptors.
pub(crate) struct Descriptors<'a> {
    memory: Coherent<[[u64; 2]]>,
    mask: u16,
    _device: PhantomData<Device<'a>>,
}

impl<'a> Descriptors<'a> {
    /// Makes the longest ring, of a power of two in `lens`, that memory has room for in one piece.
    pub(crate) fn new(device: Device<'a>, lens: RangeInclusive<u16>) -> Result<Self> {
        // Rather than have a process killed, a long ring gives way to a shorter one.
        // SAFETY: `Flags` is a `gfp_t`, and has no name for this one.
        let no_retry = unsafe { core::mem::transmute::<u32, Flags>(sys::RS_GFP_NORETRY) };
        fault::allocation()?;
        let mut len = 1 << lens.end().checked_ilog2().ok_or(EINVAL)?;
        loop {
            let is_last = len / 2 < (*lens.start()).max(1);
            let flags = match is_last {
                true => GFP_KERNEL,
                false => GFP_KERNEL | __GFP_NOWARN | no_retry,
            };
            match Coherent::zeroed_slice(device.0, len.into(), flags) {
                Err(_) if !is_last => len /= 2,
                memory => {
                    return Ok(Self {
                        memory: memory?,
                        mask: len - 1,
                        _device: PhantomData,
                    })
                }
            }
        }
    }

    pub(crate) fn len(&self) -> u16 {
        self.mask + 1
    }

    /// The descriptor that a free-running position stands for.
    #[inline]
    pub(crate) fn index(&self, position: u16) -> u16 {
        position & self.mask
    }

    pub(crate) fn address(&self) -> u64 {
        self.memory.dma_address()
    }

    pub(crate) fn size(&self) -> usize {
        self.memory.size()
    }

    #[inline]
    fn word(&self, position: u16, word: usize) -> *mut u64 {
        let first = self.memory.as_mut_ptr().cast::<u64>();
        first.wrapping_add(usize::from(self.index(position)) * 2 + word)
    }

    #[inline]
    pub(crate) fn write(&self, position: u16, [first, second]: [u64; 2]) {
        let words = self.word(position, 0);
        // SAFETY: Both words are inside the allocation, and are only accessed as volatile.
        unsafe {
            words.write_volatile(first.to_le());
            words.add(1).write_volatile(second.to_le());
        }
    }

    #[inline]
    pub(crate) fn read_second_word(&self, position: u16) -> u64 {
        // SAFETY: As in `write`.
        u64::from_le(unsafe { self.word(position, 1).read_volatile() })
    }
}

/// A ring of memory that stays mapped, for copies of frames. The device only ever reads it.
///
/// # Invariants
///
/// `pages` has more than `mask` bytes.
pub(crate) struct CopyBuffers<'a> {
    /// Single pages are still to be had when memory is fragmented.
    pages: KVec<Coherent<[u8; PAGE_SIZE]>>,
    mask: usize,
    _device: PhantomData<Device<'a>>,
}

impl<'a> CopyBuffers<'a> {
    /// Makes a ring of at least `len` bytes.
    pub(crate) fn new(device: Device<'a>, len: usize) -> Result<Self> {
        let len = len.checked_next_power_of_two().ok_or(EINVAL)?;
        let mut pages = KVec::new();
        for _ in 0..len.div_ceil(PAGE_SIZE) {
            fault::allocation()?;
            pages.push(Coherent::zeroed(device.0, GFP_KERNEL)?, GFP_KERNEL)?;
        }
        Ok(Self {
            pages,
            mask: len - 1,
            _device: PhantomData,
        })
    }

    /// Returns the `LEN` bytes at `position`, and their address for the device.
    ///
    /// Positions wrap around. One that is too near the end of a page gives that page's last bytes.
    #[inline(always)]
    pub(crate) fn get<const LEN: usize>(&mut self, position: usize) -> (&mut [u8; LEN], u64) {
        let position = position & self.mask;
        // SAFETY: By the invariants this page exists.
        let page = unsafe { self.pages.get_unchecked(position / PAGE_SIZE) };
        let offset = (position % PAGE_SIZE).min(const { PAGE_SIZE - LEN });
        // SAFETY: The bytes are inside the page. `&mut self` keeps other code away from them, and
        // the device does not write to them.
        let buffer = unsafe { &mut *page.as_mut_ptr().byte_add(offset).cast() };
        (buffer, page.dma_address().wrapping_add(offset as u64))
    }
}
