// SPDX-License-Identifier: GPL-2.0

//! The transmit queue: its lock, stopping and waking it, and byte queue limits.

use core::marker::PhantomData;
use kernel::sync::barrier::{smp_mb, Full};

use super::{context, skb::SkBuff, xdp::Offered, Device, Driver, Features, Rtnl};
use crate::sys;

/// The sending side of a driver.
pub(crate) trait Transmit: Driver {
    /// Sends or drops `skb`. There is no "busy": stop the queue while a frame still fits.
    ///
    /// Interrupts may be off. The skb may be shared, which is why it cannot be changed. It has
    /// had its software timestamp. With `more`, another follows at once unless the queue is stopped.
    fn transmit(
        dev: &Device<Self>,
        tx: &mut Self::Tx,
        queue: &LockedQueue<'_>,
        skb: SkBuff,
        more: bool,
    );

    /// Takes from `features` what the device cannot do for `skb`, so that the stack does it.
    fn check_features(dev: &Device<Self>, skb: &SkBuff, features: Features) -> Features;

    /// Sends a redirected frame if there is room, without telling the device yet.
    fn transmit_redirected(dev: &Device<Self>, tx: &mut Self::Tx, frame: Offered<'_>);

    /// The core drops this many redirected frames, which came after the last one accepted.
    fn redirects_refused(dev: &Device<Self>, tx: &mut Self::Tx, frames: u32);

    /// Tells the device about all frames so far.
    fn flush(dev: &Device<Self>, tx: &mut Self::Tx, queue: &LockedQueue<'_>);
}

/// The transmit queue, with its lock held by this CPU.
pub(crate) struct LockedQueue<'a>(*mut sys::netdev_queue, PhantomData<&'a ()>);

impl LockedQueue<'_> {
    /// Counts `bytes` against the byte queue limit, and says whether that or the driver has
    /// stopped the queue.
    #[inline]
    pub(crate) fn sent(&self, bytes: u32) -> bool {
        // SAFETY: The queue is valid, and its lock serialises these calls.
        unsafe { sys::rs_txq_sent_and_stopped(self.0, bytes) }
    }

    /// Lets the stack send again.
    pub(crate) fn wake(&self) {
        // SAFETY: The queue is valid.
        unsafe { sys::netif_tx_wake_queue(self.0) };
    }

    /// Stops the queue, unless `has_room` finds that a completion has just made room.
    ///
    /// The barrier pairs with the one in [`PolledQueue::completed`], so that no wake-up is lost.
    pub(crate) fn stop_unless(&self, has_room: impl FnOnce() -> bool) {
        // SAFETY: The queue is valid.
        unsafe { sys::netif_tx_stop_queue(self.0) };
        smp_mb(Full);
        if has_room() {
            // SAFETY: The queue is valid.
            unsafe { sys::netif_tx_start_queue(self.0) };
        }
    }
}

/// The transmit queue, as seen by the one poll that may report completions.
pub(crate) struct PolledQueue<'a>(*mut sys::netdev_queue, PhantomData<&'a ()>);

impl PolledQueue<'_> {
    /// Reports finished frames, of which `bytes` were given to [`LockedQueue::sent`]. Wakes a
    /// stopped queue if `has_room`, and says so. The room must have been published before.
    #[inline]
    pub(crate) fn completed(&self, frames: u32, bytes: u32, has_room: impl Fn() -> bool) -> bool {
        // The core would answer more than was sent with `BUG`.
        #[cfg(CONFIG_BQL)]
        // SAFETY: The queue is valid. The sender's total is read in one piece; the other is ours.
        let bytes = bytes.min(unsafe {
            let sent = (&raw const (*self.0).dql.num_queued).read_volatile();
            sent.wrapping_sub((*self.0).dql.num_completed)
        });
        // SAFETY: The queue is valid, and nobody else reports completions.
        unsafe { sys::netdev_txq_completed_mb(self.0, frames, bytes) };
        if bytes == 0 {
            // XDP has made room, which the byte queue limit has no barrier for.
            smp_mb(Full);
        }
        // SAFETY: The queue is valid.
        let wake = unsafe { sys::netif_tx_queue_stopped(self.0) } && has_room();
        if wake {
            // SAFETY: The queue is valid.
            unsafe { sys::netif_tx_wake_queue(self.0) };
        }
        wake
    }
}

impl<T: Driver> Device<T> {
    #[inline]
    fn queue(&self) -> *mut sys::netdev_queue {
        // SAFETY: The device is valid, and this field never changes.
        unsafe { (*self.as_raw())._tx }
    }

    /// # Safety
    ///
    /// This CPU must hold the queue's lock, and must not be inside another call of this.
    #[inline(always)]
    pub(super) unsafe fn with_locked_tx<R>(
        &self,
        f: impl FnOnce(&mut Option<T::Tx>, &LockedQueue<'_>) -> R,
    ) -> R {
        // SAFETY: The lock guards `tx`.
        let tx = unsafe { &mut *self.tx.get() };
        f(tx, &LockedQueue(self.queue(), PhantomData))
    }

    fn lock_tx<R>(&self, f: impl FnOnce(&mut Option<T::Tx>, &LockedQueue<'_>) -> R) -> R {
        // SAFETY: The queue is valid, and the lock is held around the call.
        unsafe {
            sys::__netif_tx_lock_bh(self.queue());
            let result = self.with_locked_tx(f);
            sys::__netif_tx_unlock_bh(self.queue());
            result
        }
    }

    /// Runs `f` under the queue's lock, if the packet paths are started. Needs interrupts on.
    pub(crate) fn with_tx<R>(
        &self,
        f: impl FnOnce(&mut T::Tx, &LockedQueue<'_>) -> R,
    ) -> Option<R> {
        if !context::expect_interrupts_on() {
            return None;
        }
        self.lock_tx(|tx, queue| tx.as_mut().map(|tx| f(tx, queue)))
    }

    /// # Safety
    ///
    /// The caller must be the device's only poll for as long as the result is used.
    #[inline]
    pub(super) unsafe fn polled_queue(&self) -> PolledQueue<'_> {
        PolledQueue(self.queue(), PhantomData)
    }

    pub(super) fn start_transmitting(&self, state: T::Tx) {
        let old = self.lock_tx(|tx, queue| {
            // SAFETY: The queue is valid and locked, and no poll runs.
            unsafe {
                sys::netdev_tx_reset_queue(queue.0);
                sys::txq_trans_cond_update(queue.0);
            }
            tx.replace(state)
        });
        drop(old);
    }

    /// Lets the stack send, after [`Device::start`] and once the hardware is ready.
    pub(crate) fn wake_queue(&self, _: &Rtnl) {
        // SAFETY: The queue is valid.
        unsafe { sys::netif_tx_wake_queue(self.queue()) };
    }

    /// A frame that still arrives after this finds no state, and is dropped.
    pub(super) fn stop_transmitting(&self) -> Option<T::Tx> {
        self.lock_tx(|tx, queue| {
            queue.stop_unless(|| false);
            tx.take()
        })
    }
}
