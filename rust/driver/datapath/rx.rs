// SPDX-License-Identifier: GPL-2.0

//! The receive path, for every MTU and with or without XDP.

use core::iter;
use kernel::prelude::*;

use crate::{
    driver::{Adapter, Nic},
    hw::rings::RxRing,
    logic::{
        csum_flags::CsumFlags,
        frame::{self, MIN_LEN},
        queue_config::{QueueConfig, RxBuffers},
        ring,
        rx::{
            chain::{Rules, Scanner},
            checksum::Checked,
            descriptor::RxStatus,
        },
    },
    net::{
        deque::Deque,
        napi::Napi,
        page_pool::{Buffer, BufferSize, PagePool},
        rx_skb::RxSkb,
        rx_source::{Source, XdpAction},
        xdp::XdpFrame,
        Features, Rtnl,
    },
};

pub(super) type Slots = Deque<Buffer>;

pub(super) struct Rx<'a> {
    queue: Queue<'a, Buffer>,
    pool: PagePool<Adapter<'a>>,
}

/// The ring, and the buffer of each of its descriptors. Both count positions alike.
struct Queue<'a, B> {
    ring: RxRing<'a>,
    posted: Deque<B>,
    /// How many buffers to keep posted.
    target: u16,
    buffers: RxBuffers,
    scanner: Scanner,
}

/// What one poll has taken off the ring, whether or not it was delivered.
#[derive(Default)]
pub(super) struct Received {
    pub(super) frames: u32,
    pub(super) bytes: u32,
    /// The ring could not be refilled.
    pub(super) starved: bool,
}

fn buffer_size(buffers: RxBuffers) -> BufferSize {
    BufferSize {
        len: buffers.len(),
        // Some emulators take longer frames without `RCTL.LPE`.
        overrun: RxBuffers::BSIZE,
    }
}

impl<'a> Rx<'a> {
    pub(super) fn new(dev: &Nic<'a>, rtnl: &Rtnl, config: QueueConfig) -> Result<Self> {
        let ring = RxRing::new(dev.dma)?;
        let target = ring::rx_target(config.rx_limit, ring.len());
        Ok(Self {
            queue: Queue {
                ring,
                posted: Deque::new(target)?,
                target,
                buffers: config.rx_buffers,
                scanner: Scanner::default(),
            },
            pool: PagePool::new(dev, rtnl, dev.dma, buffer_size(config.rx_buffers))?,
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
        self.queue.buffers = config.rx_buffers;
        Ok(())
    }

    /// `slots` must have room for the limit. It gets those that are no longer needed.
    pub(super) fn set_limit(&mut self, limit: u16, slots: &mut Slots) {
        self.queue.posted.grow(slots);
        self.queue.target = ring::rx_target(limit, self.ring().len());
    }

    #[inline]
    pub(super) fn poll(&mut self, dev: &Nic<'a>, napi: &Napi, budget: u32) -> Received {
        let Some(source) = self.pool.in_poll(napi) else {
            return Received::default();
        };
        let received = match napi.has_xdp_program() {
            true => self.queue.receive::<true>(dev, napi, &source, budget),
            false => self.queue.receive::<false>(dev, napi, &source, budget),
        };
        let release_spares = &dev.datapath.poll_requests.release_spares;
        if release_spares.get() {
            release_spares.set(false);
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
        dev: &'p Nic<'a>,
        napi: &'p Napi,
        source: &impl Source<'p, Buffer = B>,
        budget: u32,
    ) -> Received {
        let mut received = Received::default();
        let rules = dev.settings.rx_rules(self.buffers);
        let mut delivery = Delivery::new(dev, napi);

        while received.frames < budget && self.posted.len() > 0 {
            let status = self.ring.status(self.posted.front());
            let len = if let Some(len) = self.scanner.plain_len(&rules, status) {
                let buffer = self.posted.pop();
                if let Some(first) = buffer.and_then(|buffer| source.claim(buffer, len)) {
                    let rest = None::<iter::Empty<_>>;
                    delivery.deliver::<XDP, _>(source, first, rest, status, len);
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
        received.starved = !self.refill(dev, source);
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

        let mut buffers = (0..chain.buffers).map_while(|n| Some((posted.pop()?, n)));
        match chain.len {
            Ok(len) => {
                let mut left = len;
                let mut pieces = buffers.by_ref().map_while(|(buffer, n)| {
                    let piece = (left > 0).then(|| status(n).len().min(left))?;
                    left -= piece;
                    source.claim(buffer, piece)
                });
                if let Some(first) = pieces.next() {
                    let rest = (len > chain.first_len).then_some(pieces);
                    delivery.deliver::<XDP, _>(source, first, rest, chain.status, len);
                }
            }
            Err(fault) => delivery.dev.counters.rx.count_fault(fault),
        }
        buffers.for_each(drop);
        Some(chain.len.unwrap_or(0))
    }

    /// Posts buffers up to the user's limit, and says whether there was memory for all.
    #[inline(never)]
    fn refill<'p>(&mut self, dev: &Nic<'_>, source: &impl Source<'p, Buffer = B>) -> bool {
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
            dev.hw.set_rx_tail(ring, posted.back());
        }
        if !complete {
            dev.counters.rx.allocation_failures.increment();
        }
        complete
    }
}

/// Where frames go during one poll, with the settings as they were at its start.
struct Delivery<'p, 'a> {
    dev: &'p Nic<'a>,
    napi: &'p Napi,
    switches: CsumFlags,
    strips_vlan: bool,
    copybreak: u16,
    low_mtu: bool,
    testing: bool,
    /// XDP has queued frames that the card does not know of yet.
    bounced: bool,
}

impl<'p, 'a> Delivery<'p, 'a> {
    #[inline]
    fn new(dev: &'p Nic<'a>, napi: &'p Napi) -> Self {
        Self {
            dev,
            napi,
            switches: dev.settings.switches(),
            strips_vlan: dev.settings.features().has(Features::VLAN_STRIP),
            copybreak: dev.settings.rx_copybreak.get(),
            low_mtu: dev.settings.mtu.get() < frame::STANDARD_MTU,
            testing: dev.loopback_test.is_active(),
            bounced: false,
        }
    }

    #[inline(always)]
    fn deliver<const XDP: bool, S: Source<'p>>(
        &mut self,
        source: &S,
        first: S::Filled,
        rest: Option<impl Iterator<Item = S::Filled>>,
        status: RxStatus,
        len: u16,
    ) {
        if self.testing {
            return self.dev.loopback_test.inspect(first.as_ref());
        }
        let counters = &self.dev.counters.rx;
        counters.packets.increment();
        counters.bytes.add(len);
        let mut csum_ok = status.has_csum_status() && self.judge_checksums(status, first.as_ref());

        // The card always strips, because the same bit would also stop it from inserting.
        let tag = status.vlan_tag();
        let copying = |frame: &[u8]| self.room_for_copy::<XDP>(frame);
        let skb = if XDP {
            // Without its tag, a frame that the program sends on would change its VLAN.
            match source.run_xdp(first, rest, tag, copying) {
                XdpAction::Pass { skb, resized } => {
                    counters.xdp_pass.increment();
                    // With headers added or removed, the verdict may be on another checksum.
                    csum_ok &= !resized;
                    match tag.is_some() && self.strips_vlan {
                        true => skb.map(RxSkb::without_vlan_header),
                        false => skb,
                    }
                }
                XdpAction::Drop => return counters.xdp_drop.increment(),
                XdpAction::Aborted => return counters.xdp_aborted.increment(),
                XdpAction::Tx(frame) => return self.bounce(frame),
                XdpAction::Redirect { done: true } => return counters.xdp_redirect.increment(),
                XdpAction::Redirect { .. } => return counters.xdp_redirect_errors.increment(),
                XdpAction::TooLong => return counters.too_long.increment(),
                XdpAction::NoMemory => None,
            }
        } else {
            let skb = source.build_skb(first, rest, copying);
            match tag {
                Some(tag) => skb.and_then(|skb| self.add_tag(skb, tag)),
                None => skb,
            }
        };

        let Some(mut skb) = skb else {
            counters.dropped.increment();
            return counters.allocation_failures.increment();
        };
        if csum_ok {
            skb.set_checksum_verified();
        }
        // A flood of minimum-length frames is the worst case for the CPU, and has nothing to merge.
        if len <= MIN_LEN {
            self.napi.receive_unmerged(skb);
        } else {
            self.napi.receive(skb);
        }
    }

    /// Reassembly copies fragments into the first if that has room, and a socket then holds more
    /// datagrams. `e1000` has such room by chance under a low MTU or XDP, so there we make it.
    #[inline(always)]
    fn room_for_copy<const XDP: bool>(&self, frame: &[u8]) -> Option<u16> {
        /// What a head of one page holds.
        const MAX_ROOM: u16 = 3584;
        let whole = (XDP || self.low_mtu).then(|| frame::reassembled_len(frame));
        let short = || (frame.len() <= self.copybreak.into()).then_some(0);
        whole.flatten().map(|len| len.min(MAX_ROOM)).or_else(short)
    }

    #[inline]
    fn add_tag(&self, mut skb: RxSkb<'p>, tag: u16) -> Option<RxSkb<'p>> {
        if !self.strips_vlan {
            return skb.with_vlan_header(tag);
        }
        skb.set_vlan_tag(tag);
        Some(skb)
    }

    /// Counts the card's verdicts, and says whether the stack may skip its own check.
    #[inline(never)]
    fn judge_checksums(&self, status: RxStatus, head: &[u8]) -> bool {
        let checked = Checked::new(status, self.switches, head);
        self.dev.counters.rx.count_checksums(checked);
        checked.csum_ok
    }

    #[inline(never)]
    fn bounce(&mut self, frame: Option<XdpFrame>) {
        let counters = &self.dev.counters.rx;
        if frame.is_some_and(|frame| self.dev.transmit_bounced(frame)) {
            self.bounced = true;
            counters.xdp_tx.increment();
        } else {
            self.napi.trace_failed_xdp_tx();
            counters.xdp_tx_errors.increment();
        }
    }

    #[inline]
    fn finish(self) {
        if self.bounced {
            self.dev
                .with_tx(|tx, queue| tx.ring_doorbell(self.dev, queue));
        }
    }
}
