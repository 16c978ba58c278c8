// SPDX-License-Identifier: GPL-2.0

//! Where receive buffers come from, and what becomes of the frames in them.

use super::{rx_skb::RxSkb, xdp::XdpFrame};

/// A supply of receive buffers, during one poll.
///
/// A frame is its `first` buffer and the `rest`. Those that a method has no use for are dropped,
/// which gives them back.
pub(crate) trait Source<'poll> {
    /// An empty buffer, which the driver keeps for as long as the device has its address.
    type Buffer;
    /// A buffer with the bytes that the device has put in it.
    type Filled: AsRef<[u8]>;

    /// Gives `post` so many buffers, each with its address for the device, and says whether there
    /// was memory for all.
    fn allocate(&self, count: u16, post: impl FnMut(Self::Buffer, u64)) -> bool;

    /// Takes the first `len` bytes of a buffer over from the device.
    ///
    /// A barrier keeps them from being read before the descriptor that has announced them.
    fn claim(&self, buffer: Self::Buffer, len: u16) -> Option<Self::Filled>;

    /// Makes an skb.
    fn build_skb(
        &self,
        first: Self::Filled,
        rest: Option<impl Iterator<Item = Self::Filled>>,
        copying: impl Copying,
    ) -> Option<RxSkb<'poll>>;

    /// Runs the device's XDP program, with the 802.1Q `tag` that the device took out put back.
    fn run_xdp(
        &self,
        first: Self::Filled,
        rest: Option<impl Iterator<Item = Self::Filled>>,
        tag: Option<u16>,
        copying: impl Copying,
    ) -> XdpAction<'poll>;
}

/// Given a frame, says how much room its copy is to have, or that it need not be copied.
pub(crate) trait Copying: FnOnce(&[u8]) -> Option<u16> {}

impl<F: FnOnce(&[u8]) -> Option<u16>> Copying for F {}

/// What has become of a frame that was to be shown to a program.
pub(crate) enum XdpAction<'poll> {
    Pass {
        /// `None` if there was no memory.
        skb: Option<RxSkb<'poll>>,
        /// The program has added or removed bytes.
        resized: bool,
    },
    Drop,
    Aborted,
    /// `None` if the program has left no headroom to send the frame with.
    Tx(Option<XdpFrame>),
    Redirect {
        done: bool,
    },
    /// The program takes only frames in one piece, and this one is too long for that.
    TooLong,
    NoMemory,
}
