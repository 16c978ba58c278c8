// SPDX-License-Identifier: GPL-2.0

//! Safe wrappers for a single-queue Ethernet device on PCI with a PHY.
//!
//! This is what `kernel::net` lacks. It knows nothing of any chip, and holds the module's `unsafe`.
//!
//! A driver's state is split by who may touch it. The driver type itself is shared by all
//! callbacks. [`Driver::Tx`] belongs to whoever holds the transmit queue's lock, and
//! [`Driver::Poll`] to NAPI. A [`Rtnl`] token proves that RTNL is held.
//!
//! The compiler cannot see DMA. A driver that gives its device a wrong address, or frees memory
//! before the device has let go of it, can corrupt memory without any `unsafe`.

#![allow(unsafe_code)]

pub(crate) mod address_list;
pub(crate) mod cell;
pub(crate) mod context;
pub(crate) mod deque;
mod device;
pub(crate) mod dma;
pub(crate) mod ethtool;
mod extack;
pub(crate) mod fault;
mod features;
pub(crate) mod fifo;
mod hold;
pub(crate) mod io_port;
pub(crate) mod irq;
pub(crate) mod log;
mod mdio;
pub(crate) mod modinfo;
pub(crate) mod napi;
pub(crate) mod ops;
pub(crate) mod packet;
pub(crate) mod page_pool;
pub(crate) mod pci;
pub(crate) mod phy;
pub(crate) mod power;
pub(crate) mod registration;
mod rtnl;
mod rx_buffer;
pub(crate) mod rx_skb;
pub(crate) mod rx_source;
pub(crate) mod skb;
pub(crate) mod stats;
pub(crate) mod timer;
pub(crate) mod tx_queue;
pub(crate) mod xdp;
mod xdp_buff;

pub(crate) use self::{
    device::{Address, Device, Driver},
    extack::Extack,
    features::Features,
    rtnl::Rtnl,
};
