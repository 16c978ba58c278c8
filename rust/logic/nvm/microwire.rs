// SPDX-License-Identifier: GPL-2.0

//! The MicroWire protocol of 93C46 and 93C66 EEPROMs, over four pins.

/// The levels that software drives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Levels {
    pub(crate) select: bool,
    pub(crate) clock: bool,
    pub(crate) data: bool,
}

/// The pins of an EEPROM, which the chip itself also uses.
pub(crate) trait Pins {
    /// Asks for the pins, or gives them back.
    fn request(&mut self, wanted: bool);
    fn is_granted(&mut self) -> bool;
    /// Sets the levels and holds them for half a clock period.
    fn drive(&mut self, levels: Levels);
    fn data_out(&mut self) -> bool;
    fn wait_micros(&mut self, micros: u16);
}

/// Why the EEPROM could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    NoGrant,
    OutOfRange,
    /// The part stayed busy after a write.
    WriteTimeout,
    /// A word read back differently from how it was written.
    WriteIgnored,
}

/// The two sizes of part that cards carry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Words64,
    Words256,
}

impl Size {
    pub(crate) fn words(self) -> u16 {
        1 << self.address_bits()
    }

    fn address_bits(self) -> u16 {
        match self {
            Self::Words64 => 6,
            Self::Words256 => 8,
        }
    }
}

// Each opcode includes the start bit.
const READ: u16 = 0b110;
const WRITE: u16 = 0b101;
const CONTROL: u16 = 0b100;

const POLL_MICROS: u16 = 100;
const GRANT_POLLS: u16 = 100;
/// Data sheets allow a write 10 ms.
const WRITE_POLLS: u16 = 200;

/// The right to use the pins, given back on drop.
pub(crate) struct MicroWire<P: Pins> {
    pins: P,
    size: Size,
}

impl<P: Pins> MicroWire<P> {
    pub(crate) fn acquire(mut pins: P, size: Size) -> Result<Self, Error> {
        pins.request(true);
        let mut this = Self { pins, size };
        if !this.wait_for(GRANT_POLLS, P::is_granted) {
            return Err(Error::NoGrant);
        }
        this.pins.drive(Levels::default());
        Ok(this)
    }

    pub(crate) fn read(&mut self, address: u16) -> Result<u16, Error> {
        self.command(READ, address)?;
        let word = (0..16).fold(0, |word, _| word << 1 | u16::from(self.clock(false)));
        self.deselect();
        Ok(word)
    }

    /// Writes a word and reads it back. The part is write-protected again afterwards.
    pub(crate) fn write(&mut self, address: u16, word: u16) -> Result<(), Error> {
        if self.read(address)? == word {
            return Ok(());
        }
        self.allow_writes(true)?;
        self.command(WRITE, address)?;
        self.send(word, 16);
        // Deselecting starts the write; once selected again, the part raises its output when done.
        self.deselect();
        self.select();
        let finished = self.wait_for(WRITE_POLLS, P::data_out);
        self.deselect();
        self.allow_writes(false)?;

        // A busy part reads as zero, which could pass for the word.
        if !finished {
            Err(Error::WriteTimeout)
        } else if self.read(address)? == word {
            Ok(())
        } else {
            Err(Error::WriteIgnored)
        }
    }

    fn allow_writes(&mut self, allowed: bool) -> Result<(), Error> {
        let top_two_bits = self.size.words() / 4 * 3;
        self.command(CONTROL, if allowed { top_two_bits } else { 0 })?;
        self.deselect();
        Ok(())
    }

    fn command(&mut self, opcode: u16, address: u16) -> Result<(), Error> {
        if address >= self.size.words() {
            return Err(Error::OutOfRange);
        }
        self.select();
        self.send(opcode, 3);
        self.send(address, self.size.address_bits());
        Ok(())
    }

    fn send(&mut self, value: u16, bits: u16) {
        for bit in (0..bits).rev() {
            self.clock(value.wrapping_shr(bit.into()) & 1 != 0);
        }
    }

    /// One clock period. The part samples `data` and changes its output on the rising edge.
    fn clock(&mut self, data: bool) -> bool {
        let low = Levels {
            select: true,
            clock: false,
            data,
        };
        self.pins.drive(low);
        self.pins.drive(Levels { clock: true, ..low });
        let out = self.pins.data_out();
        self.pins.drive(low);
        out
    }

    fn select(&mut self) {
        self.pins.drive(Levels {
            select: true,
            ..Levels::default()
        });
    }

    /// Ends a command. Some parts only notice that on a clock edge.
    fn deselect(&mut self) {
        for clock in [false, true, false] {
            self.pins.drive(Levels {
                clock,
                ..Levels::default()
            });
        }
    }

    fn wait_for(&mut self, polls: u16, condition: fn(&mut P) -> bool) -> bool {
        (0..polls).any(|_| {
            let met = condition(&mut self.pins);
            if !met {
                self.pins.wait_micros(POLL_MICROS);
            }
            met
        })
    }
}

impl<P: Pins> Drop for MicroWire<P> {
    fn drop(&mut self) {
        self.pins.request(false);
    }
}
