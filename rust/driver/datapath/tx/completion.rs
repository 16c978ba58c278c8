// SPDX-License-Identifier: GPL-2.0

//! The emptying end of the transmit ring.

use kernel::{
    prelude::*,
    sync::{
        barrier::{smp_mb, Write},
        Arc,
    },
};

use super::storage::{Emptying, Held, Owner};
use crate::{
    driver::Nic,
    hw::rings::TxRing,
    logic::tx::shares::{self, Totals, TxShares, Usage},
    net::{napi::Napi, tx_queue::PolledQueue, xdp::XdpFrame},
};

pub(in crate::driver) struct Completions<'a> {
    ring: Arc<TxRing<'a>>,
    pub(super) storage: Emptying<'a>,
    pub(super) shares: TxShares,
    done: Totals,
    /// Sent frames that netpoll could not free. Waiting for them would keep a panic's report in.
    parked: KVec<XdpFrame>,
}

impl<'a> Completions<'a> {
    pub(super) fn new(
        ring: Arc<TxRing<'a>>,
        storage: Emptying<'a>,
        shares: TxShares,
    ) -> Result<Self> {
        Ok(Self {
            ring,
            storage,
            shares,
            done: Totals::default(),
            parked: KVec::with_capacity(shares::XDP_SHARE.into(), GFP_KERNEL)?,
        })
    }

    /// Frees all frames, sent or not, once the card has let go of them.
    pub(super) fn clear(&mut self) {
        while self.storage.held.pop().is_some() {}
        while self.storage.batches.pop().is_some() {}
        self.storage.held.release();
        self.storage.batches.release();
        self.parked.clear();
        self.done = Totals::default();
    }

    /// Frees what the card has sent, and returns how many frames that was.
    ///
    /// Without `napi` interrupts may be off, and then no XDP frame can be freed.
    pub(in crate::driver) fn reclaim(
        &mut self,
        dev: &Nic<'_>,
        queue: &PolledQueue<'_>,
        napi: Option<&Napi>,
    ) -> u32 {
        if napi.is_some() && !self.parked.is_empty() {
            self.parked.clear();
        }
        let Emptying { held, batches } = &mut self.storage;
        let (mut frames, mut bytes) = (0u32, 0u32);
        // This ends, since the sender gets no new room until the totals are published below.
        while let Some(&mut batch) = batches.peek() {
            let Usage(used) = batch.totals.since(self.done);
            let can_park =
                || self.parked.capacity() - self.parked.len() >= used.xdp_descriptors.into();
            if !self.ring.is_done(batch.last_position()) || napi.is_none() && !can_park() {
                break;
            }
            for Held { mapping, owner } in (0..used.mappings).map_while(|_| held.pop()) {
                drop(mapping);
                match owner {
                    Some(Owner::Skb(skb)) => skb.consume(napi),
                    Some(Owner::Xdp(frame)) if napi.is_none() => {
                        drop(self.parked.push_within_capacity(frame));
                        dev.poll_soon();
                    }
                    _ => {}
                }
            }
            batches.pop();
            self.done = batch.totals;
            frames = frames.wrapping_add(batch.frames);
            bytes = bytes.wrapping_add(batch.stack_bytes);
        }
        if frames == 0 {
            return 0;
        }

        held.release();
        batches.release();
        // A sender that sees the new totals must also see the room in the two queues.
        smp_mb(Write);
        let progress = &dev.datapath.progress;
        progress.set_done(self.done);
        let has_room = || self.shares.wakes_stack(progress.queued().since(self.done));
        if queue.completed(frames, bytes, has_room) {
            dev.counters.wakes.increment();
        }
        frames
    }
}
