// SPDX-License-Identifier: GPL-2.0

//! The one way to the registers, and so the place where a test build injects faults.
//!
//! Write neighbours downwards, or flush in between. A bridge may merge upward writes into one
//! burst, of which the 82546GB drops every other word (its erratum 15).

use kernel::{
    io::{
        register::{FixedRegister, FixedRegisterLoc},
        Io,
    },
    pci::Bar,
    prelude::*,
};

use super::regs;
use crate::shim::{inject, pci::Function};

/// What a read returns when no device answers.
pub(super) const GONE: u32 = !0;

const BAR_LEN: usize = 128 * 1024;

pub(super) struct Registers<'a>(Bar<'a, BAR_LEN>);

impl<'a> Registers<'a> {
    pub(super) fn map(function: &Function<'a>, name: &'static CStr) -> Result<Self> {
        function.device().iomap_region_sized(0, name).map(Self)
    }

    #[inline(always)]
    pub(super) fn read<R: FixedRegister<Storage = u32>>(&self, _: FixedRegisterLoc<R>) -> R
    where
        u32: Into<R> + From<R>,
    {
        inject::register_read(R::OFFSET, self.0.read32(R::OFFSET)).into()
    }

    #[inline(always)]
    pub(super) fn write<R: FixedRegister<Storage = u32>>(&self, value: R)
    where
        u32: From<R>,
    {
        if !inject::loses_write(R::OFFSET) {
            self.0.write32(value.into(), R::OFFSET);
        }
    }

    /// Reads a register of a table. An offset outside the BAR reads as if the card were gone.
    pub(super) fn read_at(&self, offset: usize) -> u32 {
        inject::register_read(offset, self.0.try_read32(offset).unwrap_or(GONE))
    }

    /// Writes a register of a table. An offset outside the BAR is ignored.
    pub(super) fn write_at(&self, offset: usize, value: u32) {
        if !inject::loses_write(offset) {
            let _ = self.0.try_write32(value, offset);
        }
    }

    /// Waits until earlier writes have reached the card.
    pub(super) fn flush(&self) {
        self.read(regs::STATUS);
    }
}
