// SPDX-License-Identifier: GPL-2.0

//! Where receive buffers come from, and what becomes of the frames in them.

use crate::net::buffer::{
    rx_skb::RxSkb,
    xdp_buff::{Copying, XdpAction},
};

/// The further buffers of a frame that is in several.
pub(crate) type Rest<'a, Filled> = Option<&'a mut dyn Iterator<Item = Filled>>;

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
    ///
    /// # Safety
    ///
    /// The device must have written that many bytes, or all of the buffer, and have finished with it.
    unsafe fn claim(&self, buffer: Self::Buffer, len: u16) -> Option<Self::Filled>;

    /// Makes an skb.
    fn build_skb(
        &self,
        first: Self::Filled,
        rest: Rest<'_, Self::Filled>,
        copying: impl Copying,
    ) -> Option<RxSkb<'poll>>;

    /// Runs the device's XDP program, with the 802.1Q `tag` that the device took out put back.
    ///
    /// It also redirects, since the target is state of the task that the next program replaces.
    fn run_xdp(
        &self,
        first: Self::Filled,
        rest: Rest<'_, Self::Filled>,
        tag: Option<u16>,
        copying: impl Copying,
    ) -> XdpAction<'poll>;
}
