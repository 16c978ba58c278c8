// SPDX-License-Identifier: GPL-2.0

//! The card's statistics registers (section 13.7), summed into totals that outlive a reset.

use super::Hardware;
use crate::{
    logic::chip::{counter::MaybeSticky, Feature},
    net::cell::Counter,
};

/// Defines a group of totals, each fed by the 32-bit register at its offset.
macro_rules! group {
    ($(#[$doc:meta])* $group:ident { $($name:ident @ $offset:literal,)* }) => {
        $(#[$doc])*
        #[derive(Default)]
        pub(crate) struct $group {
            $(pub(crate) $name: Counter,)*
        }

        impl $group {
            fn collect(&self, hw: &Hardware<'_>) {
                $(self.$name.add(hw.regs.read_at($offset));)*
            }
        }
    };
}

group! {
    /// What the interface's standard statistics need.
    Basic {
        crc_errors @ 0x4000,
        alignment_errors @ 0x4004,
        receive_errors @ 0x400c,
        excessive_collisions @ 0x4018,
        late_collisions @ 0x4020,
        collisions @ 0x4028,
        no_carrier @ 0x4034,
        extension_errors @ 0x403c,
        rx_multicast @ 0x407c,
        undersize @ 0x40a4,
        oversize @ 0x40ac,
    }
}

group! {
    /// What only ethtool shows.
    Detail {
        single_collisions @ 0x4014,
        multiple_collisions @ 0x401c,
        deferrals @ 0x4030,
        rx_xon @ 0x4048,
        tx_xon @ 0x404c,
        rx_xoff @ 0x4050,
        tx_xoff @ 0x4054,
        unsupported_control @ 0x4058,
        rx_frames @ 0x4074,
        rx_broadcast @ 0x4078,
        tx_frames @ 0x4080,
        fragments @ 0x40a8,
        jabbers @ 0x40b0,
        tx_multicast @ 0x40f0,
        tx_broadcast @ 0x40f4,
        segmentations @ 0x40f8,
        failed_segmentations @ 0x40fc,
    }
}

group! {
    /// Frames of the management firmware.
    Management {
        received @ 0x40b4,
        dropped @ 0x40b8,
        sent @ 0x40bc,
    }
}

const MISSED: usize = 0x4010;
const NO_BUFFER: usize = 0x40a0;
const RX_SIZES: usize = 0x405c;
const TX_SIZES: usize = 0x40d8;
const RX_OCTETS: usize = 0x4088;
const TX_OCTETS: usize = 0x4090;

/// The frame sizes that the card counts apart, FCS included.
pub(crate) const SIZES: [(u16, u16); 6] = [
    (64, 64),
    (65, 127),
    (128, 255),
    (256, 511),
    (512, 1023),
    (1024, 16384),
];

/// All that the card has counted since probe.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) basic: Basic,
    /// Frames lost for lack of room in the FIFO.
    pub(crate) missed: Counter,
    pub(crate) detail: Detail,
    pub(crate) management: Management,
    /// Frames that had to wait in the FIFO for a descriptor.
    pub(crate) no_buffer: Counter,
    pub(crate) rx_octets: Counter,
    pub(crate) tx_octets: Counter,
    pub(crate) rx_sizes: [Counter; SIZES.len()],
    pub(crate) tx_sizes: [Counter; SIZES.len()],
}

/// How many of the registers to read. Each read keeps the bus busy for about a microsecond.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Basic,
    All,
}

/// The right to read the registers, which clears them.
#[derive(Default)]
pub(crate) struct Collector {
    /// The card is being reset or has no power, and must be left alone.
    pub(crate) suspended: bool,
    missed: MaybeSticky,
    no_buffer: MaybeSticky,
}

impl Collector {
    /// Starts from now, whatever the card has counted for an earlier driver.
    pub(crate) fn new(hw: &Hardware<'_>) -> Self {
        let mut this = Self::default();
        this.collect(hw, Extent::All, &Totals::default());
        this
    }

    pub(crate) fn collect(&mut self, hw: &Hardware<'_>, extent: Extent, totals: &Totals) {
        if self.suspended || hw.status().is_err() {
            return;
        }
        let read = |offset| hw.regs.read_at(offset);
        totals.basic.collect(hw);
        totals.missed.add(self.missed.take(|| read(MISSED)));
        if extent == Extent::Basic {
            return;
        }

        totals.detail.collect(hw);
        totals
            .no_buffer
            .add(self.no_buffer.take(|| read(NO_BUFFER)));
        if hw.chip.has(Feature::Manc) {
            totals.management.collect(hw);
        }
        for (total, offset) in [
            (&totals.rx_octets, RX_OCTETS),
            (&totals.tx_octets, TX_OCTETS),
        ] {
            // Reading the high half clears both.
            let low = read(offset);
            total.add(u64::from(read(offset.wrapping_add(4))) << 32 | u64::from(low));
        }
        for (sizes, first) in [(&totals.rx_sizes, RX_SIZES), (&totals.tx_sizes, TX_SIZES)] {
            for (index, total) in sizes.iter().enumerate() {
                total.add(read(first.wrapping_add(index.wrapping_mul(4))));
            }
        }
    }
}
