// SPDX-License-Identifier: GPL-2.0

//! The user's settings that the packet paths read. They change under RTNL, with no other lock.

use crate::{
    logic::{
        chip::wake,
        csum_flags::CsumFlags,
        frame,
        queue_config::{QueueConfig, RxBuffers},
        ring,
        rx::chain,
    },
    net::{cell::Shared, log, Features},
};

/// The features that are on at first.
pub(super) fn default_features() -> Features {
    offloads()
        | Features::RX_CHECKSUM
        | Features::VLAN_INSERT
        | Features::VLAN_STRIP
        | Features::VLAN_FILTER
}

/// The transmit offloads, all of which also work under a VLAN.
pub(super) fn offloads() -> Features {
    Features::SCATTER_GATHER
        | Features::TX_CHECKSUM_IPV4
        | Features::TX_CHECKSUM_IPV6
        | Features::TSO
}

/// By measurement, copying beats mapping at every size that fits.
const DEFAULT_TX_COPYBREAK: u16 = 256;
/// Copying costs CPU, but lets a socket hold more than twice as many small datagrams.
const DEFAULT_RX_COPYBREAK: u16 = 256;

pub(super) struct Settings {
    features: Shared<u64>,
    /// The checksum switches as the user has set them.
    chosen_switches: Shared<u32>,
    /// Those of them that the master switches let through.
    switches: Shared<u32>,
    pub(super) mtu: Shared<u16>,
    pub(super) rx_limit: Shared<u16>,
    pub(super) tx_limit: Shared<u16>,
    pub(super) rx_copybreak: Shared<u16>,
    pub(super) tx_copybreak: Shared<u16>,
    pub(super) message_level: Shared<u32>,
    pub(super) wake: Shared<u32>,
}

impl Settings {
    pub(super) fn new(wake: wake::Events) -> Self {
        let this = Self {
            features: Shared::new(default_features().to_bits()),
            chosen_switches: Shared::new(0),
            switches: Shared::new(0),
            mtu: Shared::new(frame::STANDARD_MTU),
            rx_limit: Shared::new(ring::DEFAULT_RX_LIMIT),
            tx_limit: Shared::new(ring::DEFAULT_TX_LIMIT),
            rx_copybreak: Shared::new(DEFAULT_RX_COPYBREAK),
            tx_copybreak: Shared::new(DEFAULT_TX_COPYBREAK),
            message_level: Shared::new(log::DRIVER | log::PROBE | log::LINK | log::TX_ERROR),
            wake: Shared::new(wake.0),
        };
        this.choose_switches(CsumFlags::DEFAULT);
        this
    }

    #[inline]
    pub(super) fn features(&self) -> Features {
        Features::from_bits(self.features.get())
    }

    pub(super) fn set_features(&self, features: Features) {
        self.features.set(features.to_bits());
        self.choose_switches(self.chosen_switches());
    }

    pub(super) fn chosen_switches(&self) -> CsumFlags {
        CsumFlags::from_bits(self.chosen_switches.get())
    }

    pub(super) fn choose_switches(&self, chosen: CsumFlags) {
        let features = self.features();
        let (tx, rx) = (
            features.has(Features::TX_CHECKSUM_IPV4),
            features.has(Features::RX_CHECKSUM),
        );
        self.chosen_switches.set(chosen.bits());
        self.switches.set(chosen.under(tx, rx).bits());
    }

    /// The checksum switches that are in force.
    #[inline]
    pub(super) fn switches(&self) -> CsumFlags {
        CsumFlags::from_bits(self.switches.get())
    }

    pub(super) fn queue_config(&self) -> QueueConfig {
        QueueConfig {
            rx_buffers: RxBuffers::new(self.mtu.get(), self.features().has(Features::RX_ALL)),
            rx_limit: self.rx_limit.get(),
            tx_limit: self.tx_limit.get(),
        }
    }

    #[inline]
    pub(super) fn rx_rules(&self, buffers: RxBuffers) -> chain::Rules {
        let features = self.features();
        chain::Rules {
            buffers,
            keep_fcs: features.has(Features::RX_FCS),
            accept_all: features.has(Features::RX_ALL),
        }
    }

    pub(super) fn logs(&self, class: u32) -> bool {
        self.message_level.get() & class != 0
    }
}
