// SPDX-License-Identifier: GPL-2.0

//! Our counters, in the terms of the kernel's standard statistics.

use kernel::prelude::*;

use super::adapter::Adapter;
use crate::{
    hw::counters::{Extent, SIZES},
    net::stats::*,
    shim::atomic::Counter,
};

#[vtable]
impl Statistics for Adapter<'_> {
    const SIZE_RANGES: &'static SizeRanges = &SizeRanges::new(SIZES);

    fn link_stats(&self, stats: &mut LinkStats) {
        let (driver, card) = (&self.stats, self.hw.collect(Extent::Basic));
        stats.rx_packets = driver.rx_packets.get();
        stats.rx_bytes = driver.rx_bytes.get();
        stats.rx_dropped = driver.rx_dropped.get();
        stats.multicast = card.rx_multicast.get();
        stats.rx_missed_errors = card.rx_missed_errors.get();
        stats.rx_length_errors = driver.rx_length_errors(card);
        stats.rx_crc_errors = card.rx_crc_errors.get();
        stats.rx_frame_errors = card.rx_align_errors.get();
        stats.rx_errors = stats.rx_length_errors.wrapping_add(Counter::sum([
            &card.rx_crc_errors,
            &card.rx_align_errors,
            &card.rx_errors,
            &card.rx_extension_errors,
            &driver.rx_damaged,
            &driver.rx_bad_descriptors,
        ]));

        stats.tx_packets = driver.tx_packets.get();
        stats.tx_bytes = driver.tx_bytes.get();
        stats.tx_dropped = driver.tx_dropped.get();
        stats.collisions = card.collisions.get();
        stats.tx_aborted_errors = card.tx_aborted_errors.get();
        stats.tx_window_errors = card.tx_window_errors.get();
        stats.tx_carrier_errors = card.tx_carrier_errors.get();
        stats.tx_errors = card.tx_errors().wrapping_add(stats.tx_carrier_errors);
    }

    fn rx_queue_stats(&self, _: u16, stats: &mut RxQueueStats) {
        let driver = &self.stats;
        stats.packets = driver.rx_packets.get();
        stats.bytes = driver.rx_bytes.get();
        stats.alloc_fail = driver.alloc_rx_buff_failed.get();
        stats.csum_unnecessary = driver.rx_csum_offload_good.get();
        stats.csum_bad = driver.rx_csum_bad.get();
        stats.hw_drop_overruns = self.hw.collect(Extent::Basic).rx_missed_errors.get();
    }

    fn tx_queue_stats(&self, _: u16, stats: &mut TxQueueStats) {
        let driver = &self.stats;
        stats.packets = driver.tx_packets.get();
        stats.bytes = driver.tx_bytes.get();
        stats.hw_gso_packets = driver.tx_hw_gso_packets.get();
        stats.hw_gso_wire_packets = driver.tx_hw_gso_wire_packets.get();
        stats.stop = driver.tx_stalls.get();
        stats.wake = driver.tx_restart_queue.get();
    }

    fn eth_mac_stats(&self, stats: &mut EthMacStats) {
        let card = self.hw.collect(Extent::All);
        stats.FramesTransmittedOK = card.tx_packets.get();
        stats.SingleCollisionFrames = card.tx_single_coll_ok.get();
        stats.MultipleCollisionFrames = card.tx_multi_coll_ok.get();
        stats.FramesReceivedOK = card.rx_packets.get();
        stats.FrameCheckSequenceErrors = card.rx_crc_errors.get();
        stats.AlignmentErrors = card.rx_align_errors.get();
        stats.OctetsTransmittedOK = card.tx_bytes.get();
        stats.FramesWithDeferredXmissions = card.tx_deferred_ok.get();
        stats.LateCollisions = card.tx_window_errors.get();
        stats.FramesAbortedDueToXSColls = card.tx_aborted_errors.get();
        stats.CarrierSenseErrors = card.tx_carrier_errors.get();
        stats.OctetsReceivedOK = card.rx_bytes.get();
        stats.FramesLostDueToIntMACRcvError = card.rx_missed_errors.get();
        stats.MulticastFramesXmittedOK = card.tx_multicast.get();
        stats.BroadcastFramesXmittedOK = card.tx_broadcast.get();
        stats.MulticastFramesReceivedOK = card.rx_multicast.get();
        stats.BroadcastFramesReceivedOK = card.rx_broadcast.get();
        stats.FrameTooLongErrors = card.rx_long_length_errors.get();
    }

    fn eth_ctrl_stats(&self, stats: &mut EthCtrlStats) {
        let card = self.hw.collect(Extent::All);
        stats.MACControlFramesTransmitted =
            Counter::sum([&card.tx_flow_control_xon, &card.tx_flow_control_xoff]);
        stats.MACControlFramesReceived = Counter::sum([
            &card.rx_flow_control_xon,
            &card.rx_flow_control_xoff,
            &card.rx_unsupported_control,
        ]);
        stats.UnsupportedOpcodesReceived = card.rx_unsupported_control.get();
    }

    fn pause_stats(&self, stats: &mut PauseStats) {
        let card = self.hw.collect(Extent::All);
        stats.tx_pause_frames =
            Counter::sum([&card.tx_flow_control_xon, &card.tx_flow_control_xoff]);
        stats.rx_pause_frames =
            Counter::sum([&card.rx_flow_control_xon, &card.rx_flow_control_xoff]);
    }

    fn rmon_stats(&self, stats: &mut RmonStats) {
        let card = self.hw.collect(Extent::All);
        stats.undersize_pkts = card.rx_short_length_errors.get();
        stats.oversize_pkts = card.rx_long_length_errors.get();
        stats.fragments = card.rx_fragments.get();
        stats.jabbers = card.rx_jabbers.get();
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
