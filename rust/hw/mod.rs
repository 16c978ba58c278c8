// SPDX-License-Identifier: GPL-2.0

//! The card's registers, and the sequences that drive them.
//!
//! Section numbers are those of Intel's "PCI/PCI-X Family of Gigabit Ethernet Controllers Software
//! Developer's Manual". There is no `unsafe` here, but the code is trusted: it aims the card's DMA.

#![forbid(unsafe_code)]

pub(crate) mod counters;
pub(crate) mod diagnostics;
pub(crate) mod eeprom;
mod filters;
pub(crate) mod interrupts;
mod io;
pub(crate) mod mac;
mod mdio;
mod regs;
mod reset;
pub(crate) mod rings;

use kernel::prelude::*;

use self::io::Registers;
use crate::{
    logic::chip::{board::Board, bus::Bus, Chip, Feature, Reset},
    net::{io_port::IoPorts, pci::Function},
};

/// One port of a card.
pub(crate) struct Hardware<'a> {
    pub(crate) board: &'static Board,
    pub(crate) chip: &'static Chip,
    pub(crate) bus: Bus,
    /// The second function of a dual-port chip.
    pub(crate) second_port: bool,
    regs: Registers<'a>,
    ports: Option<IoPorts<'a, { reset::PORTS_LEN }>>,
    /// Declared last, so that the BARs are released before the function is disabled.
    pub(crate) function: Function<'a>,
}

/// What `STATUS` says at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Status {
    pub(crate) link_up: bool,
    /// The partner has paused our transmitter.
    pub(crate) paused: bool,
    pub(crate) fiber: bool,
}

impl<'a> Hardware<'a> {
    pub(crate) fn new(
        function: Function<'a>,
        board: &'static Board,
        name: &'static CStr,
    ) -> Result<Self> {
        let regs = Registers::map(&function, name)?;
        let ports = (board.chip.reset == Reset::IoPort)
            .then(|| IoPorts::find(&function, name))
            .flatten();
        let status = regs.read(regs::STATUS);
        Ok(Self {
            board,
            chip: board.chip,
            bus: Bus::new(
                status.pcix(),
                status.bus_64(),
                status.pci_66(),
                status.pcix_speed().get(),
            ),
            second_port: status.function() == 1,
            regs,
            ports,
            function,
        })
    }

    /// Fails with `ENODEV` for a card that is gone, and so reads as all ones.
    pub(crate) fn status(&self) -> Result<Status> {
        let status = self.regs.read(regs::STATUS);
        if status.into_raw() == io::GONE {
            return Err(ENODEV);
        }
        Ok(Status {
            link_up: status.link_up(),
            paused: status.transmit_paused(),
            fiber: status.tbi_mode(),
        })
    }

    /// Whether management firmware shares the port, and so needs the link while we are down.
    pub(crate) fn is_managed(&self) -> bool {
        self.chip.has(Feature::Manc) && self.regs.read(regs::MANC).smbus_enabled()
    }
}
