// SPDX-License-Identifier: GPL-2.0

//! Ring sizes.
//!
//! Silicon lets a ring's size change only across a reset. So both rings have [`MAX_LEN`]
//! descriptors where memory allows, and the sizes that the user sets only limit how many are in use.

use core::ops::RangeInclusive;

pub(crate) const MAX_LEN: u16 = 4096;

/// A ring of one page, which fragmented memory still has.
pub(crate) const MIN_LEN: u16 = 256;

/// The limits that the user may set.
pub(crate) const LIMITS: RangeInclusive<u16> = 48..=MAX_LEN;
pub(crate) const DEFAULT_RX_LIMIT: u16 = 256;
pub(crate) const DEFAULT_TX_LIMIT: u16 = 1024;

/// The card fetches descriptors in cache lines, and takes head equal to tail for an empty ring.
pub(super) const GAP: u16 = 8;

/// How many receive buffers to keep posted, under the user's `limit` in a ring of `len`.
pub(crate) fn rx_target(limit: u16, len: u16) -> u16 {
    limit.min(len.saturating_sub(GAP))
}

/// How many receive buffers to post now.
///
/// Small amounts wait, to spare writes of the tail. An even amount takes whole pages, so that the
/// ring needs no more of them than it has just given back.
pub(crate) fn rx_shortfall(posted: u16, target: u16) -> u16 {
    const BATCH: u16 = 16;
    match target.saturating_sub(posted) {
        missing @ BATCH.. => missing & !1,
        _ => 0,
    }
}
