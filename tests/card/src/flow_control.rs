// SPDX-License-Identifier: GPL-2.0

//! Pause frames, sent and obeyed.

use crate::checksum::be16;
use crate::registers::*;
use crate::statistics::{FCRUC, XOFFRXC, XOFFTXC, XONRXC, XONTXC};
use crate::wire::{bit_times, finish};
use crate::{Port, Time};

const PAUSE_ADDRESS: [u8; 6] = [0x01, 0x80, 0xc2, 0, 0, 0x01];
const MAC_CONTROL: u16 = 0x8808;
const PAUSE: u16 = 1;
const THRESHOLD: u32 = 0xfff8;
const FCRTL_XONE: u32 = 1 << 31;

#[derive(Default)]
pub(crate) struct State {
    paused_until: Option<Time>,
    /// The FIFO passed FCRTH, and has not been back to FCRTL.
    is_full: bool,
    /// The quanta of a pause frame that waits for the wire.
    pub to_send: Option<u16>,
}

impl State {
    pub fn due(&self) -> Option<Time> {
        self.paused_until
    }

    pub fn is_paused(&self) -> bool {
        self.paused_until.is_some()
    }
}

pub(crate) fn pause_time(quanta: u16, speed: u32) -> Time {
    bit_times(512 * usize::from(quanta), speed)
}

pub(crate) fn pause_frame(source: [u8; 6], quanta: u16) -> Vec<u8> {
    let fields = [MAC_CONTROL, PAUSE, quanta].map(u16::to_be_bytes);
    finish([&PAUSE_ADDRESS, &source, fields.as_flattened()].concat())
}

impl Port {
    /// Returns whether the frame goes no further.
    pub(crate) fn take_control_frame(&mut self, frame: &[u8]) -> bool {
        let is_ours = [FCAL, RA]
            .iter()
            .any(|low| frame[..6] == self.regs.address(*low));
        if !is_ours || be16(frame, 12) != Some(self.regs[FCT] as u16) {
            return false;
        }
        let (Some(PAUSE), Some(quanta)) = (be16(frame, 14), be16(frame, 16)) else {
            self.count(FCRUC);
            return !self.regs.has(RCTL, rctl::PMCF);
        };
        self.count(if quanta == 0 { XONRXC } else { XOFFRXC });
        let mode = self.mac_mode();
        if self.regs.has(CTRL, ctrl::RFCE) && mode.full_duplex {
            self.mac.flow.paused_until = Some(self.now + pause_time(quanta, mode.speed));
            self.counts.pauses_obeyed += u64::from(quanta != 0);
        }
        self.regs.has(RCTL, rctl::DPF)
    }

    pub(crate) fn run_flow_control(&mut self) {
        self.mac
            .flow
            .paused_until
            .take_if(|until| *until <= self.now);
        if self.regs.has(TCTL, tctl::SWXOFF) {
            self.regs[TCTL] &= !tctl::SWXOFF;
            self.send_pause(self.regs[FCTTV] as u16);
        }
        let used = self.mac.rx.fifo_used as u32;
        let (low, high) = (self.regs[FCRTL] & THRESHOLD, self.regs[FCRTH] & THRESHOLD);
        if !self.mac.flow.is_full && high != 0 && used >= high {
            self.mac.flow.is_full = true;
            self.repeat_xoff();
        } else if self.mac.flow.is_full && used <= low && used < high.max(1) {
            self.mac.flow.is_full = false;
            if self.regs.has(FCRTL, FCRTL_XONE) {
                self.send_pause(0);
            }
        }
    }

    /// An overrun shows that the partner is sending again.
    pub(crate) fn repeat_xoff(&mut self) {
        if self.regs.has(FCRTH, THRESHOLD) {
            self.send_pause(self.regs[FCTTV] as u16);
        }
    }

    fn send_pause(&mut self, quanta: u16) {
        if self.regs.has(CTRL, ctrl::TFCE) && self.mac_mode().full_duplex {
            self.mac.flow.to_send = Some(quanta);
        }
    }

    pub(crate) fn count_pause_sent(&mut self, quanta: u16) {
        let (counter, count) = match quanta {
            0 => (XONTXC, &mut self.counts.xon_sent),
            _ => (XOFFTXC, &mut self.counts.xoff_sent),
        };
        *count += 1;
        self.count(counter);
    }
}
