// SPDX-License-Identifier: GPL-2.0

//! The model, driven without QEMU and by a clock of our own.

mod bench;
mod datapath;
mod faults;
mod frames;
mod link;
mod quirks;
mod rules;
mod wake;
