// SPDX-License-Identifier: GPL-2.0

//! What the driver counts.

use super::Adapter;
use crate::{
    hw::{
        counters::{Extent, Totals},
        interrupts::Causes,
    },
    logic::{
        csum_flags::CsumFlags,
        frame::{Transport, MIN_LEN},
        rx::{chain::RxError, checksum::Checked},
        tx::offload::Offload,
    },
    net::{cell::Counter, packet::Packet},
};

/// All counters of one interface. They outlive down, up and reset.
#[derive(Default)]
pub(crate) struct Counters {
    pub(super) tx: Tx,
    pub(super) card: Totals,
    pub(super) rx: Rx,
    /// How often the poll has woken the transmit queue.
    pub(super) wakes: Counter,
    pub(super) interrupts: Interrupts,
    /// Written under RTNL.
    pub(super) hangs: Counter,
}

/// Written under the transmit queue's lock.
#[derive(Default)]
pub(super) struct Tx {
    /// Frames on the wire, so each segment counts.
    pub(super) packets: Counter,
    pub(super) bytes: Counter,
    pub(super) dropped: Counter,
    pub(super) mapping_failures: Counter,
    pub(super) stalls: Counter,
    pub(super) doorbells: Counter,
    pub(super) segmented: Counter,
    pub(super) segments: Counter,
    pub(super) xdp_xmit: Counter,
    pub(super) xdp_xmit_errors: Counter,
    pub(super) csum_ip4: Counter,
    pub(super) csum_tcp4: Counter,
    pub(super) csum_udp4: Counter,
    pub(super) padded: Counter,
    pub(super) copied: Counter,
    pub(super) linearized: Counter,
    /// By the number of pieces, then by the frame's length.
    pub(super) mapped: [[Counter; 5]; 3],
    /// By the length of the first of several pieces.
    pub(super) headers: [Counter; 5],
}

impl Tx {
    /// Counts a frame of `len` bytes, and returns the frames and bytes that it is on the wire.
    #[inline(always)]
    pub(super) fn count_frame(&self, offload: &Offload, len: u32) -> (u32, u32) {
        let (mut frames, mut bytes) = (1, len);
        if let Some(segmentation) = offload.segmentation {
            frames = segmentation.segments.into();
            let headers = u32::from(segmentation.header_len).wrapping_mul(frames);
            bytes = headers.wrapping_add(segmentation.payload_len.into());
            self.segmented.increment();
            self.segments.add(frames);
        }
        self.packets.add(frames);
        self.bytes.add(bytes);
        (frames, bytes)
    }

    /// Counts how a frame was laid out: with a `copied` piece or without, and `mapped` others.
    #[inline(always)]
    pub(super) fn count_layout(&self, packet: &Packet<'_>, copied: bool, mapped: u16, first: u32) {
        if mapped == 0 {
            self.copied.increment();
            if packet.len() < MIN_LEN.into() {
                self.padded.increment();
            }
            if packet.is_fragmented() {
                self.linearized.increment();
            }
            return;
        }
        let pieces = mapped.saturating_add(copied.into());
        let by_len = &self.mapped[usize::from(pieces.clamp(1, 3)) - 1];
        bucket(by_len, [160, 256, 512, 1024], packet.len()).increment();
        if pieces > 1 {
            bucket(&self.headers, [32, 64, 128, 256], first).increment();
        }
    }

    #[inline(always)]
    pub(super) fn count_checksums(&self, offload: &Offload, switches: CsumFlags) {
        let Some(ip) = offload.ip.filter(|ip| ip.v4) else {
            return;
        };
        let frames = offload
            .segmentation
            .map_or(1, |segmentation| segmentation.segments);
        if offload.ip_checksum && switches.has(CsumFlags::TX_IP4) {
            self.csum_ip4.add(frames);
        }
        match ip.transport {
            _ if !offload.transport_checksum => {}
            Transport::Tcp if switches.has(CsumFlags::TX_TCP4) => self.csum_tcp4.add(frames),
            Transport::Udp if switches.has(CsumFlags::TX_UDP4) => self.csum_udp4.add(frames),
            _ => {}
        }
    }

    pub(super) fn queued(&self) -> u64 {
        sum(self.mapped.as_flattened().iter().chain([&self.copied]))
    }
}

/// The counter for the first of `limits` that `len` does not exceed, or the last counter.
#[inline(always)]
fn bucket(counters: &[Counter; 5], limits: [u32; 4], len: u32) -> &Counter {
    let [a, b, c, d, e] = counters;
    match len {
        _ if len > limits[3] => e,
        _ if len > limits[2] => d,
        _ if len > limits[1] => c,
        _ if len > limits[0] => b,
        _ => a,
    }
}

/// Written by the poll.
#[derive(Default)]
pub(super) struct Rx {
    /// Good frames, whatever XDP then does with them.
    pub(super) packets: Counter,
    pub(super) bytes: Counter,
    /// Good frames for which there was no skb.
    pub(super) dropped: Counter,
    pub(super) allocation_failures: Counter,
    pub(super) csum_ok: Counter,
    pub(super) csum_bad: Counter,
    pub(super) csum_ip4: Counter,
    pub(super) csum_tcp4: Counter,
    pub(super) csum_udp4: Counter,
    pub(super) too_short: Counter,
    pub(super) too_long: Counter,
    pub(super) damaged: Counter,
    pub(super) malformed: Counter,
    pub(super) xdp_pass: Counter,
    pub(super) xdp_drop: Counter,
    pub(super) xdp_aborted: Counter,
    pub(super) xdp_tx: Counter,
    pub(super) xdp_tx_errors: Counter,
    pub(super) xdp_redirect: Counter,
    pub(super) xdp_redirect_errors: Counter,
}

impl Rx {
    #[inline(always)]
    pub(super) fn count_checksums(&self, checked: Checked) {
        self.csum_ip4.add(checked.ip4);
        self.csum_tcp4.add(checked.tcp4);
        self.csum_udp4.add(checked.udp4);
        self.csum_bad.add(checked.bad);
        self.csum_ok.add(checked.csum_ok);
    }

    #[cold]
    pub(super) fn count_fault(&self, fault: RxError) {
        match fault {
            RxError::Malformed => self.malformed.increment(),
            RxError::Remainder => {}
            RxError::Damaged => self.damaged.increment(),
            RxError::TooShort => self.too_short.increment(),
            RxError::TooLong => self.too_long.increment(),
        }
    }
}

/// Written under the interrupt gate's lock. One interrupt can have several causes.
#[derive(Default)]
pub(super) struct Interrupts {
    pub(super) total: Counter,
    pub(super) received: Counter,
    pub(super) transmitted: Counter,
    pub(super) link: Counter,
    pub(super) overrun: Counter,
    pub(super) test: Counter,
}

impl Interrupts {
    #[inline]
    pub(super) fn count(&self, causes: Causes) {
        self.total.increment();
        self.received.add(causes.has(Causes::RECEIVED));
        self.transmitted.add(causes.has(Causes::TRANSMITTED));
        self.link.add(causes.has(Causes::LINK_CHANGED));
        self.overrun.add(causes.has(Causes::OVERRUN));
        self.test.add(causes.has(Causes::TEST));
    }
}

pub(super) fn sum<'c>(counters: impl IntoIterator<Item = &'c Counter>) -> u64 {
    counters
        .into_iter()
        .map(Counter::get)
        .fold(0, u64::wrapping_add)
}

impl Counters {
    pub(super) fn length_errors(&self) -> u64 {
        let (basic, rx) = (&self.card.basic, &self.rx);
        sum([
            &basic.undersize,
            &basic.oversize,
            &rx.too_short,
            &rx.too_long,
        ])
    }

    pub(super) fn tx_errors(&self) -> u64 {
        sum([
            &self.card.basic.excessive_collisions,
            &self.card.basic.late_collisions,
        ])
    }
}

impl Adapter<'_> {
    /// Brings the card's totals up to date. Any context will do.
    pub(super) fn collect(&self, extent: Extent) -> &Counters {
        self.collector
            .lock()
            .collect(&self.hw, extent, &self.counters.card);
        &self.counters
    }
}
