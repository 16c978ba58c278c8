// SPDX-License-Identifier: GPL-2.0

//! A strict model of Intel's 8254x network cards. See Documentation/card-model.rst.
//!
//! A [`Port`] is one PCI function. It has no thread and no clock: whoever holds it tells it the
//! time. Each unit of the chip is a file, which keeps its state and adds its part of `Port`.

mod checksum;
pub mod chip;
pub mod control;
pub mod dma;
mod eeprom;
mod filter;
mod flow_control;
mod interrupts;
mod link;
mod mdic;
mod pci;
mod phy;
mod port;
pub mod registers;
mod reset;
mod ring;
pub mod rules;
mod rx;
pub mod setup;
mod statistics;
mod tx;
mod tx_descriptor;
mod tx_frame;
mod wake;
mod wire;

pub use pci::{IO_BAR_SIZE, MEMORY_BAR_SIZE};
pub use port::Port;

/// Since power came on.
pub type Time = std::time::Duration;
