// SPDX-License-Identifier: GPL-2.0

//! MDIC, the chip's master of the PHY's management bus.

use crate::control::Fault;
use crate::registers::*;
use crate::rules::Rule;
use crate::setup::Quirk;
use crate::{Port, Time};

const WRITE: u32 = 1;
const READ: u32 = 2;
const READY: u32 = 1 << 28;
const INTERRUPT: u32 = 1 << 29;
const ERROR: u32 = 1 << 30;
const PHY_ADDRESS: u32 = 1;
/// 64 clocks at 2.5 MHz.
const FRAME_TIME: Time = Time::from_nanos(25_600);

#[derive(Default)]
pub(crate) struct State {
    pub due: Option<Time>,
    /// The driver cannot know that the last command has ended. Unlike `due`, a slow guest meets this.
    unconfirmed: bool,
}

impl Port {
    pub(crate) fn write_mdic(&mut self, value: u32) {
        self.rules
            .check(Rule::MdicBusy, !self.mac.mdic.unconfirmed, || {
                "a command came before MDIC.R was seen for the last one".into()
            });
        self.regs[MDIC] = value & !(READY | ERROR);
        if !self.faults.contains(&Fault::MdioTimeout) {
            self.mac.mdic = State {
                due: Some(self.now + FRAME_TIME),
                unconfirmed: true,
            };
        }
    }

    pub(crate) fn read_mdic(&mut self) -> u32 {
        self.mac.mdic.unconfirmed &= !self.regs.has(MDIC, READY);
        self.regs[MDIC]
    }

    pub(crate) fn run_mdic(&mut self) {
        if self.mac.mdic.due.take_if(|due| *due <= self.now).is_none() {
            return;
        }
        let command = self.regs[MDIC];
        let register = ((command >> 16) & 31) as u8;
        let answers = (command >> 21) & 31 == PHY_ADDRESS && !self.phy.is_held();
        let works = |fault| answers && !self.faults.contains(&fault);
        self.regs[MDIC] = READY
            | match (command >> 26) & 3 {
                READ if works(Fault::MdioReadError(register)) => {
                    command & !0xffff | u32::from(self.phy.read(register.into()))
                }
                WRITE if works(Fault::MdioWriteError(register)) => {
                    self.phy.write(register.into(), command as u16, self.now);
                    command
                }
                _ => command | ERROR | 0xffff,
            };
        self.mac.mdic.unconfirmed &= command & INTERRUPT == 0;
        if command & INTERRUPT != 0 || self.setup.has(Quirk::MdacAlways) {
            self.raise(icr::MDAC);
        }
    }
}
