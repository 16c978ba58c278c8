// SPDX-License-Identifier: GPL-2.0

//! The periodic check, and recovery from what it finds.

use kernel::{prelude::*, time::Delta};

use super::Nic;
use crate::{
    hw::{counters::Extent, Status},
    logic::link,
    net::{log, timer::Timer, Rtnl},
};

const PERIOD: Delta = Delta::from_secs(2);

/// The card's 32-bit counters last 48 minutes at the highest frame rate.
const CHECKS_PER_COLLECTION: u32 = 300;

/// With fewer frames than this between two checks, memory that traffic has needed is given back.
const QUIET_FRAMES: u64 = 64;

/// What the last check saw.
#[derive(Default)]
pub(super) struct Watchdog {
    checks: u32,
    /// How far the transmitter had come, if it had more to do.
    waiting_at: Option<u64>,
    rx_packets: u64,
    /// Frames came before the last check.
    may_have_spares: bool,
    tx_queued: u64,
    tx_packets: u64,
    collisions: u64,
    /// A restart has failed and has been reported. Further tries are silent.
    failing: bool,
}

impl Nic<'_> {
    pub(super) fn arm_watchdog(&self) {
        self.start_timer(Timer::Watchdog, PERIOD);
    }

    pub(super) fn disarm_watchdog(&self, rtnl: &Rtnl) {
        self.cancel_timer(rtnl, Timer::Watchdog);
    }

    /// Costs one register read while all is well.
    pub(super) fn check_health(&self, rtnl: &Rtnl) {
        // The PHY's module may have been loaded after ours.
        let needs_connecting = self.phy().is_ok_and(|phy| match phy.is_connected(rtnl) {
            true => phy.has_failed(),
            false => phy.with_driver(|_| ()).is_ok(),
        });
        match self.hw.status() {
            Ok(status) if self.is_started(rtnl) && !needs_connecting => {
                if self.is_transmitter_stuck(status) {
                    self.recover_from_hang(rtnl);
                } else {
                    self.do_upkeep(rtnl, status);
                }
            }
            _ => self.restart(rtnl),
        }
        self.arm_watchdog();
    }

    pub(super) fn recover_from_hang(&self, rtnl: &Rtnl) {
        // The card stops fetching when the link goes, and only a reset gets the frames back. The
        // PHY is left to negotiate, however long that takes.
        if !self.has_carrier() {
            self.datapath.stop(self, rtnl);
            let config = self.settings.queue_config();
            return self.note_restart(self.datapath.start(self, rtnl, config));
        }
        self.counters.hangs.increment();
        if self.settings.logs(log::TX_ERROR) {
            let (head, tail) = self.hw.tx_head_and_tail();
            self.error(fmt!(
                "the transmitter hangs (head {head}, tail {tail}); resetting\n"
            ));
        }
        self.restart(rtnl);
    }

    /// Resets and starts the card. If that fails, each check tries again.
    pub(super) fn restart(&self, rtnl: &Rtnl) {
        self.down(rtnl);
        self.note_restart(self.up(rtnl));
    }

    fn note_restart(&self, result: Result) {
        let mut watchdog = self.watchdog.lock();
        watchdog.waiting_at = None;
        match (
            core::mem::replace(&mut watchdog.failing, result.is_err()),
            result,
        ) {
            (false, Err(error)) => self.report_failed_start(error),
            (true, Ok(())) if self.settings.logs(log::DRIVER) => {
                self.info(fmt!("the card works again\n"))
            }
            _ => {}
        }
    }

    /// The core notices a hang only once the queue has filled, which light traffic never does.
    fn is_transmitter_stuck(&self, status: Status) -> bool {
        let waiting_at = (self.datapath.progress.is_pending() && !status.paused)
            .then(|| self.datapath.progress.advances.get());
        let before = core::mem::replace(&mut self.watchdog.lock().waiting_at, waiting_at);
        if waiting_at.is_some() {
            // In case it was only an interrupt that got lost.
            self.poll_now();
        }
        waiting_at.is_some() && waiting_at == before
    }

    fn do_upkeep(&self, rtnl: &Rtnl, status: Status) {
        // Nothing else announces a link that fails to rise, or a PHY that answers again.
        let unsettled = self.phy().is_ok_and(|phy| phy.has_settings_to_write());
        if !status.link_up || !self.has_carrier() || unsettled {
            self.recheck_link();
        }

        let mut watchdog = self.watchdog.lock();
        watchdog.checks = watchdog.checks.wrapping_add(1);
        if watchdog.checks % CHECKS_PER_COLLECTION == 0 {
            self.collect(Extent::All);
        }

        self.give_memory_back(rtnl, &mut watchdog);
        if !self.mac.lock().config().link.full_duplex {
            self.adapt_frame_spacing(&mut watchdog);
        }
    }

    fn give_memory_back(&self, rtnl: &Rtnl, watchdog: &mut Watchdog) {
        let sent = since(&mut watchdog.tx_queued, self.counters.tx.queued());
        self.datapath
            .fit_transmitter(self, rtnl, sent < QUIET_FRAMES);
        let received = since(&mut watchdog.rx_packets, self.counters.rx.packets.get());
        let had_frames = core::mem::replace(&mut watchdog.may_have_spares, received > 0);
        if had_frames && received < QUIET_FRAMES {
            self.datapath.release_spares();
            if received == 0 {
                self.poll_now();
            }
        }
    }

    fn adapt_frame_spacing(&self, watchdog: &mut Watchdog) {
        let counters = self.collect(Extent::Basic);
        let sent = since(&mut watchdog.tx_packets, counters.tx.packets.get());
        let collisions = since(
            &mut watchdog.collisions,
            counters.card.basic.collisions.get(),
        );
        self.configure(|config| {
            config.frame_spacing = link::next_frame_spacing(config.frame_spacing, sent, collisions);
        });
    }
}

/// How far a counter has risen from `last`, which is brought up to date.
fn since(last: &mut u64, now: u64) -> u64 {
    now.wrapping_sub(core::mem::replace(last, now))
}
