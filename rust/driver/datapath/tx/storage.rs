// SPDX-License-Identifier: GPL-2.0

//! What the two ends of the transmit ring keep for the frames in it.

use kernel::prelude::*;

use crate::{
    logic::tx::shares::{self, Totals, TxCapacity},
    net::{
        dma::{self, CopyBuffers, Mapping},
        fifo,
        skb::SkBuff,
        xdp::XdpFrame,
    },
};

/// The frames of one doorbell.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch {
    /// The ring's totals with these frames included.
    pub(super) totals: Totals,
    /// Frames on the wire.
    pub(super) frames: u32,
    /// The bytes that count against the byte queue limit.
    pub(super) stack_bytes: u32,
}

impl Batch {
    /// An empty batch.
    #[inline]
    pub(super) fn after(totals: Totals) -> Self {
        Self {
            totals,
            ..Self::default()
        }
    }

    /// The descriptor that the card reports on.
    #[inline]
    pub(super) fn last_position(&self) -> u16 {
        self.totals.descriptors.wrapping_sub(1)
    }
}

/// The buffer of a frame that the card reads from.
pub(super) enum Owner {
    Skb(SkBuff),
    Xdp(XdpFrame),
}

/// One mapping. A frame's last one also has the buffer, which is declared later so that it is
/// freed only after the unmapping.
pub(super) struct Held<'a> {
    pub(super) mapping: Mapping<'a>,
    pub(super) owner: Option<Owner>,
}

/// Each batch and each mapping has a descriptor, so queues with a slot for each never fill.
pub(in crate::driver) struct Storage<'a> {
    pub(super) filling: Filling<'a>,
    pub(super) emptying: Emptying<'a>,
}

pub(super) struct Filling<'a> {
    pub(super) capacity: TxCapacity,
    pub(super) buffers: CopyBuffers<'a>,
    pub(super) held: fifo::Producer<Held<'a>>,
    pub(super) batches: fifo::Producer<Batch>,
}

pub(super) struct Emptying<'a> {
    pub(super) held: fifo::Consumer<Held<'a>>,
    pub(super) batches: fifo::Consumer<Batch>,
}

impl<'a> Storage<'a> {
    pub(in crate::driver) fn new(device: dma::Device<'a>, capacity: TxCapacity) -> Result<Self> {
        let (held, held_end) = fifo::new(capacity.slots.into())?;
        let (batches, batches_end) = fifo::new(capacity.slots.into())?;
        let copy_len = usize::from(capacity.copy_units) * usize::from(shares::COPY_UNIT);
        Ok(Self {
            filling: Filling {
                capacity,
                buffers: CopyBuffers::new(device, copy_len)?,
                held,
                batches,
            },
            emptying: Emptying {
                held: held_end,
                batches: batches_end,
            },
        })
    }
}
