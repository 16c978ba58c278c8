// SPDX-License-Identifier: GPL-2.0

//! The network driver.
//!
//! Lock order: RTNL, the datapath's queues, the PHY's lock, the MDIO bus's lock, [`Adapter::mac`]. The transmit queue's
//! lock comes before [`Adapter::gate`]. That and [`Adapter::collector`] are leaves.

mod control;
mod counter_names;
mod counters;
mod datapath;
mod eeprom;
mod ethtool;
mod lifecycle;
mod link;
mod power;
mod probe;
mod self_test;
mod settings;
mod standard_stats;
mod watchdog;

use kernel::{
    prelude::*,
    sync::{Mutex, SpinLockIrq},
};

use crate::{
    hw::{
        counters::Collector,
        mac::{Config, Mac},
        Hardware,
    },
    logic::{chip::wake, nvm::microwire},
    net,
};

pub(crate) use self::probe::E1000;

/// What all callbacks of one interface share, from probe to removal.
#[pin_data]
pub(crate) struct Adapter<'a> {
    settings: settings::Settings,
    #[pin]
    datapath: datapath::Datapath<'a>,
    loopback_test: self_test::Loopback,
    counters: counters::Counters,
    #[pin]
    mac: Mutex<Mac>,
    #[pin]
    gate: SpinLockIrq<datapath::IrqMask>,
    #[pin]
    collector: SpinLockIrq<Collector>,
    #[pin]
    watchdog: Mutex<watchdog::Watchdog>,
    /// Written under the PHY's lock.
    had_link: net::cell::Shared<bool>,
    eeprom_size: microwire::Size,
    supported_wake: wake::Events,
    /// What the PHY's driver must know of the board.
    phy_flags: u32,
    dma: net::dma::Device<'a>,
    hw: Hardware<'a>,
}

impl<'a> net::Driver for Adapter<'a> {
    type Tx = datapath::Transmitter<'a>;
    type Poll = datapath::Poller<'a>;
}

/// The network device with our data. The driver's functions are its methods.
type Nic<'a> = net::Device<Adapter<'a>>;

impl Adapter<'_> {
    /// Changes what the MAC is told. That never resets it.
    fn configure(&self, change: impl FnOnce(&mut Config)) {
        self.mac.lock().update(&self.hw, change);
    }
}
