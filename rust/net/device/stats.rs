// SPDX-License-Identifier: GPL-2.0

//! The standard statistics: of the interface, of its queues, and of IEEE 802.3 and RMON.
//!
//! C headers: [`include/net/netdev_queues.h`](srctree/include/net/netdev_queues.h),
//! [`include/linux/ethtool.h`](srctree/include/linux/ethtool.h)

use kernel::{error::VTABLE_DEFAULT_ERROR, prelude::*};

use super::callback::{callbacks, Data};
use crate::sys;

const RANGES: usize = sys::ETHTOOL_RMON_HIST_MAX as usize;

/// Defines groups of statistics, with the kernel's names.
macro_rules! groups {
    ($($group:ident($raw:ident) { $($name:ident)* $(; $($histogram:ident)*)? })*) => {$(
        #[allow(non_snake_case)]
        pub(crate) struct $group {
            $(pub(crate) $name: u64,)*
            $($(pub(crate) $histogram: [u64; RANGES],)*)?
        }

        impl $group {
            pub(super) fn fill(raw: &mut sys::$raw, f: impl FnOnce(&mut Self)) {
                let mut this = Self { $($name: raw.$name,)* $($($histogram: raw.$histogram,)*)? };
                f(&mut this);
                $(raw.$name = this.$name;)*
                $($(raw.$histogram = this.$histogram;)*)?
            }

            #[allow(dead_code)]
            fn for_each(&mut self, f: impl Fn(&mut u64)) {
                $(f(&mut self.$name);)*
            }
        }
    )*};
}
groups! {
    LinkStats(rtnl_link_stats64) {
        rx_packets rx_bytes rx_errors rx_dropped multicast rx_length_errors rx_over_errors
        rx_crc_errors rx_frame_errors rx_fifo_errors rx_missed_errors tx_packets tx_bytes tx_errors
        tx_dropped collisions tx_aborted_errors tx_carrier_errors tx_fifo_errors tx_window_errors
    }
    RxQueueStats(netdev_queue_stats_rx) {
        packets bytes alloc_fail hw_drops hw_drop_overruns csum_unnecessary csum_none csum_bad
    }
    TxQueueStats(netdev_queue_stats_tx) {
        packets bytes hw_drops csum_none needs_csum hw_gso_packets hw_gso_wire_packets stop wake
    }
    EthMacStats(rs_eth_mac_stats) {
        FramesTransmittedOK SingleCollisionFrames MultipleCollisionFrames FramesReceivedOK
        FrameCheckSequenceErrors AlignmentErrors OctetsTransmittedOK FramesWithDeferredXmissions
        LateCollisions FramesAbortedDueToXSColls CarrierSenseErrors OctetsReceivedOK
        FramesLostDueToIntMACRcvError MulticastFramesXmittedOK BroadcastFramesXmittedOK
        MulticastFramesReceivedOK BroadcastFramesReceivedOK FrameTooLongErrors
    }
    EthCtrlStats(rs_eth_ctrl_stats) {
        MACControlFramesTransmitted MACControlFramesReceived UnsupportedOpcodesReceived
    }
    PauseStats(rs_pause_stats) { tx_pause_frames rx_pause_frames }
    RmonStats(rs_rmon_stats) { undersize_pkts oversize_pkts fragments jabbers; hist hist_tx }
}

/// The frame sizes of the RMON histograms, ended by a range of zeroes.
pub(crate) struct SizeRanges(pub(super) [sys::ethtool_rmon_hist_range; RANGES + 1]);

impl SizeRanges {
    /// Takes the lowest and highest size of each range.
    pub(crate) const fn new<const N: usize>(ranges: [(u16, u16); N]) -> Self {
        const { assert!(N <= RANGES) };
        let mut all = [sys::ethtool_rmon_hist_range { low: 0, high: 0 }; RANGES + 1];
        let mut index = 0;
        while index < N {
            (all[index].low, all[index].high) = ranges[index];
            index += 1;
        }
        Self(all)
    }
}

/// The groups that a driver may have. It sets what it counts, and the rest shows as unsupported.
#[vtable]
pub(crate) trait Statistics {
    const SIZE_RANGES: &'static SizeRanges = &SizeRanges::new([]);

    /// This must not sleep, and can come while the device is not present.
    fn link_stats(&self, _: &mut LinkStats) {
        build_error!(VTABLE_DEFAULT_ERROR)
    }

    fn rx_queue_stats(&self, _queue: u16, _: &mut RxQueueStats) {}
    fn tx_queue_stats(&self, _queue: u16, _: &mut TxQueueStats) {}
    fn eth_mac_stats(&self, _: &mut EthMacStats) {}
    fn eth_ctrl_stats(&self, _: &mut EthCtrlStats) {}
    fn pause_stats(&self, _: &mut PauseStats) {}
    fn rmon_stats(&self, _: &mut RmonStats) {}
}

// SAFETY: The core passes initialised structures that are for this call alone.
callbacks! {
    unsafe impl<T: Statistics> netdev_stat_ops {}

    fn get_queue_stats_rx(this: Data<'_, T>, queue: c_int, raw: &mut sys::netdev_queue_stats_rx) {
        RxQueueStats::fill(raw, |stats| this.rx_queue_stats(queue as u16, stats))
    }

    fn get_queue_stats_tx(this: Data<'_, T>, queue: c_int, raw: &mut sys::netdev_queue_stats_tx) {
        TxQueueStats::fill(raw, |stats| this.tx_queue_stats(queue as u16, stats))
    }

    // Nothing is counted outside the queues, so each statistic that they have is zero here.
    fn get_base_stats(
        this: Data<'_, T>, rx: &mut sys::netdev_queue_stats_rx, tx: &mut sys::netdev_queue_stats_tx,
    ) {
        let zero = |value: &mut u64| *value = if *value == u64::MAX { *value } else { 0 };
        RxQueueStats::fill(rx, |stats| { this.rx_queue_stats(0, stats); stats.for_each(zero) });
        TxQueueStats::fill(tx, |stats| { this.tx_queue_stats(0, stats); stats.for_each(zero) })
    }
}
