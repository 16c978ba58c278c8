// SPDX-License-Identifier: GPL-2.0

//! A MicroWire EEPROM, whose pins we drive through `EECD`.

use kernel::{
    prelude::*,
    time::{
        delay::{fsleep, udelay},
        Delta,
    },
};

use super::Nvm;
use crate::{
    hw::{io::Registers, regs::EECD},
    logic::nvm::microwire::{self, Levels, MicroWire, Size},
};

/// Half a clock period. The slowest 93C46 at its lowest voltage runs at 250 kHz.
const HALF_PERIOD: Delta = Delta::from_micros(3);

struct Pins<'a> {
    regs: &'a Registers<'a>,
    value: EECD,
    arbitrated: bool,
}

impl microwire::Pins for Pins<'_> {
    fn request(&mut self, wanted: bool) {
        if self.arbitrated {
            self.value = self.value.with_request(wanted);
            self.regs.write(self.value);
        }
    }

    fn is_granted(&mut self) -> bool {
        !self.arbitrated || self.regs.read(EECD).grant()
    }

    fn drive(&mut self, levels: Levels) {
        let value = self.value.with_select(levels.select);
        self.value = value.with_clock(levels.clock).with_data_in(levels.data);
        self.regs.write(self.value);
        self.regs.flush();
        udelay(HALF_PERIOD);
    }

    fn data_out(&mut self) -> bool {
        self.regs.read(EECD).data_out()
    }

    fn wait_micros(&mut self, micros: u16) {
        fsleep(Delta::from_micros(micros.into()));
    }
}

fn errno(error: microwire::Error) -> Error {
    match error {
        microwire::Error::NoGrant => EBUSY,
        microwire::Error::OutOfRange => EINVAL,
        microwire::Error::WriteTimeout => ETIMEDOUT,
        microwire::Error::WriteIgnored => EIO,
    }
}

pub(super) struct Eecd {
    /// The pins must be asked for, and the part may be the larger one.
    pub(super) arbitrated: bool,
}

impl Eecd {
    fn size(&self, regs: &Registers<'_>) -> Size {
        match self.arbitrated && regs.read(EECD).large() {
            true => Size::Words256,
            false => Size::Words64,
        }
    }

    fn acquire<'r>(&self, regs: &'r Registers<'r>) -> Result<MicroWire<Pins<'r>>> {
        let pins = Pins {
            regs,
            value: regs.read(EECD),
            arbitrated: self.arbitrated,
        };
        MicroWire::acquire(pins, self.size(regs)).map_err(errno)
    }
}

impl Nvm for Eecd {
    fn words(&self, regs: &Registers<'_>) -> u16 {
        self.size(regs).words()
    }

    fn read(&self, regs: &Registers<'_>, first: u16, words: &mut [u16]) -> Result {
        let mut part = self.acquire(regs)?;
        for (address, word) in (first..u16::MAX).zip(words) {
            *word = part.read(address).map_err(errno)?;
        }
        Ok(())
    }

    fn write(&self, regs: &Registers<'_>, first: u16, words: &[u16]) -> Result {
        let mut part = self.acquire(regs)?;
        let mut words = (first..u16::MAX).zip(words);
        words.try_for_each(|(address, &word)| part.write(address, word).map_err(errno))
    }
}
