// SPDX-License-Identifier: GPL-2.0

//! The filling end of the transmit ring, which the stack and XDP share under the queue's lock.

use kernel::{prelude::*, sync::Arc};

use super::{
    completion::Completions,
    storage::{Batch, Filling, Held, Owner, Storage},
};
use crate::{
    driver::{control::event, Nic},
    hw::{rings::TxRing, Hardware},
    logic::{
        frame::MIN_LEN,
        tx::{
            descriptor::TxDescriptor,
            offload::Offload,
            plan::Planner,
            shares::{self, Totals, TxCapacity, TxShares, Usage, MAX_COPY_LEN},
        },
    },
    net::{
        cell::{Counter, Shared},
        context,
        dma::Mapping,
        fault,
        packet::Packet,
        skb::DropReason,
        tx_queue::LockedQueue,
    },
};

/// After this many doorbells in a row that nothing waited for, the transmit interrupt goes off.
const QUIET_DOORBELLS: u8 = 4;

/// How far each end of the ring has come. Each total has one writer.
#[derive(Default)]
pub(in crate::driver) struct Progress {
    queued: Shared<u64>,
    done: Shared<u64>,
    /// How often `done` has moved. The totals wrap around too soon to tell whether it has.
    pub(in crate::driver) advances: Counter,
}

impl Progress {
    #[inline]
    pub(super) fn queued(&self) -> Totals {
        Totals::from_bits(self.queued.get())
    }

    #[inline]
    pub(super) fn done(&self) -> Totals {
        Totals::from_bits(self.done.get())
    }

    #[inline]
    pub(super) fn set_done(&self, totals: Totals) {
        self.done.set(totals.to_bits());
        self.advances.increment();
    }

    #[inline]
    pub(in crate::driver) fn is_pending(&self) -> bool {
        self.queued.get() != self.done.get()
    }
}

pub(crate) struct Transmitter<'a> {
    ring: Arc<TxRing<'a>>,
    storage: Filling<'a>,
    shares: TxShares,
    /// The user's limit. The shares reach it only once the storage has grown.
    limit: u16,
    /// The storage is too small for the limit, and no larger one has been asked for.
    may_grow: bool,
    /// The stack's last frame left plenty of room, and nothing has been queued since.
    roomy: bool,
    planner: Planner,
    /// What has been written to the ring. The frames and bytes are those since the last doorbell.
    batch: Batch,
    last_descriptor: TxDescriptor,
    /// What the card has been told of.
    announced: Totals,
    /// How many more quiet doorbells the transmit interrupt stays on for.
    interrupt_credit: u8,
}

/// The most descriptors that one frame takes on this card.
pub(in crate::driver) fn largest_frame(hw: &Hardware<'_>) -> u16 {
    Planner::new(hw.chip, hw.bus).max_descriptors(Packet::MAX_PIECES)
}

/// Makes both ends of an empty ring, which take nothing until they are given a limit.
pub(in crate::driver) fn new<'a>(dev: &Nic<'a>) -> Result<(Transmitter<'a>, Completions<'a>)> {
    let ring = Arc::new(TxRing::new(dev.dma)?, GFP_KERNEL)?;
    let Storage { filling, emptying } = Storage::new(dev.dma, TxCapacity::IDLE)?;
    let transmitter = Transmitter {
        ring: ring.clone(),
        storage: filling,
        shares: TxShares::default(),
        limit: 0,
        may_grow: false,
        roomy: false,
        planner: Planner::new(dev.hw.chip, dev.hw.bus),
        batch: Batch::default(),
        last_descriptor: TxDescriptor::default(),
        announced: Totals::default(),
        interrupt_credit: 0,
    };
    Ok((
        transmitter,
        Completions::new(ring, emptying, TxShares::default())?,
    ))
}

/// Who a frame is sent for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sender {
    Stack,
    /// XDP or the self-test. They have their own share of the ring, and no byte queue limit.
    Driver,
}

/// A frame in the ring, whose buffer must still be given to [`Transmitter::hold`] or freed.
#[must_use]
pub(super) enum Queued<'a> {
    /// All of it was copied, so its buffer is no longer needed.
    Copied,
    /// The card reads from its buffer. This is the last of its mappings.
    Mapped(Mapping<'a>),
}

impl<'a> Transmitter<'a> {
    pub(in crate::driver) fn ring(&self) -> &TxRing<'a> {
        &self.ring
    }

    /// Frees all frames, sent or not, once the card has been reset.
    pub(in crate::driver) fn clear(&mut self, end: &mut Completions<'a>, progress: &Progress) {
        self.storage.held.publish();
        end.clear();
        self.planner.abandon();
        (self.batch, self.announced, self.interrupt_credit) = Default::default();
        progress.queued.set(0);
        progress.done.set(0);
    }

    pub(in crate::driver) fn set_limit(&mut self, end: &mut Completions<'a>, limit: u16) {
        let largest = self.planner.max_descriptors(Packet::MAX_PIECES);
        let (len, capacity) = (self.ring.len(), self.storage.capacity);
        self.limit = limit;
        self.roomy = false;
        self.may_grow = capacity < TxCapacity::for_limit(limit, len, largest);
        self.shares = TxShares::new(limit, len, largest, capacity);
        end.shares = self.shares;
    }

    /// Trades storage with an empty `other`, and says whether it did. Only a larger one can take
    /// over frames that are in the ring.
    pub(in crate::driver) fn exchange(
        &mut self,
        dev: &Nic<'_>,
        queue: &LockedQueue<'_>,
        end: &mut Completions<'a>,
        other: &mut Storage<'a>,
    ) -> bool {
        self.ring_doorbell(dev, queue);
        if other.filling.capacity < self.storage.capacity && dev.datapath.progress.is_pending() {
            return false;
        }
        end.storage.held.move_to(&mut other.filling.held);
        end.storage.batches.move_to(&mut other.filling.batches);
        core::mem::swap(&mut self.storage, &mut other.filling);
        core::mem::swap(&mut end.storage, &mut other.emptying);
        self.set_limit(end, self.limit);
        self.stop_or_wake(dev, queue);
        true
    }

    #[cold]
    fn ask_to_grow(&mut self, dev: &Nic<'_>) {
        if self.may_grow && context::interrupts_are_on() {
            self.may_grow = false;
            dev.schedule_work(event::TRANSMITTER_OUTGROWN);
        }
    }

    #[inline]
    fn usage(&self, dev: &Nic<'_>) -> Usage {
        self.batch.totals.since(dev.datapath.progress.done())
    }

    /// Writes a frame's descriptors. If that fails, the ring is as it was.
    #[inline(always)]
    pub(super) fn queue(
        &mut self,
        dev: &Nic<'a>,
        sender: Sender,
        packet: Packet<'_>,
        offload: &Offload,
        mut copybreak: u16,
    ) -> Result<Queued<'a>, DropReason> {
        let (len, head_len) = (packet.len(), packet.head().len() as u32);
        if sender == Sender::Driver || !self.roomy {
            self.roomy = false;
            let usage = self.usage(dev);
            let fits = match sender {
                Sender::Stack => self.shares.admits_stack(usage),
                Sender::Driver => {
                    let descriptors = self.planner.max_plain_descriptors(packet.pieces(), len);
                    self.shares.admits_xdp(usage, descriptors)
                }
            };
            if !fits || !self.shares.may_copy(usage) {
                self.ask_to_grow(dev);
                copybreak = 0;
            }
            if !fits {
                return Err(DropReason::RingFull);
            }
        }

        let copy_len = self.planner.copy_len(offload, len, head_len, copybreak);
        // The two calls let the compiler make a version for frames without any mapping.
        if copy_len >= len {
            self.write(dev, sender, packet, offload, len)
        } else {
            self.write(dev, sender, packet, offload, copy_len)
        }
    }

    /// Copies the frame's first `copy_len` bytes, and maps the rest.
    #[inline(always)]
    fn write(
        &mut self,
        dev: &Nic<'a>,
        sender: Sender,
        packet: Packet<'_>,
        offload: &Offload,
        copy_len: u32,
    ) -> Result<Queued<'a>, DropReason> {
        let len = packet.len();
        let padded_len = len.max(MIN_LEN.into());
        let totals = &mut self.batch.totals;
        let mut cursor = self.ring.cursor(totals.descriptors);
        let mut plan = self
            .planner
            .begin(offload, padded_len, |next| cursor.push(next));

        let copied = if copy_len == len {
            padded_len
        } else {
            copy_len
        };
        if copied > 0 {
            let position = usize::from(totals.copy_units) * usize::from(shares::COPY_UNIT);
            let (buffer, address) = self
                .storage
                .buffers
                .get::<{ MAX_COPY_LEN as usize }>(position);
            if padded_len > len {
                buffer[..MIN_LEN.into()].fill(0);
            }
            let header = packet.copy_to(&mut buffer[..copy_len.min(MAX_COPY_LEN.into()) as usize]);
            offload.prepare_header(header);
            fault::damage_data(header);
            plan.add(address, copied, |next| cursor.push(next));
        }

        let (mut newest, mut mapped, mut first_piece) = (None, 0u16, copied);
        if copy_len < len {
            for mapping in packet.map_from(copy_len, dev.dma) {
                let Ok(mapping) = mapping else { break };
                plan.add(mapping.address(), mapping.len(), |next| cursor.push(next));
                if first_piece == 0 {
                    first_piece = mapping.len();
                }
                mapped = mapped.wrapping_add(1);
                if let Some(mapping) = newest.replace(mapping) {
                    let _ = self.storage.held.push(Held {
                        mapping,
                        owner: None,
                    });
                }
            }
            if !plan.is_complete() {
                self.abandon(dev, mapped);
                return Err(DropReason::NoMemory);
            }
        }

        if sender == Sender::Driver {
            let used = cursor.position.wrapping_sub(totals.descriptors);
            totals.xdp_descriptors = totals.xdp_descriptors.wrapping_add(used);
        }
        totals.descriptors = cursor.position;
        totals.copy_units = shares::after_copy(totals.copy_units, copied as u16);
        totals.mappings = totals.mappings.wrapping_add(mapped);
        self.last_descriptor = cursor.last;

        let (frames, bytes) = dev.counters.tx.count_frame(offload, padded_len);
        dev.counters
            .tx
            .count_layout(&packet, copied > 0, mapped, first_piece);
        self.batch.frames = self.batch.frames.wrapping_add(frames);
        if sender == Sender::Stack {
            self.batch.stack_bytes = self.batch.stack_bytes.wrapping_add(bytes);
        }
        Ok(newest.map_or(Queued::Copied, Queued::Mapped))
    }

    /// Takes back a frame for which a mapping has failed after `mapped` others. The newest of those
    /// is still the caller's.
    #[cold]
    fn abandon(&mut self, dev: &Nic<'_>, mapped: u16) {
        self.planner.abandon();
        (1..mapped).for_each(|_| drop(self.storage.held.unpush()));
        dev.counters.tx.mapping_failures.increment();
    }

    /// Keeps the buffer of the frame just queued until the card has sent it.
    #[inline(always)]
    pub(super) fn hold(&mut self, mapping: Mapping<'a>, owner: Owner) {
        let _ = self.storage.held.push(Held {
            mapping,
            owner: Some(owner),
        });
    }

    /// Stops the stack's queue if it has used up its share, and says whether it had.
    #[inline]
    pub(super) fn stop_if_full(&mut self, dev: &Nic<'_>, queue: &LockedQueue<'_>) -> bool {
        let usage = self.usage(dev);
        self.roomy = self.shares.is_roomy(usage);
        let full = !self.roomy && self.shares.stops_stack(usage);
        if full {
            self.stop(dev, queue);
        }
        full
    }

    /// Brings the stack's queue into line with a new limit.
    pub(in crate::driver) fn stop_or_wake(&mut self, dev: &Nic<'_>, queue: &LockedQueue<'_>) {
        if !self.stop_if_full(dev, queue) {
            queue.wake();
        }
    }

    #[cold]
    fn stop(&mut self, dev: &Nic<'_>, queue: &LockedQueue<'_>) {
        self.ask_to_grow(dev);
        dev.counters.tx.stalls.increment();
        dev.datapath
            .progress
            .queued
            .set(self.batch.totals.to_bits());
        queue.stop_unless(|| self.shares.wakes_stack(self.usage(dev)));
    }

    /// Tells the card of all that has been queued. It reports back once for the whole batch.
    #[inline(always)]
    pub(in crate::driver) fn ring_doorbell(&mut self, dev: &Nic<'_>, queue: &LockedQueue<'_>) {
        let batch = self.batch;
        let Usage(added) = batch.totals.since(self.announced);
        if added.descriptors == 0 {
            return;
        }
        (self.announced, self.batch) = (batch.totals, Batch::after(batch.totals));
        self.ring
            .write(batch.last_position(), self.last_descriptor.reporting());
        dev.datapath.progress.queued.set(batch.totals.to_bits());
        let _ = self.storage.batches.push(batch);
        let holds_buffers = added.mappings != 0 || added.xdp_descriptors != 0;

        let stopped = batch.stack_bytes > 0 && queue.sent(batch.stack_bytes);
        self.storage.held.publish();
        self.storage.batches.publish();
        self.choose_completion(dev, holds_buffers || stopped, added.descriptors);
        dev.counters.tx.doorbells.increment();
        dev.hw.set_tx_tail(&self.ring, self.announced.descriptors);
    }

    /// A copied frame's buffer is free already, so unless the queue is stopped nobody is waiting
    /// for it. The poll for the reply reclaims it, which halves the interrupts of a dialogue.
    #[inline(always)]
    fn choose_completion(&mut self, dev: &Nic<'_>, awaited: bool, added: u16) {
        if awaited {
            if self.interrupt_credit == 0 {
                dev.await_transmit(true);
            }
            self.interrupt_credit = QUIET_DOORBELLS;
        } else if self.interrupt_credit > 1 {
            self.interrupt_credit -= 1;
        } else if self.interrupt_credit == 1 && self.usage(dev).0.descriptors == added {
            self.interrupt_credit = 0;
            dev.await_transmit(false);
        }
        if self.interrupt_credit == 0 {
            dev.poll_soon();
        }
    }
}
