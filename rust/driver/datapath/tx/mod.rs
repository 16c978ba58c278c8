// SPDX-License-Identifier: GPL-2.0

//! The ways into the transmit ring: from the stack, from XDP, and from the self-test.

mod completion;
mod queue;
mod storage;

pub(crate) use self::queue::Transmitter;
pub(super) use self::{
    completion::Completions,
    queue::{largest_frame, new, Progress},
    storage::Storage,
};
use self::{
    queue::{Queued, Sender},
    storage::Owner,
};
use crate::{
    driver::{Adapter, Nic},
    logic::{
        chip::Erratum,
        csum_flags::CsumFlags,
        frame,
        tx::{
            offload::{Offload, Partial, Request},
            shares::MAX_COPY_LEN,
        },
    },
    net::{
        packet::Packet,
        skb::{DropReason, SkBuff},
        tx_queue::{LockedQueue, Transmit},
        xdp::{Offered, XdpFrame},
        Device, Features,
    },
};

impl<'a> Transmit for Adapter<'a> {
    #[inline(always)]
    fn transmit(
        dev: &Device<Self>,
        tx: &mut Transmitter<'a>,
        queue: &LockedQueue<'_>,
        skb: SkBuff,
        more: bool,
    ) {
        let rare = skb.segment_size().is_some() || dev.settings.switches().has(CsumFlags::TX_IP4);
        match (rare, skb.partial_checksum().is_some()) {
            (false, false) => send::<false, false>(dev, tx, queue, skb, more),
            (false, true) => send::<true, false>(dev, tx, queue, skb, more),
            (true, _) => send::<true, true>(dev, tx, queue, skb, more),
        }
    }

    fn check_features(dev: &Device<Self>, skb: &SkBuff, features: Features) -> Features {
        let request = request(skb);
        if request.partial.is_none() {
            return features.without(Features::TSO);
        }
        let (head, switches) = (skb.packet().head(), dev.settings.switches());
        let works =
            |request| Offload::new(&request, head).is_some_and(|o| switches.allows_tx_csum(o.ip));
        if request.mss.is_some() && features.has(Features::TSO) && works(request) {
            return features;
        }
        // If the stack segments the frame, this judges the segments.
        let segment = Request {
            len: request.len.min(frame::max_len(frame::STANDARD_MTU).into()),
            mss: None,
            ..request
        };
        match works(segment) {
            true => features.without(Features::TSO),
            false => features.without(Features::TSO | Features::ANY_TX_CHECKSUM),
        }
    }

    fn transmit_redirected(dev: &Device<Self>, tx: &mut Transmitter<'a>, frame: Offered<'_>) {
        let copybreak = dev.settings.tx_copybreak.get();
        if let Some(queued) = dev.queue_plain(tx, frame.packet(), copybreak) {
            dev.counters.tx.xdp_xmit.increment();
            keep_if_mapped(tx, queued, frame.accept());
        }
    }

    fn redirects_refused(dev: &Device<Self>, _: &mut Transmitter<'a>, frames: u32) {
        dev.counters.tx.xdp_xmit_errors.add(frames);
    }

    fn flush(dev: &Device<Self>, tx: &mut Transmitter<'a>, queue: &LockedQueue<'_>) {
        tx.ring_doorbell(dev, queue);
    }
}

impl<'a> Nic<'a> {
    /// Queues a frame for `XDP_TX`, and says whether there was room. The doorbell is the caller's.
    pub(in crate::driver) fn transmit_bounced(&self, frame: XdpFrame) -> bool {
        let sent = self.with_tx(|tx, _| {
            let queued = self.queue_plain(tx, frame.packet(), self.settings.tx_copybreak.get());
            queued.map(|queued| keep_if_mapped(tx, queued, frame))
        });
        sent.flatten().is_some()
    }

    /// Sends a frame that fits a ready-mapped buffer.
    pub(in crate::driver) fn transmit_test_frame(&self, packet: Packet<'_>) {
        self.with_tx(|tx, queue| {
            if packet.len() <= MAX_COPY_LEN.into() {
                drop(self.queue_plain(tx, packet, MAX_COPY_LEN));
                tx.ring_doorbell(self, queue);
            }
        });
    }

    fn queue_plain(
        &self,
        tx: &mut Transmitter<'a>,
        packet: Packet<'_>,
        copybreak: u16,
    ) -> Option<Queued<'a>> {
        let request = Request {
            len: packet.len(),
            ..Request::default()
        };
        let offload = Offload::new(&request, packet.head())?;
        tx.queue(self, Sender::Driver, packet, &offload, copybreak)
            .ok()
    }
}

#[inline]
fn keep_if_mapped<'a>(tx: &mut Transmitter<'a>, queued: Queued<'a>, frame: XdpFrame) {
    if let Queued::Mapped(mapping) = queued {
        tx.hold(mapping, Owner::Xdp(frame));
    }
}

#[inline(always)]
fn request(skb: &SkBuff) -> Request {
    Request {
        len: skb.packet().len(),
        partial: skb
            .partial_checksum()
            .map(|(start, offset)| Partial { start, offset }),
        mss: skb.segment_size(),
        ip_checksum: false,
    }
}

/// Queues or drops `skb`, and rings the doorbell unless `more` follow.
///
/// The parameters say which work the frame may need: a transport checksum, or changes to its
/// headers. They give the common kinds of frame a copy of the path without the other kinds' steps.
#[inline(never)]
fn send<'a, const CHECKSUM: bool, const HEADERS: bool>(
    dev: &Nic<'a>,
    tx: &mut Transmitter<'a>,
    queue: &LockedQueue<'_>,
    skb: SkBuff,
    more: bool,
) {
    queue_or_drop::<CHECKSUM, HEADERS>(dev, tx, skb);
    // Also after a drop, since earlier frames may be waiting for the doorbell.
    if tx.stop_if_full(dev, queue) || !more {
        tx.ring_doorbell(dev, queue);
    }
}

#[inline(always)]
fn queue_or_drop<'a, const CHECKSUM: bool, const HEADERS: bool>(
    dev: &Nic<'a>,
    tx: &mut Transmitter<'a>,
    skb: SkBuff,
) {
    // netpoll sends whatever the carrier says. The card would hold the frame, and look hung.
    if !dev.has_carrier() {
        return discard(dev, skb, DropReason::NotReady);
    }
    let switches = dev.settings.switches();
    let mut request = request(&skb);
    request.partial = request.partial.filter(|_| CHECKSUM);
    request.mss = request.mss.filter(|_| HEADERS);
    request.ip_checksum = HEADERS && switches.has(CsumFlags::TX_IP4) && !skb.has_own_fcs();
    let offload = offload(&skb, &request);

    // The core does not check the segments that it makes, nor a tunnel's checksum around them.
    if request.partial.is_some() && request.mss.is_none() {
        let miscounted =
            request.len < frame::MIN_LEN.into() && dev.hw.chip.suffers(Erratum::CsumOverPadding);
        if miscounted || !offload.is_some_and(|offload| switches.allows_tx_csum(offload.ip)) {
            return queue_with_checksum_finished(dev, tx, skb);
        }
    }
    let Some(offload) = offload else {
        return discard(dev, skb, DropReason::BadHeader);
    };

    let copybreak = dev.settings.tx_copybreak.get();
    let queued = match tx.queue(dev, Sender::Stack, skb.packet(), &offload, copybreak) {
        Ok(queued) => queued,
        Err(reason) => return discard(dev, skb, reason),
    };
    dev.counters.tx.count_checksums(&offload, switches);
    match queued {
        Queued::Copied => skb.consume_copied(),
        Queued::Mapped(mapping) => tx.hold(mapping, Owner::Skb(skb)),
    }
}

#[cold]
fn queue_with_checksum_finished<'a>(dev: &Nic<'a>, tx: &mut Transmitter<'a>, skb: SkBuff) {
    match skb.finish_checksum() {
        Some(skb) => queue_or_drop::<false, true>(dev, tx, skb),
        None => dev.counters.tx.dropped.increment(),
    }
}

#[cold]
fn discard(dev: &Nic<'_>, skb: SkBuff, reason: DropReason) {
    dev.counters.tx.dropped.increment();
    skb.discard(reason);
}

/// What the card is to do with `skb`.
#[inline(always)]
fn offload(skb: &SkBuff, request: &Request) -> Option<Offload> {
    let packet = skb.packet();
    let mut offload = Offload::new(request, packet.head())?;
    if request.ip_checksum && offload.ip.is_none() && packet.is_fragmented() {
        offload = offload_with_scattered_header(request, packet)?;
    }

    if let Some(tag) = skb.vlan_tag() {
        offload.command = offload.command.with_vlan(tag);
    } else if offload.context.is_none() && skb.has_own_fcs() {
        // A card that changes the frame must also compute its FCS.
        offload.command = offload.command.without_fcs();
    }
    Some(offload)
}

/// Packet sockets can leave the IP header outside the skb's head.
#[cold]
fn offload_with_scattered_header(request: &Request, packet: Packet<'_>) -> Option<Offload> {
    Offload::new(request, packet.copy_to(&mut [0; frame::PARSED_LEN]))
}
