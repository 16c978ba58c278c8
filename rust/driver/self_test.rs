// SPDX-License-Identifier: GPL-2.0

//! `ethtool -t`.

use kernel::{io::poll::read_poll_timeout, prelude::*, time::Delta};

use super::Nic;
use crate::{
    hw::interrupts::Causes,
    logic::{nvm::CHECKSUM, tx::shares::MAX_COPY_LEN},
    net::{
        cell::{Counter, Shared},
        packet::Packet,
        Rtnl,
    },
};

/// The C driver's names and order, which scripts know.
pub(super) const NAMES: [&str; 5] = [
    "Register test  (offline)",
    "Eeprom test    (offline)",
    "Interrupt test (offline)",
    "Loopback test  (offline)",
    "Link test   (on/offline)",
];

const LOOPBACK_FRAMES: u64 = 32;

/// Byte `index` of the test frame: a broadcast with the EtherType for local experiments.
fn pattern(index: u16) -> u8 {
    match index {
        0..6 => 0xff,
        6 => 0x02,
        12 => 0x88,
        13 => 0xb5,
        _ => (index as u8).wrapping_mul(37),
    }
}

/// While active, the receive path shows every frame to this and none to the stack.
#[derive(Default)]
pub(super) struct Loopback {
    active: Shared<bool>,
    intact: Counter,
}

impl Loopback {
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.active.get()
    }

    #[cold]
    pub(super) fn inspect(&self, frame: &[u8]) {
        // With `rx-fcs` more follows.
        let start = frame.iter().copied().take(MAX_COPY_LEN.into());
        self.intact.add(start.eq((0..MAX_COPY_LEN).map(pattern)));
    }
}

fn wait_until(timeout_ms: i64, mut condition: impl FnMut() -> bool) -> bool {
    let (pause, timeout) = (Delta::from_millis(20), Delta::from_millis(timeout_ms));
    read_poll_timeout(|| Ok(condition()), |&met| met, pause, timeout).is_ok()
}

impl Nic<'_> {
    /// Returns whether each test has passed. One that was not run has.
    pub(super) fn self_test(&self, rtnl: &Rtnl, offline: bool) -> [bool; NAMES.len()] {
        // Negotiation may still be under way, and takes some three seconds.
        let link = wait_until(5000, || self.hw.status().is_ok_and(|status| status.link_up));
        if !offline {
            return [true, true, true, true, link];
        }

        self.down(rtnl);
        let registers = self.test_registers(rtnl);
        let eeprom = self
            .hw
            .read_eeprom_contents(rtnl)
            .is_ok_and(|contents| contents.sum() == CHECKSUM);

        self.loopback_test.active.set(true);
        let started = self
            .up(rtnl)
            .inspect_err(|&error| self.report_failed_start(error))
            .is_ok();
        let interrupt = started && self.test_interrupt();
        let loopback = started && self.test_loopback().unwrap_or(false);
        self.down(rtnl);
        self.loopback_test.active.set(false);
        self.configure(|config| config.loopback = false);

        if self.is_running() {
            self.restart(rtnl);
        } else {
            self.shut(rtnl);
        }
        [registers, eeprom, interrupt, loopback, link]
    }

    fn test_registers(&self, rtnl: &Rtnl) -> bool {
        let faulty = self.hw.find_faulty_register();
        self.idle(rtnl);
        faulty
            .inspect(|offset| self.error(fmt!("register {offset:#06x} does not hold a pattern\n")))
            .is_none()
    }

    /// The test's cause must reach the handler when raised, and only then.
    fn test_interrupt(&self) -> bool {
        let counter = &self.counters.interrupts.test;
        let before = counter.get();
        if wait_until(40, || counter.get() != before) {
            return false;
        }
        self.hw.raise_interrupt(Causes::TEST);
        wait_until(500, || counter.get() != before)
    }

    fn test_loopback(&self) -> Result<bool> {
        let mut frame = KVec::new();
        for index in 0..MAX_COPY_LEN {
            frame.push(pattern(index), GFP_KERNEL)?;
        }
        let send = || self.transmit_test_frame(Packet::from_bytes(&frame));
        let intact = &self.loopback_test.intact;

        // Frames are lost until the PHY has settled, so the count starts with the first to return.
        let before = intact.get();
        let settled = wait_until(3000, || {
            let returned = intact.get() != before;
            if !returned {
                send();
            }
            returned
        });
        let before = intact.get();
        (0..LOOPBACK_FRAMES).for_each(|_| send());
        Ok(settled && wait_until(500, || intact.get().wrapping_sub(before) >= LOOPBACK_FRAMES))
    }
}
