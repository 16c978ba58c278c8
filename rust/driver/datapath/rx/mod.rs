// SPDX-License-Identifier: GPL-2.0

//! The receive ring, for every MTU and with or without XDP.

mod delivery;

use kernel::{prelude::*, sync::Arc};

use self::delivery::Delivery;
use super::tx::Transmitter;
use crate::{
    driver::{settings::Settings, stats::Stats},
    hw::{rings::RxRing, Hardware},
    logic::{
        queue_config::{QueueConfig, RxBuffers},
        ring,
        rx::chain::{Rules, Scanner},
    },
    net::{Buffer, BufferSize, NapiContext, PagePool, Rest, Source, TxQueue},
    shim::{deque::Deque, dma},
};

pub(super) struct Receiver<'a> {
    queue: Queue<'a, Buffer>,
    pool: PagePool<'a>,
    pub(super) config: QueueConfig,
    tx: Arc<TxQueue<Transmitter<'a>>>,
    settings: Arc<Settings>,
    stats: Arc<Stats>,
}

/// The ring, and the buffer of each of its descriptors. Both count positions alike.
struct Queue<'a, B> {
    ring: RxRing<'a>,
    posted: Deque<B>,
    /// How many buffers to keep posted.
    target: u16,
    scanner: Scanner,
    hw: Arc<Hardware<'a>>,
}

/// What one poll has taken off the ring, whether or not it was delivered.
#[derive(Default)]
pub(super) struct Received {
    pub(super) frames: u32,
    pub(super) bytes: u32,
    /// The ring could not be refilled.
    pub(super) starved: bool,
}

pub(super) fn buffer_size(buffers: RxBuffers) -> BufferSize {
    BufferSize {
        len: buffers.len(),
        // Some emulators take longer frames without `RCTL.LPE`.
        overrun: RxBuffers::BSIZE,
    }
}

impl<'a> Receiver<'a> {
    pub(super) fn new(
        hw: &Arc<Hardware<'a>>,
        dma: dma::Device<'a>,
        settings: &Arc<Settings>,
        stats: &Arc<Stats>,
        tx: &Arc<TxQueue<Transmitter<'a>>>,
        pool: PagePool<'a>,
        config: QueueConfig,
    ) -> Result<Self> {
        let ring = RxRing::new(dma)?;
        let target = ring::rx_target(config.rx_limit, ring.len());
        Ok(Self {
            queue: Queue {
                ring,
                posted: Deque::new(target)?,
                target,
                scanner: Scanner::default(),
                hw: hw.clone(),
            },
            pool,
            config,
            tx: tx.clone(),
            settings: settings.clone(),
            stats: stats.clone(),
        })
    }

    pub(super) fn ring(&self) -> &RxRing<'a> {
        &self.queue.ring
    }

    /// How many buffers the ring has when it is full.
    pub(super) fn target(&self) -> u16 {
        self.queue.target
    }

    /// Takes back all buffers, once the card has let go of them.
    pub(super) fn clear(&mut self) {
        self.queue.posted.clear();
        self.queue.scanner = Scanner::default();
    }

    /// Sets up an empty ring for `config`.
    pub(super) fn prepare(&mut self, config: QueueConfig) -> Result {
        let target = ring::rx_target(config.rx_limit, self.ring().len());
        if target != self.queue.target {
            self.set_limit(config.rx_limit, &mut Deque::new(target)?);
        }
        self.pool.set_buffer_size(buffer_size(config.rx_buffers))?;
        self.config = config;
        Ok(())
    }

    /// `slots` must have room for the limit. It gets those that are no longer needed.
    pub(super) fn set_limit(&mut self, limit: u16, slots: &mut Deque<Buffer>) {
        self.queue.posted.grow(slots);
        self.queue.target = ring::rx_target(limit, self.ring().len());
    }

    pub(super) fn poll(&mut self, napi: &NapiContext, budget: u32) -> Received {
        let Some(source) = self.pool.in_poll(napi) else {
            return Received::default();
        };
        let (settings, config) = (&*self.settings, &self.config);
        let rules = settings.rx_rules(config.rx_buffers);
        let delivery = Delivery::new(napi, settings, &self.stats, &self.tx, config.self_test);
        let mut received = match napi.has_xdp_program() {
            true => self.queue.receive::<true>(&source, rules, delivery, budget),
            false => self
                .queue
                .receive::<false>(&source, rules, delivery, budget),
        };
        if !self.queue.refill(&source) {
            received.starved = true;
            self.stats.alloc_rx_buff_failed.increment();
        }
        if settings.release_spares.get() {
            settings.release_spares.set(false);
            source.release_spares(self.queue.target);
        }
        received
    }
}

impl<'a, B> Queue<'a, B> {
    /// `XDP` says whether there is a program, so that neither loop pays for the other.
    #[inline(never)]
    fn receive<'p, const XDP: bool>(
        &mut self,
        source: &impl Source<'p, Buffer = B>,
        rules: Rules,
        mut delivery: Delivery<'p, 'a>,
        budget: u32,
    ) -> Received {
        let mut received = Received::default();
        while received.frames < budget && self.posted.len() > 0 {
            let status = self.ring.status(self.posted.front());
            let len = if let Some(len) = self.scanner.plain_len(&rules, status) {
                if let Some(first) = claim_front(&self.ring, &mut self.posted, source, len) {
                    delivery.deliver::<XDP, _>(source, first, None, status, len);
                }
                len
            } else if !status.is_done() {
                break;
            } else if let Some(len) = self.take_chain::<XDP>(source, rules, &mut delivery) {
                len
            } else {
                break;
            };
            received.frames += 1;
            received.bytes = received.bytes.wrapping_add(len.into());
        }
        delivery.finish();
        received
    }

    /// Takes a frame that is in several buffers or faulty, once it is whole, and returns its length.
    #[inline(never)]
    fn take_chain<'p, const XDP: bool>(
        &mut self,
        source: &impl Source<'p, Buffer = B>,
        rules: Rules,
        delivery: &mut Delivery<'p, 'a>,
    ) -> Option<u16> {
        let (ring, posted) = (&self.ring, &mut self.posted);
        let front = posted.front();
        let status = |n| ring.status(front.wrapping_add(n));
        let chain = self.scanner.next(&rules, posted.len(), status)?;

        let end = front.wrapping_add(chain.buffers);
        match chain.len {
            Ok(len) => {
                let mut left = len;
                let mut pieces = core::iter::from_fn(|| {
                    let has_more = left > 0 && posted.front() != end;
                    let piece = has_more.then(|| claim_front(ring, posted, source, left))??;
                    left = left.saturating_sub(piece.as_ref().len() as u16);
                    Some(piece)
                });
                if let Some(first) = pieces.next() {
                    let rest: Rest<'_, _> = Some(&mut pieces);
                    let rest = rest.filter(|_| len > chain.first_len);
                    delivery.deliver::<XDP, _>(source, first, rest, chain.status, len);
                }
            }
            Err(error) => delivery.stats.count_rx_error(error),
        }
        while posted.front() != end && posted.pop().is_some() {}
        Some(chain.len.unwrap_or(0))
    }

    /// Posts buffers up to the user's limit, and says whether there was memory for all.
    #[inline(never)]
    fn refill<'p>(&mut self, source: &impl Source<'p, Buffer = B>) -> bool {
        let (ring, posted) = (&self.ring, &mut self.posted);
        let tail = posted.back();
        let count = ring::rx_shortfall(posted.len(), self.target);
        let complete = count == 0
            || source.allocate(count, |buffer, address| {
                ring.post(posted.back(), address);
                // There is a slot for each buffer up to the target. Otherwise the tail stays behind.
                drop(posted.push(buffer));
            });
        if posted.back() != tail {
            self.hw.set_rx_tail(ring, posted.back());
        }
        complete
    }
}

/// Takes the oldest buffer off the ring, with at most `len` of the bytes that the card has written.
#[inline(always)]
#[allow(unsafe_code)]
fn claim_front<'p, S: Source<'p>>(
    ring: &RxRing<'_>,
    posted: &mut Deque<S::Buffer>,
    source: &S,
    len: u16,
) -> Option<S::Filled> {
    let (status, buffer) = (ring.status(posted.front()), posted.pop()?);
    let len = status.is_done().then(|| len.min(status.len()))?;
    // SAFETY: Posting the buffer cleared this status, so it is the card that has said that it is
    // done, and has written that much.
    unsafe { source.claim(buffer, len) }
}
