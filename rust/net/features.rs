// SPDX-License-Identifier: GPL-2.0

//! The features of `ethtool -K`.
//!
//! C header: [`include/linux/netdev_features.h`](srctree/include/linux/netdev_features.h)

use core::ops::BitOr;

use crate::sys;

/// A set of `NETIF_F_*` flags.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Features(pub(super) sys::netdev_features_t);

impl Features {
    pub(crate) const SCATTER_GATHER: Self = Self(1 << sys::NETIF_F_SG_BIT);
    pub(crate) const TX_CHECKSUM_IPV4: Self = Self(1 << sys::NETIF_F_IP_CSUM_BIT);
    pub(crate) const TX_CHECKSUM_IPV6: Self = Self(1 << sys::NETIF_F_IPV6_CSUM_BIT);
    pub(crate) const TSO: Self = Self(1 << sys::NETIF_F_TSO_BIT);
    pub(crate) const RX_CHECKSUM: Self = Self(1 << sys::NETIF_F_RXCSUM_BIT);
    pub(crate) const VLAN_INSERT: Self = Self(1 << sys::NETIF_F_HW_VLAN_CTAG_TX_BIT);
    pub(crate) const VLAN_STRIP: Self = Self(1 << sys::NETIF_F_HW_VLAN_CTAG_RX_BIT);
    pub(crate) const VLAN_FILTER: Self = Self(1 << sys::NETIF_F_HW_VLAN_CTAG_FILTER_BIT);
    pub(crate) const RX_ALL: Self = Self(1 << sys::NETIF_F_RXALL_BIT);
    pub(crate) const RX_FCS: Self = Self(1 << sys::NETIF_F_RXFCS_BIT);
    pub(crate) const LOOPBACK: Self = Self(1 << sys::NETIF_F_LOOPBACK_BIT);
    pub(crate) const HIGH_DMA: Self = Self(1 << sys::NETIF_F_HIGHDMA_BIT);

    /// Every way of leaving a checksum to the device, including the one of stacked devices.
    pub(crate) const ANY_TX_CHECKSUM: Self =
        Self(Self::TX_CHECKSUM_IPV4.0 | Self::TX_CHECKSUM_IPV6.0 | 1 << sys::NETIF_F_HW_CSUM_BIT);

    const KNOWN: u64 = Self::SCATTER_GATHER.0
        | Self::ANY_TX_CHECKSUM.0
        | Self::TSO.0
        | Self::RX_CHECKSUM.0
        | Self::VLAN_INSERT.0
        | Self::VLAN_STRIP.0
        | Self::VLAN_FILTER.0
        | Self::RX_ALL.0
        | Self::RX_FCS.0
        | Self::LOOPBACK.0
        | Self::HIGH_DMA.0;

    pub(crate) fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// For keeping a set in an atomic word.
    pub(crate) fn to_bits(self) -> u64 {
        self.0
    }

    /// Keeps only the features named here. Others make the core call hooks that we lack.
    pub(crate) fn from_bits(bits: u64) -> Self {
        Self(bits & Self::KNOWN)
    }
}

impl BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
