// SPDX-License-Identifier: GPL-2.0

//! What `ip` can ask for. None of the changes drops the link.

use kernel::prelude::*;

use super::{watchdog, Adapter, Nic};
use crate::{
    logic::{csum_flags::CsumFlags, queue_config::RxBuffers},
    net::{
        context,
        ops::{Operations, RxMode},
        xdp::Program,
        Address, Device, Extack, Features, Rtnl,
    },
};

const SINGLE_BUFFER_MTU: u16 = RxBuffers::SINGLE_BUFFER_MTU;

/// What contexts that cannot take RTNL leave to [`Operations::work`].
pub(super) mod event {
    pub(in crate::driver) const WATCHDOG: usize = 1 << 0;
    pub(in crate::driver) const TRANSMIT_TIMEOUT: usize = 1 << 1;
    pub(in crate::driver) const SPEED_CHANGED: usize = 1 << 2;
    pub(in crate::driver) const TRANSMITTER_OUTGROWN: usize = 1 << 3;
}

impl Operations for Adapter<'_> {
    fn open(dev: &Device<Self>, rtnl: &Rtnl) -> Result {
        dev.up(rtnl).inspect_err(|&error| {
            dev.report_failed_start(error);
            dev.shut(rtnl);
        })?;
        *dev.watchdog.lock() = watchdog::Watchdog::default();
        dev.arm_watchdog();
        Ok(())
    }

    fn close(dev: &Device<Self>, rtnl: &Rtnl) {
        dev.disarm_watchdog(rtnl);
        dev.shut(rtnl);
    }

    fn work(dev: &Device<Self>, rtnl: &Rtnl, events: usize) {
        if events & event::SPEED_CHANGED != 0 {
            dev.update_features(rtnl);
        }
        if !dev.is_running() {
            return;
        }
        context::without_io(|| {
            if events & event::TRANSMITTER_OUTGROWN != 0 {
                dev.datapath.grow(dev, rtnl);
            }
            if events & event::TRANSMIT_TIMEOUT != 0 && dev.datapath.progress.is_pending() {
                dev.recover_from_hang(rtnl);
            }
            if events & event::WATCHDOG != 0 {
                dev.check_health(rtnl);
            }
        });
    }

    fn transmit_timeout(dev: &Device<Self>) {
        dev.schedule_work(event::TRANSMIT_TIMEOUT);
    }

    fn set_rx_mode(dev: &Device<Self>, mode: RxMode<'_>) {
        dev.configure(|config| {
            config.promiscuous = mode.promiscuous;
            config.all_multicast = mode.all_multicast;
            config.addresses.update(mode.unicast, mode.multicast);
        });
    }

    fn set_address(dev: &Device<Self>, address: Address) {
        dev.configure(|config| config.station = address);
    }

    fn set_vlan(dev: &Device<Self>, id: u16, wanted: bool) {
        dev.configure(|config| config.vlans.set(id, wanted));
    }

    fn set_mtu(dev: &Device<Self>, rtnl: &Rtnl, mtu: u16) -> Result {
        if dev
            .xdp_program(rtnl)
            .is_some_and(|program| !works_at(program, mtu))
        {
            // The core gives this callback no way to answer the user.
            dev.error(fmt!(
                "MTU {mtu} is too large for an XDP program without fragment support; \
                 the limit is {SINGLE_BUFFER_MTU}\n"
            ));
            return Err(EINVAL);
        }
        dev.settings.mtu.set(mtu);
        dev.configure(|config| config.mtu = mtu);
        dev.change_buffers(rtnl);
        Ok(())
    }

    fn fix_features(dev: &Device<Self>, features: Features) -> Features {
        // Segmenting means filling in the TCP checksum.
        let checksums_tcp = dev.settings.chosen_switches().has(CsumFlags::TX_TCP4);
        if checksums_tcp && dev.mac.lock().config().link.allows_tso() {
            features
        } else {
            features.without(Features::TSO)
        }
    }

    fn set_features(dev: &Device<Self>, rtnl: &Rtnl, features: Features) -> Result {
        let loopback = features.has(Features::LOOPBACK);
        if dev.is_started(rtnl) && loopback != dev.settings.features().has(Features::LOOPBACK) {
            dev.set_loopback(rtnl, loopback)?;
        }
        dev.settings.set_features(features);
        dev.configure(|config| {
            config.filter_vlans = features.has(Features::VLAN_FILTER);
            config.accept_all = features.has(Features::RX_ALL);
        });
        dev.change_buffers(rtnl);
        Ok(())
    }

    fn check_xdp(dev: &Device<Self>, program: Program, extack: Extack<'_>) -> Result {
        let mtu = dev.settings.mtu.get();
        if works_at(program, mtu) {
            return Ok(());
        }
        Err(extack.refuse(
            EOPNOTSUPP,
            fmt!("MTU {mtu} needs an XDP program with fragment support; others work up to {SINGLE_BUFFER_MTU}"),
        ))
    }
}

fn works_at(program: Program, mtu: u16) -> bool {
    program.handles_fragments || mtu <= SINGLE_BUFFER_MTU
}

impl Nic<'_> {
    /// That fails only if the card does, and then the watchdog goes on trying.
    fn change_buffers(&self, rtnl: &Rtnl) {
        if let Err(error) = self.reconfigure_queues(rtnl) {
            self.report_failed_start(error);
        }
    }

    pub(super) fn report_failed_start(&self, error: Error) {
        match error {
            ENODEV | ETIMEDOUT => self.error(fmt!("the card or its PHY does not respond\n")),
            ENOMEM => self.error(fmt!("cannot start the card: out of memory\n")),
            _ => self.error(fmt!("cannot start the card: {error:?}\n")),
        }
    }
}
