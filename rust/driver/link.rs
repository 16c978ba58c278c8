// SPDX-License-Identifier: GPL-2.0

//! The link. phylib and the PHY's driver run it, and the MAC follows.

use kernel::prelude::*;

use super::{control::event, Adapter, Nic};
use crate::{
    logic::link::{phy_board, FlowControl, FlowControlPolicy, LinkMode, Speed},
    net::{
        log,
        phy::{LinkSettings, Mac, Status},
        Device, Features, Rtnl,
    },
};

/// Where the PHY inside the chip answers.
pub(super) const PHY_ADDRESS: u8 = 1;

/// 10 and 100 Mb/s at either duplex, and 1000 at full.
const LINK_MODES: u32 = 0x2f;

impl Mac for Adapter<'_> {
    const BUS_NAME: &'static CStr = phy_board::BUS_NAME;
    const PHY_MODULE: &'static CStr = c"m88e1000_rs";

    fn read_phy(dev: &Device<Self>, address: u8, register: u8) -> Result<u16> {
        dev.mac.lock().mdio(&dev.hw, address, register, None)
    }

    fn write_phy(dev: &Device<Self>, address: u8, register: u8, value: u16) -> Result {
        dev.mac
            .lock()
            .mdio(&dev.hw, address, register, Some(value))
            .map(drop)
    }

    fn link_changed(dev: &Device<Self>, status: &Status<'_>) {
        // phylib also reports the link that is not there yet when it starts.
        let had_link = dev.had_link.get();
        dev.had_link.set(status.mode().is_some());
        if (had_link || status.mode().is_some()) && dev.settings.logs(log::LINK) {
            status.print();
        }
        let Some((mbps, full_duplex)) = status.mode() else {
            return;
        };
        let link = LinkMode {
            speed: Speed::from_mbps(mbps).unwrap_or(Speed::Mbps1000),
            full_duplex,
            negotiated: status
                .negotiated_pause()
                .map(|(rx, tx)| FlowControl { rx, tx }),
        };
        dev.configure(|config| {
            if link.allows_tso() != config.link.allows_tso() {
                dev.schedule_work(event::SPEED_CHANGED);
            }
            config.link = link;
            config.gigabit_only = match link.is_forced() {
                true => link.speed == Speed::Mbps1000,
                false => !status.advertises_slow_modes(),
            };
            config.frame_spacing = 0;
        });
    }
}

impl Nic<'_> {
    /// Without the PHY's driver there is no link, until the watchdog finds that loaded.
    pub(super) fn connect_link(&self, rtnl: &Rtnl) -> Result {
        let phy = self.phy()?;
        match phy.connect(rtnl) {
            Err(ENOENT) => {
                self.warn(fmt!(
                    "no link until the PHY has a driver: load {}\n",
                    Adapter::PHY_MODULE
                ));
                return Ok(());
            }
            result => result?,
        }
        self.advertise_pause(rtnl)?;
        phy.start(rtnl);
        let testing = self.loopback_test.is_active();
        self.set_loopback(
            rtnl,
            testing || self.settings.features().has(Features::LOOPBACK),
        )
    }

    pub(super) fn recheck_link(&self) {
        if let Ok(phy) = self.phy() {
            phy.recheck();
        }
    }

    pub(super) fn set_loopback(&self, rtnl: &Rtnl, on: bool) -> Result {
        self.phy()?.set_loopback(rtnl, on)?;
        self.configure(|config| config.loopback = on);
        Ok(())
    }

    pub(super) fn set_link_settings(&self, rtnl: &Rtnl, settings: &LinkSettings) -> Result {
        self.refuse_in_loopback()?;
        // phylib would pick another forced mode silently, and would advertise no mode at all.
        let refusal = match settings.forced_mode() {
            Some((10 | 100, _) | (1000, true)) => None,
            Some(_) => Some("the speed must be 10 or 100, or 1000 at full duplex"),
            None if settings.advertised() & LINK_MODES != 0 => None,
            None => Some("advertise at least one of 10baseT/Half to 1000baseT/Full (mask 0x2f)"),
        };
        if let Some(reason) = refusal {
            self.error(fmt!("{reason}\n"));
            return Err(EINVAL);
        }
        self.phy()?.set_link_settings(rtnl, settings)?;
        // The new advertisement has replaced the pause bits too.
        self.advertise_pause(rtnl)
    }

    pub(super) fn renegotiate(&self, rtnl: &Rtnl) -> Result {
        self.refuse_in_loopback()?;
        self.phy()?.renegotiate(rtnl)
    }

    pub(super) fn set_pause(&self, rtnl: &Rtnl, policy: FlowControlPolicy) -> Result {
        self.configure(|config| config.pause = policy);
        self.advertise_pause(rtnl)
    }

    fn advertise_pause(&self, rtnl: &Rtnl) -> Result {
        let FlowControl { rx, tx } = self.mac.lock().config().pause.wanted;
        self.phy()?.advertise_pause(rtnl, rx, tx)
    }

    fn refuse_in_loopback(&self) -> Result {
        if self.settings.features().has(Features::LOOPBACK) {
            self.error(fmt!("the link cannot be changed while loopback is on\n"));
            return Err(EBUSY);
        }
        Ok(())
    }
}
