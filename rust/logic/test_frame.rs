// SPDX-License-Identifier: GPL-2.0

//! The frame that the self-test loops back: a broadcast with the EtherType for local experiments.

use super::tx::shares::MAX_COPY_LEN;

pub(crate) fn bytes() -> [u8; MAX_COPY_LEN as usize] {
    core::array::from_fn(|index| match index {
        0..6 => 0xff,
        6 => 0x02,
        12 => 0x88,
        13 => 0xb5,
        _ => (index as u8).wrapping_mul(37),
    })
}

/// With `rx-fcs` more follows.
#[cold]
pub(crate) fn starts(frame: &[u8]) -> bool {
    frame.starts_with(&bytes())
}
