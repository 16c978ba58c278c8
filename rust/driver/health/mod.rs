// SPDX-License-Identifier: GPL-2.0

//! What can go wrong with a card that is up. `Control::recover` deals with it.

mod watchdog;

pub(super) use self::watchdog::Watchdog;

use crate::net::NetDevice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fault {
    /// The transmitter has a link and frames, and sends none.
    TxHang,
    /// The card stops fetching when the link goes, and only a reset gets the frames back.
    TxStranded,
    /// The card's registers read as all ones.
    CardGone,
    /// phylib has given up after an error, or the PHY's driver was missing when we connected.
    PhyDetached,
    /// The last try to start the card has failed.
    FailedStart,
}

impl Fault {
    pub(super) fn of_stuck_transmitter(dev: &NetDevice) -> Self {
        match dev.has_carrier() {
            true => Self::TxHang,
            false => Self::TxStranded,
        }
    }
}
