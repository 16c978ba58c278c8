// SPDX-License-Identifier: GPL-2.0

//! The network device, together with the driver's data.

use core::{cell::UnsafeCell, ops::Deref};
use kernel::{prelude::*, sync::atomic::Atomic, types::Opaque};

use super::{context, napi::Instance, timer::Timers, Rtnl};
use crate::sys;

/// An Ethernet address.
pub(crate) type Address = [u8; 6];

/// A driver's shared data for one device. The traits that build on this one hold its callbacks.
pub(crate) trait Driver: Sized + Send + Sync {
    /// What the holder of the transmit queue's lock may change.
    type Tx: Send;
    /// What NAPI's poll may change.
    type Poll: Send;
}

/// A `struct net_device` followed by its private area. It dereferences to the driver's data.
///
/// # Invariants
///
/// - It lies in an allocation of `alloc_etherdev_mqs` with one queue each way, which a
///   [`Registration`](super::registration::Registration) frees only after the last reference has
///   gone and no callback can run any more.
/// - `tx` is only accessed with the transmit queue's lock held.
/// - `xdp` is null or owns a reference to a program, and changes only under RTNL.
/// - `phy` is null or valid. It is set at most once, before the device is registered.
#[repr(C)]
pub(crate) struct Device<T: Driver> {
    raw: Opaque<sys::net_device>,
    pub(super) napi: Instance<T::Poll>,
    pub(super) tx: UnsafeCell<Option<T::Tx>>,
    pub(super) timers: Timers,
    pub(super) xdp: Atomic<*mut sys::bpf_prog>,
    pub(super) phy: Atomic<*mut sys::phy_device>,
    data: T,
}

static_assert!(size_of::<sys::net_device>() == core::mem::offset_of!(sys::net_device, priv_));

// SAFETY: The C parts may be used from any thread, and the Rust parts are `Send`.
unsafe impl<T: Driver> Send for Device<T> {}

// SAFETY: `T` is `Sync`. By the invariants of `Device` and `Instance`, the parts that are only
// `Send` are reached by one thread at a time.
unsafe impl<T: Driver> Sync for Device<T> {}

impl<T: Driver> Deref for Device<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.data
    }
}

impl<T: Driver> Device<T> {
    /// Initialises the private area.
    ///
    /// # Safety
    ///
    /// `this` must be a fresh, zeroed allocation as in the invariants, large and aligned enough.
    pub(super) unsafe fn init(this: *mut Self, data: impl PinInit<T, Error>) -> Result {
        // SAFETY: The fields are valid for writes and never move. Zeroes suit `timers`, `xdp` and
        // `phy`.
        unsafe {
            (&raw mut (*this).napi).write(Instance::new());
            (&raw mut (*this).tx).write(UnsafeCell::new(None));
            pin_init::raw_try_init(&raw mut (*this).data, data)
        }
    }

    /// # Safety
    ///
    /// `raw` must belong to an initialised `Device<T>` that outlives `'a`.
    #[inline]
    pub(super) unsafe fn from_raw<'a>(raw: *mut sys::net_device) -> &'a Self {
        // SAFETY: `raw` is the first field.
        unsafe { &*raw.cast() }
    }

    #[inline]
    pub(super) fn as_raw(&self) -> *mut sys::net_device {
        core::ptr::from_ref(self).cast_mut().cast()
    }

    /// Callbacks of the MDIO bus come before this holds, and references can outlast it.
    pub(super) fn is_registered(&self) -> bool {
        // SAFETY: The device is valid, and the field is written in one piece.
        let state = unsafe { (&raw const (*self.as_raw()).reg_state).read_volatile() };
        u32::from(state) == sys::netdev_reg_state_NETREG_REGISTERED
    }

    /// Whether the user has set the interface up.
    pub(crate) fn is_running(&self) -> bool {
        // SAFETY: The device is valid.
        unsafe { sys::netif_running(self.as_raw()) }
    }

    /// Whether the hardware may be touched. It may not while suspended or after a bus error.
    pub(super) fn is_present(&self) -> bool {
        // SAFETY: The device is valid.
        unsafe { sys::netif_device_present(self.as_raw()) }
    }

    #[inline]
    pub(crate) fn has_carrier(&self) -> bool {
        // SAFETY: The device is valid, and this is the load that `netif_carrier_ok` makes.
        let state = unsafe { (&raw const (*self.as_raw()).state).read_volatile() };
        state & 1 << sys::netdev_state_t___LINK_STATE_NOCARRIER == 0
    }

    /// Works the features out again, which calls back into the driver.
    pub(crate) fn update_features(&self, _: &Rtnl) {
        if self.is_registered() {
            // SAFETY: The device is registered and RTNL is held.
            unsafe { sys::netdev_update_features(self.as_raw()) };
        }
    }

    /// Has [`Operations::work`](super::ops::Operations::work) called with these bits, soon.
    ///
    /// Not for hard interrupts, nor with interrupts off.
    pub(crate) fn schedule_work(&self, events: usize) {
        if context::expect_interrupts_on() && self.is_registered() {
            // SAFETY: The device is valid, and the context allows the lock that this takes.
            unsafe { sys::netdev_work_sched(self.as_raw(), events) };
        }
    }

    /// Tells the core and phylib whether Wake-on-LAN is on, so that the PHY keeps its power.
    pub(crate) fn set_wake_enabled(&self, _: &Rtnl, enabled: bool) {
        // SAFETY: The device is valid, RTNL guards the flag, and the parent outlives the device.
        unsafe {
            sys::rs_netdev_set_wol_enabled(self.as_raw(), enabled);
            // This fails where the platform cannot wake, which `can_wake` tells.
            sys::device_set_wakeup_enable((*self.as_raw()).dev.parent, enabled);
        }
    }

    /// Whether the bus gives the device a way to wake the machine.
    pub(crate) fn can_wake(&self) -> bool {
        // SAFETY: The parent outlives the device.
        unsafe { sys::device_can_wakeup((*self.as_raw()).dev.parent) }
    }
}
