// SPDX-License-Identifier: GPL-2.0

//! The PHY's registers, through `MDIC` (section 13.4.7).

use kernel::{io::poll::read_poll_timeout, prelude::*, time::Delta};

use super::MdioMaster;
use crate::hw::{io::Registers, regs::MDIC};

pub(super) struct Mdic;

impl MdioMaster for Mdic {
    fn transact(
        &self,
        regs: &Registers<'_>,
        address: u8,
        register: u8,
        value: Option<u16>,
    ) -> Result<u16> {
        let command = MDIC::zeroed()
            .try_with_address(u32::from(address))?
            .try_with_register(u32::from(register))?
            .with_data(value.unwrap_or(0))
            .with_write(value.is_some())
            .with_read(value.is_none());
        regs.write(command);

        // A transaction takes some 30 µs.
        let result = read_poll_timeout(
            || Ok(regs.read(MDIC)),
            |mdic| mdic.ready(),
            Delta::from_micros(20),
            Delta::from_millis(10),
        );
        match result {
            // The manual gives the error bit a meaning only for reads.
            Ok(mdic) if !mdic.error() || value.is_some() => Ok(mdic.data().into()),
            _ => Err(ENODEV),
        }
    }
}
