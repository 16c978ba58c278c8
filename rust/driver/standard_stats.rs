// SPDX-License-Identifier: GPL-2.0

//! Our counters, in the terms of the kernel's standard statistics.

use super::{counters::sum, Adapter};
use crate::{
    hw::counters::{Extent, SIZES},
    net::{
        stats::{self, SizeRanges, Statistics},
        Device,
    },
};

impl Statistics for Adapter<'_> {
    const SIZE_RANGES: &'static SizeRanges = &SizeRanges::new(SIZES);

    fn link(dev: &Device<Self>, stats: &mut stats::Link) {
        let counters = dev.collect(Extent::Basic);
        let (rx, tx, card) = (&counters.rx, &counters.tx, &counters.card.basic);
        stats.rx_packets = rx.packets.get();
        stats.rx_bytes = rx.bytes.get();
        stats.rx_dropped = rx.dropped.get();
        stats.multicast = card.rx_multicast.get();
        stats.rx_missed_errors = counters.card.missed.get();
        stats.rx_length_errors = counters.length_errors();
        stats.rx_crc_errors = card.crc_errors.get();
        stats.rx_frame_errors = card.alignment_errors.get();
        stats.rx_errors = stats.rx_length_errors.wrapping_add(sum([
            &card.crc_errors,
            &card.alignment_errors,
            &card.receive_errors,
            &card.extension_errors,
            &rx.damaged,
            &rx.malformed,
        ]));

        stats.tx_packets = tx.packets.get();
        stats.tx_bytes = tx.bytes.get();
        stats.tx_dropped = tx.dropped.get();
        stats.collisions = card.collisions.get();
        stats.tx_aborted_errors = card.excessive_collisions.get();
        stats.tx_window_errors = card.late_collisions.get();
        stats.tx_carrier_errors = card.no_carrier.get();
        stats.tx_errors = counters.tx_errors().wrapping_add(stats.tx_carrier_errors);
    }

    fn rx_queue(dev: &Device<Self>, stats: &mut stats::RxQueue) {
        let rx = &dev.counters.rx;
        stats.packets = rx.packets.get();
        stats.bytes = rx.bytes.get();
        stats.alloc_fail = rx.allocation_failures.get();
        stats.csum_unnecessary = rx.csum_ok.get();
        stats.csum_bad = rx.csum_bad.get();
        stats.hw_drop_overruns = dev.collect(Extent::Basic).card.missed.get();
    }

    fn tx_queue(dev: &Device<Self>, stats: &mut stats::TxQueue) {
        let tx = &dev.counters.tx;
        stats.packets = tx.packets.get();
        stats.bytes = tx.bytes.get();
        stats.hw_gso_packets = tx.segmented.get();
        stats.hw_gso_wire_packets = tx.segments.get();
        stats.stop = tx.stalls.get();
        stats.wake = dev.counters.wakes.get();
    }

    fn mac(dev: &Device<Self>, stats: &mut stats::Mac) {
        let card = &dev.collect(Extent::All).card;
        let (basic, detail) = (&card.basic, &card.detail);
        stats.FramesTransmittedOK = detail.tx_frames.get();
        stats.SingleCollisionFrames = detail.single_collisions.get();
        stats.MultipleCollisionFrames = detail.multiple_collisions.get();
        stats.FramesReceivedOK = detail.rx_frames.get();
        stats.FrameCheckSequenceErrors = basic.crc_errors.get();
        stats.AlignmentErrors = basic.alignment_errors.get();
        stats.OctetsTransmittedOK = card.tx_octets.get();
        stats.FramesWithDeferredXmissions = detail.deferrals.get();
        stats.LateCollisions = basic.late_collisions.get();
        stats.FramesAbortedDueToXSColls = basic.excessive_collisions.get();
        stats.CarrierSenseErrors = basic.no_carrier.get();
        stats.OctetsReceivedOK = card.rx_octets.get();
        stats.FramesLostDueToIntMACRcvError = card.missed.get();
        stats.MulticastFramesXmittedOK = detail.tx_multicast.get();
        stats.BroadcastFramesXmittedOK = detail.tx_broadcast.get();
        stats.MulticastFramesReceivedOK = basic.rx_multicast.get();
        stats.BroadcastFramesReceivedOK = detail.rx_broadcast.get();
        stats.FrameTooLongErrors = basic.oversize.get();
    }

    fn control(dev: &Device<Self>, stats: &mut stats::Control) {
        let card = &dev.collect(Extent::All).card.detail;
        stats.MACControlFramesTransmitted = sum([&card.tx_xon, &card.tx_xoff]);
        stats.MACControlFramesReceived =
            sum([&card.rx_xon, &card.rx_xoff, &card.unsupported_control]);
        stats.UnsupportedOpcodesReceived = card.unsupported_control.get();
    }

    fn pause(dev: &Device<Self>, stats: &mut stats::Pause) {
        let card = &dev.collect(Extent::All).card.detail;
        stats.tx_pause_frames = sum([&card.tx_xon, &card.tx_xoff]);
        stats.rx_pause_frames = sum([&card.rx_xon, &card.rx_xoff]);
    }

    fn rmon(dev: &Device<Self>, stats: &mut stats::Rmon) {
        let card = &dev.collect(Extent::All).card;
        stats.undersize_pkts = card.basic.undersize.get();
        stats.oversize_pkts = card.basic.oversize.get();
        stats.fragments = card.detail.fragments.get();
        stats.jabbers = card.detail.jabbers.get();
        for (values, totals) in [
            (&mut stats.hist, &card.rx_sizes),
            (&mut stats.hist_tx, &card.tx_sizes),
        ] {
            for (value, total) in values.iter_mut().zip(totals) {
                *value = total.get();
            }
        }
    }
}
