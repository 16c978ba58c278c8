// SPDX-License-Identifier: GPL-2.0

//! Bringing the card up and down. Open, recovery, the self-test and resume all go this one way.

use kernel::prelude::*;

use super::Nic;
use crate::{hw::counters::Extent, net::Rtnl};

impl Nic<'_> {
    /// Starts traffic and the link. If this fails, the card is down.
    pub(super) fn up(&self, rtnl: &Rtnl) -> Result {
        self.datapath
            .start(self, rtnl, self.settings.queue_config())?;
        self.connect_link(rtnl).inspect_err(|_| self.down(rtnl))
    }

    /// Stops traffic and the link, whatever state the card is in. The rings stay.
    pub(super) fn down(&self, rtnl: &Rtnl) {
        self.datapath.stop(self, rtnl);
        self.disconnect_phy(rtnl);
    }

    /// Takes the card down, and frees the rings.
    pub(super) fn shut(&self, rtnl: &Rtnl) {
        self.down(rtnl);
        self.datapath.release(self, rtnl);
    }

    /// Brings the queues into line with the settings. The watchdog tries again if they do not start.
    pub(super) fn reconfigure_queues(&self, rtnl: &Rtnl) -> Result {
        let config = self.settings.queue_config();
        self.datapath.reconfigure(self, rtnl, config)
    }

    /// Resets the card, and leaves it configured but doing nothing.
    pub(super) fn idle(&self, rtnl: &Rtnl) {
        // A card that does not answer is reported by whoever next tries to start it.
        if self.reset(rtnl).is_ok() {
            self.configure(|_| {});
        }
    }

    pub(super) fn reset(&self, _: &Rtnl) -> Result {
        self.collect(Extent::All);
        self.collector.lock().suspended = true;
        let result = self.mac.lock().reset(&self.hw);
        self.collector.lock().suspended = false;
        result
    }
}
