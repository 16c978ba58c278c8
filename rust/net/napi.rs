// SPDX-License-Identifier: GPL-2.0

//! NAPI, and starting and stopping the packet paths.

use core::cell::{Cell, UnsafeCell};
use kernel::{
    prelude::*,
    sync::atomic::{Acquire, AtomicFlag, Release},
    types::Opaque,
};

use super::{
    cell::Shared,
    context,
    rx_skb::RxSkb,
    tx_queue::{LockedQueue, PolledQueue},
    Device, Driver, Rtnl,
};
use crate::sys;

/// The receive and completion side of a driver.
pub(crate) trait Poll: Driver {
    /// Reclaims what has been sent, then receives up to `budget` frames and returns how many.
    fn poll(
        dev: &Device<Self>,
        state: &mut Self::Poll,
        queue: &PolledQueue<'_>,
        napi: &Napi,
        budget: u32,
    ) -> u32;

    /// Only reclaims what has been sent. netpoll calls this in any context, interrupts off.
    fn reclaim(dev: &Device<Self>, state: &mut Self::Poll, queue: &PolledQueue<'_>);

    /// Polling has ended, so interrupts are needed again. The next poll may have begun already.
    fn rearm(dev: &Device<Self>);
}

/// A device's one NAPI instance and the state that it owns.
///
/// # Invariants
///
/// - `raw` is enabled for as long as the device is registered, except inside
///   [`Device::without_polling`]. Switching threaded NAPI off waits for ever for an instance that
///   is disabled, and a device without any cannot be switched at all.
/// - While `raw` is enabled, only the holder of `claimed` accesses `state`; otherwise only the
///   holder of the device's lock.
/// - `started` says whether there is a `state`, and changes only under RTNL.
#[repr(C)]
pub(super) struct Instance<S> {
    raw: Opaque<sys::napi_struct>,
    state: UnsafeCell<Option<S>>,
    /// The core keeps netpoll from overlapping a normal poll, except while netpoll is attaching.
    claimed: AtomicFlag,
    started: Shared<bool>,
}

impl<S> Instance<S> {
    pub(super) fn new() -> Self {
        Self {
            raw: Opaque::zeroed(),
            state: UnsafeCell::new(None),
            claimed: AtomicFlag::new(false),
            started: Shared::new(false),
        }
    }

    #[inline]
    pub(super) fn as_raw(&self) -> *mut sys::napi_struct {
        self.raw.get()
    }
}

/// Proof of being in a poll with a budget: softirqs are off, and this CPU owns the instance.
///
/// # Invariants
///
/// `unmerged` heads a list of received skbs that this owns, all older than any that GRO holds.
pub(crate) struct Napi {
    unmerged: *mut sys::list_head,
    pub(super) raw: *mut sys::napi_struct,
    /// The XDP program, or null. Softirqs being off keeps it from being freed.
    pub(super) program: *mut sys::bpf_prog,
    pub(super) redirected: Cell<bool>,
}

impl Napi {
    #[inline]
    pub(crate) fn has_xdp_program(&self) -> bool {
        !self.program.is_null()
    }

    #[inline]
    pub(super) fn device(&self) -> *mut sys::net_device {
        // SAFETY: An instance that is polled points to its device.
        unsafe { (*self.raw).dev }
    }

    /// Reports that `action` could not be carried out, to the tracepoint `xdp_exception`.
    #[cold]
    pub(super) fn trace_exception(&self, action: sys::xdp_action) {
        if self.has_xdp_program() {
            // SAFETY: The poll keeps the device and the program.
            unsafe { sys::rs_trace_xdp_exception(self.device(), self.program, action) };
        }
    }

    /// Reports that a frame for `XDP_TX` could not be sent.
    pub(crate) fn trace_failed_xdp_tx(&self) {
        self.trace_exception(sys::xdp_action_XDP_TX);
    }

    /// Hands a frame to the stack, through GRO.
    #[inline]
    pub(crate) fn receive(&self, skb: RxSkb<'_>) {
        self.deliver_unmerged();
        // SAFETY: We own the instance, and give away a complete received skb.
        unsafe { sys::rs_napi_receive(self.raw, skb.into_raw()) };
    }

    /// Hands over a frame that is not worth merging. It skips GRO unless that would reorder it.
    #[inline]
    pub(crate) fn receive_unmerged(&self, skb: RxSkb<'_>) {
        // SAFETY: We own the instance, and with it the state of GRO.
        if unsafe { (*self.raw).gro.bitmask != 0 || (*self.raw).gro.rx_count != 0 } {
            return self.receive(skb);
        }
        // SAFETY: The list is ours, and takes over a complete received skb.
        unsafe { sys::rs_skb_list_for_napi(skb.into_raw(), self.unmerged, self.raw) };
    }

    #[inline]
    fn deliver_unmerged(&self) {
        let list = self.unmerged;
        // SAFETY: The list is ours. The core takes all its skbs, so it starts anew.
        unsafe {
            if (*list).next != list {
                sys::netif_receive_skb_list(list);
                ((*list).next, (*list).prev) = (list, list);
            }
        }
    }
}

impl<T: Poll> Device<T> {
    /// Adds and enables the instance.
    ///
    /// # Safety
    ///
    /// This must be called once, before anything else uses the instance. It must be disabled
    /// before `free_netdev` removes it.
    pub(super) unsafe fn add_napi(&self) {
        let (dev, napi) = (self.as_raw(), self.napi.as_raw());
        // SAFETY: The instance is unused, and lives as long as the device.
        unsafe {
            sys::netif_napi_add_config(dev, napi, Some(Self::poll_callback), 0);
            sys::napi_enable(napi);
        }
    }

    /// # Safety
    ///
    /// Only the core may call this, as the poll function of the instance of a `Device<T>`.
    unsafe extern "C" fn poll_callback(raw: *mut sys::napi_struct, budget: c_int) -> c_int {
        // SAFETY: The instance points to its device, which outlives every poll.
        let dev = unsafe { Self::from_raw((*raw).dev) };
        if dev.napi.claimed.xchg(true, Acquire) {
            return budget;
        }
        let mut done = 0;
        // SAFETY: We hold `claimed` for as long as the driver can use this.
        let queue = unsafe { dev.polled_queue() };
        // SAFETY: Only an enabled instance is polled, and we hold `claimed`.
        match unsafe { &mut *dev.napi.state.get() } {
            Some(state) if budget > 0 => {
                let list = Opaque::<sys::list_head>::uninit();
                let unmerged = list.get();
                // SAFETY: The head is ours, and stays in place until the list is delivered below.
                unsafe {
                    unmerged.write(sys::list_head {
                        next: unmerged,
                        prev: unmerged,
                    })
                };
                let napi = Napi {
                    unmerged,
                    raw,
                    program: dev.xdp.load(Acquire),
                    redirected: Cell::new(false),
                };
                done =
                    T::poll(dev, state, &queue, &napi, budget as u32).min(budget as u32) as c_int;
                napi.deliver_unmerged();
                if napi.redirected.get() {
                    // SAFETY: We are still in the poll that redirected.
                    unsafe { sys::xdp_do_flush() };
                }
            }
            Some(state) => T::reclaim(dev, state, &queue),
            None => {}
        }
        // Completing gives the instance away, so the borrow of the state must end first.
        dev.napi.claimed.store(false, Release);

        // SAFETY: With a budget, we own the instance.
        if done < budget && unsafe { sys::napi_complete_done(raw, done) } {
            T::rearm(dev);
        }
        done
    }
}

impl<T: Driver> Device<T> {
    /// Asks for a poll, from an interrupt or a softirq.
    #[inline]
    pub(crate) fn schedule_poll(&self) {
        // A thread that busy-polls would never stop again.
        if self.napi.started.get() {
            // SAFETY: The instance has been added. A disabled one ignores this.
            unsafe { sys::napi_schedule(self.napi.as_raw()) };
        }
    }

    /// Asks for a poll from a task, which must see to it that the softirq runs.
    pub(crate) fn poll_now(&self) {
        if context::expect_interrupts_on() {
            // SAFETY: The two calls pair up, with interrupts on.
            unsafe { sys::rs_local_bh_disable() };
            self.schedule_poll();
            // SAFETY: As above.
            unsafe { sys::rs_local_bh_enable() };
        }
    }

    /// Waits for the poll to end, and keeps it from running while `f` has its state.
    pub(super) fn without_polling<R>(&self, f: impl FnOnce(&mut Option<T::Poll>) -> R) -> R {
        // SAFETY: By the invariants the instance is enabled while nobody holds the lock, and the
        // state is ours while it is not.
        let result = unsafe {
            sys::netdev_lock(self.as_raw());
            sys::napi_disable_locked(self.napi.as_raw());
            let result = f(&mut *self.napi.state.get());
            sys::napi_enable_locked(self.napi.as_raw());
            sys::netdev_unlock(self.as_raw());
            result
        };
        // An interrupt may have come, and found nothing to schedule.
        self.poll_now();
        result
    }

    /// Whether the packet paths have their state.
    pub(crate) fn is_started(&self, _: &Rtnl) -> bool {
        self.napi.started.get()
    }

    /// Gives the packet paths their state, and lets the poll run.
    pub(crate) fn start(&self, rtnl: &Rtnl, tx: T::Tx, poll: T::Poll) -> Result {
        if !self.is_registered() {
            return Err(ENODEV);
        }
        drop(self.stop(rtnl));
        self.start_transmitting(tx);
        self.without_polling(|state| *state = Some(poll));
        self.napi.started.set(true);
        self.link_queues(rtnl, self.napi.as_raw());
        Ok(())
    }

    /// Runs `f` with the state of both packet paths, if they are started. It must not sleep.
    ///
    /// The device goes on meanwhile, and no frame is lost.
    pub(crate) fn pause<R>(
        &self,
        _: &Rtnl,
        f: impl FnOnce(&mut T::Tx, &LockedQueue<'_>, &mut T::Poll) -> R,
    ) -> Option<R> {
        self.without_polling(|poll| {
            let poll = poll.as_mut()?;
            self.with_tx(|tx, queue| f(tx, queue, poll))
        })
    }

    /// Waits until the packet paths have stopped, and takes their state back.
    pub(crate) fn stop(&self, rtnl: &Rtnl) -> Option<(T::Tx, T::Poll)> {
        if !self.is_started(rtnl) {
            return None;
        }
        self.link_queues(rtnl, core::ptr::null_mut());
        self.napi.started.set(false);
        // The poll goes first, since it can wake the transmit queue.
        let poll = self.without_polling(Option::take);
        self.stop_transmitting().zip(poll)
    }

    fn link_queues(&self, _: &Rtnl, napi: *mut sys::napi_struct) {
        for queue_type in [
            sys::netdev_queue_type_NETDEV_QUEUE_TYPE_RX,
            sys::netdev_queue_type_NETDEV_QUEUE_TYPE_TX,
        ] {
            // SAFETY: Queue 0 exists, `napi` is null or the device's own, and RTNL is held.
            unsafe { sys::netif_queue_set_napi(self.as_raw(), 0, queue_type, napi) };
        }
    }
}
