// SPDX-License-Identifier: GPL-2.0

//! The MAC's view of the link: CTRL and STATUS.

use crate::chip::{Chip, Path};
use crate::phy::Mode;
use crate::registers::*;
use crate::rules::Rule;
use crate::setup::Quirk;
use crate::Port;

const STATUS_FD: u32 = 1 << 0;
const STATUS_LU: u32 = 1 << 1;
const STATUS_TCKOK: u32 = 1 << 2;
const STATUS_TXOFF: u32 = 1 << 4;
/// BUS64, PCIX_MODE, and 133 MHz.
const STATUS_PCIX: u32 = (1 << 12) | (1 << 13) | (2 << 14);

#[derive(Default)]
pub(crate) struct State {
    pub up: bool,
    /// What the MAC last ran at. Unforced, it takes the PHY's speed only as the link comes up.
    speed: Option<u32>,
    ctrl_written_since_up: bool,
}

impl Port {
    pub(crate) fn write_ctrl(&mut self, value: u32, path: Path) {
        if value & ctrl::RST != 0 {
            return self.software_reset(path);
        }
        self.regs.store(CTRL, value);
        self.phy.hold_in_reset(value & ctrl::PHY_RST != 0, self.now);
        self.follow_phy();
        self.mac.link.ctrl_written_since_up = true;
    }

    pub(crate) fn follow_phy(&mut self) {
        // In loopback the PHY reports no link, and ILOS is the way to have one.
        let inverted = self.regs.has(CTRL, ctrl::ILOS);
        let up = self.regs.has(CTRL, ctrl::SLU) && self.phy.link.is_some() != inverted;
        if up != self.mac.link.up {
            let speed = self.phy.mode().map(|mode| mode.speed).filter(|_| up);
            self.mac.link = State {
                up,
                speed,
                ctrl_written_since_up: false,
            };
            self.raise(icr::LSC);
            self.wake_on_link_change();
        }
        if self.regs.has(CTRL, ctrl::FRCSPD) {
            let code = (self.regs[CTRL] >> ctrl::SPEED_SHIFT) & 3;
            self.mac.link.speed = Some(10u32.pow(code.min(2) + 1));
        }
    }

    pub(crate) fn mac_mode(&self) -> Mode {
        let full_duplex = match self.phy.mode() {
            Some(mode) if !self.regs.has(CTRL, ctrl::FRCDPLX) => mode.full_duplex,
            _ => self.regs.has(CTRL, ctrl::FD),
        };
        Mode {
            speed: self.mac.link.speed.unwrap_or(1000),
            full_duplex,
        }
    }

    /// Whether bits pass between the MAC and the PHY.
    pub(crate) fn is_in_step(&self) -> bool {
        let same_speed = self
            .phy
            .mode()
            .is_some_and(|mode| mode.speed == self.mac_mode().speed);
        self.mac.link.up && same_speed && !self.phy.is_isolated()
    }

    pub(crate) fn status(&self) -> u32 {
        let mode = self.mac_mode();
        let flags = [
            (STATUS_FD, mode.full_duplex),
            (STATUS_LU, self.mac.link.up),
            (STATUS_TCKOK, self.setup.has(Quirk::StatusClockFlags)),
            (STATUS_TXOFF, self.mac.flow.is_paused()),
            (STATUS_PCIX, self.in_pcix_mode()),
        ];
        let fields = (u32::from(self.function) << 2) | (mode.speed_code() << 6);
        flags
            .iter()
            .filter(|(_, set)| *set)
            .fold(fields, |status, (bits, _)| status | bits)
    }

    /// Only a port that means to send is judged.
    pub(crate) fn judge_link(&mut self) {
        let (now, mac) = (self.moment(), self.mac_mode());
        let link = self
            .phy
            .link
            .filter(|_| self.mac.link.up && self.regs.has(TCTL, tctl::EN));

        self.rules.check_lasting(
            Rule::MacSpeed,
            now,
            link.map(|link| link.mode == mac),
            || {
                format!(
                    "the MAC stays at {mac:?}, and the PHY at {:?}",
                    self.phy.mode().unwrap_or(mac)
                )
            },
        );
        self.rules.check_lasting(
            Rule::PhyCommit,
            now,
            link.map(|_| self.phy.is_committed()),
            || "a new speed, duplex or crossover waits for a reset or restart of the PHY".into(),
        );

        // Whoever writes CTRL after the negotiation may be overriding its result on purpose.
        let (rfce, tfce) = (
            self.regs.has(CTRL, ctrl::RFCE),
            self.regs.has(CTRL, ctrl::TFCE),
        );
        let resolved = link.filter(|link| link.negotiated).map(|link| {
            self.mac.link.ctrl_written_since_up
                || (rfce || !link.rx_pause) && (!tfce || link.tx_pause)
        });
        self.rules
            .check_lasting(Rule::PauseResolution, now, resolved, || {
                format!(
                    "RFCE {rfce} and TFCE {tfce} are from before the negotiation, and against it"
                )
            });

        if self.chip == Chip::I82544 {
            let cured = link.and(self.phy.is_polarity_cured());
            self.rules.check_lasting(Rule::PhyPolarity, now, cured, || {
                "a forced 10 Mbit/s link without the cure for reversed polarity".into()
            });
        }
    }
}
