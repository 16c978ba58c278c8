// SPDX-License-Identifier: GPL-2.0

//! What the driver decides, apart from how it talks to the kernel and the card.
//!
//! Everything here takes values and returns values, and uses `core` alone, so that cargo can test
//! it on the host, including the chips and bus modes that QEMU does not model.

#![forbid(unsafe_code)]

pub(crate) mod bus;
pub(crate) mod chip;
pub(crate) mod counter;
pub(crate) mod descriptor;
pub(crate) mod eeprom;
pub(crate) mod filter;
pub(crate) mod frame;
pub(crate) mod governor;
pub(crate) mod link;
pub(crate) mod microwire;
pub(crate) mod moderation;
pub(crate) mod offload;
pub(crate) mod phy_board;
pub(crate) mod queue_config;
pub(crate) mod ring;
pub(crate) mod rx_chain;
pub(crate) mod rx_checksum;
pub(crate) mod switches;
pub(crate) mod tx_plan;
pub(crate) mod wake;
