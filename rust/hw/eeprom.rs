// SPDX-License-Identifier: GPL-2.0

//! Reading and writing the EEPROM (section 5).
//!
//! The two ports of an 82546 share one. Holding RTNL keeps them from using it at the same time.

use kernel::{
    io::poll::read_poll_timeout,
    prelude::*,
    time::{
        delay::{fsleep, udelay},
        Delta,
    },
};

use super::{io::Registers, regs::*, Hardware};
use crate::{
    logic::{
        chip::NvmAccess,
        nvm::{
            microwire::{self, Levels, MicroWire, Size},
            Contents, CHECKED_WORDS,
        },
    },
    net::Rtnl,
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

impl Hardware<'_> {
    pub(crate) fn eeprom_size(&self) -> Size {
        if self.chip.nvm == NvmAccess::ArbitratedPins && self.regs.read(EECD).large() {
            Size::Words256
        } else {
            Size::Words64
        }
    }

    /// Reads `words`, starting at word `first`.
    pub(crate) fn read_eeprom(&self, rtnl: &Rtnl, first: u16, words: &mut [u16]) -> Result {
        let mut pins = match self.chip.nvm {
            NvmAccess::Eerd => None,
            _ => Some(self.microwire(rtnl)?),
        };
        for (address, word) in (first..u16::MAX).zip(words) {
            *word = match &mut pins {
                Some(pins) => pins.read(address).map_err(errno)?,
                None => self.read_through_register(address)?,
            };
        }
        Ok(())
    }

    /// Reads the words that the checksum covers, without judging it.
    pub(crate) fn read_eeprom_contents(&self, rtnl: &Rtnl) -> Result<Contents> {
        let mut contents = Contents([0; CHECKED_WORDS]);
        self.read_eeprom(rtnl, 0, &mut contents.0)?;
        Ok(contents)
    }

    /// Writes `words`, starting at word `first`, and reads each back.
    pub(crate) fn write_eeprom(&self, rtnl: &Rtnl, first: u16, words: &[u16]) -> Result {
        if self.chip.nvm == NvmAccess::Eerd {
            return Err(EOPNOTSUPP);
        }
        let mut pins = self.microwire(rtnl)?;
        (first..u16::MAX)
            .zip(words)
            .try_for_each(|(address, &word)| pins.write(address, word).map_err(errno))
    }

    fn microwire(&self, _: &Rtnl) -> Result<MicroWire<Pins<'_>>> {
        let pins = Pins {
            regs: &self.regs,
            value: self.regs.read(EECD),
            arbitrated: self.chip.nvm == NvmAccess::ArbitratedPins,
        };
        MicroWire::acquire(pins, self.eeprom_size()).map_err(errno)
    }

    fn read_through_register(&self, address: u16) -> Result<u16> {
        let command = EERD::zeroed().try_with_address(u32::from(address))?;
        self.regs.write(command.with_start(true));
        let result = read_poll_timeout(
            || Ok(self.regs.read(EERD)),
            |eerd| eerd.done(),
            Delta::from_micros(10),
            Delta::from_millis(10),
        )?;
        Ok(result.data().into())
    }
}
