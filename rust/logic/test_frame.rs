// SPDX-License-Identifier: GPL-2.0

//! The frame that tests a loopback, with the EtherType for local experiments.

use super::{frame::Address, tx::shares::MAX_COPY_LEN};

const ADDRESSES_LEN: usize = 12;

/// It goes from `station` to itself, so that no switch passes on one that escapes.
pub(crate) fn bytes(station: Address) -> [u8; MAX_COPY_LEN as usize] {
    core::array::from_fn(|index| match index {
        ..ADDRESSES_LEN => station[index % station.len()],
        12 => 0x88,
        13 => 0xb5,
        _ => (index as u8).wrapping_mul(37),
    })
}

/// With `rx-fcs` more follows.
#[cold]
pub(crate) fn starts(frame: &[u8]) -> bool {
    frame
        .first_chunk()
        .is_some_and(|&station| frame.starts_with(&bytes(station)))
}
