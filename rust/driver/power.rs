// SPDX-License-Identifier: GPL-2.0

//! Sleep, shutdown, bus resets and Wake-on-LAN.

use kernel::prelude::*;

use super::{Adapter, Nic};
use crate::{
    hw::{counters::Extent, mac::Activity},
    logic::chip::wake::Events,
    net::{context, ethtool::wake, power::Power, Device, Rtnl},
};

/// ethtool's modes, with their letters and the card's filters.
const MODES: [(u32, &str, Events); 4] = [
    (wake::UNICAST, "u", Events::UNICAST),
    (wake::MULTICAST, "m", Events::MULTICAST),
    (wake::BROADCAST, "b", Events::BROADCAST),
    (wake::MAGIC, "g", Events::MAGIC),
];

impl Power for Adapter<'_> {
    fn suspend(dev: &Device<Self>, rtnl: &Rtnl, may_wake: bool) {
        dev.disarm_watchdog(rtnl);
        dev.down(rtnl);
        dev.collect(Extent::All);
        dev.collector.lock().suspended = true;

        let events = Events(dev.settings.wake.get());
        if may_wake && events != Events::NONE {
            if let Err(error) = dev.phy().and_then(|phy| phy.power_up(rtnl)) {
                dev.warn(fmt!(
                    "no Wake-on-LAN: the PHY cannot be powered up: {error:?}\n"
                ));
            }
            dev.configure(|config| {
                config.loopback = false;
                config.activity = Activity::Watching(events);
            });
        }
    }

    fn resume(dev: &Device<Self>, rtnl: &Rtnl) {
        if dev.is_running() {
            context::without_io(|| dev.restart(rtnl));
            dev.arm_watchdog();
        } else {
            dev.idle(rtnl);
        }
    }

    /// Not every boot ROM powers the PHY up.
    fn hand_over(dev: &Device<Self>, rtnl: &Rtnl) {
        let _ = dev.phy().and_then(|phy| phy.power_up(rtnl));
    }
}

impl Nic<'_> {
    /// The modes that are supported, and those that are on.
    pub(super) fn wake_modes(&self) -> (u32, u32) {
        let modes = |events: Events| {
            let matching = MODES
                .iter()
                .filter(|(_, _, filter)| events.contains(*filter));
            matching.fold(0, |modes, (mode, _, _)| modes | mode)
        };
        (
            modes(self.supported_wake),
            modes(Events(self.settings.wake.get())),
        )
    }

    pub(super) fn set_wake_modes(&self, rtnl: &Rtnl, modes: u32) -> Result {
        let (supported, _) = self.wake_modes();
        if modes & !supported != 0 {
            let [u, m, b, g] =
                MODES.map(|(mode, letter, _)| if supported & mode != 0 { letter } else { "" });
            self.error(fmt!("this port's Wake-on-LAN modes are: d{u}{m}{b}{g}\n"));
            return Err(EINVAL);
        }
        if modes != 0 && !self.can_wake() {
            self.warn(fmt!(
                "Wake-on-LAN is set, but the platform gives this card no way to wake it\n"
            ));
        }
        let chosen = MODES.iter().filter(|(mode, _, _)| modes & mode != 0);
        self.settings
            .wake
            .set(chosen.fold(0, |events, (_, _, filter)| events | filter.0));
        self.set_wake_enabled(rtnl, modes != 0);
        Ok(())
    }
}
