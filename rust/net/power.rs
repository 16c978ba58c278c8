// SPDX-License-Identifier: GPL-2.0

//! Suspend, shutdown and PCI error recovery, which `kernel::pci` has no hooks for.

use core::marker::PhantomData;
use kernel::{device::BoundInternal, prelude::*};

use super::{pci::Probe, registration::Registration, Device, Driver, Rtnl};
use crate::sys;

/// What a driver does around a loss of power or a bus reset. The device is detached meanwhile.
pub(crate) trait Power: Driver {
    /// Stops all DMA and interrupts, and prepares Wake-on-LAN if `may_wake`.
    fn suspend(dev: &Device<Self>, rtnl: &Rtnl, may_wake: bool);

    /// Sets up hardware that has lost its state. It must go on trying by itself if that fails.
    fn resume(dev: &Device<Self>, rtnl: &Rtnl);

    /// Leaves stopped hardware as firmware or another driver expects to find it.
    fn hand_over(dev: &Device<Self>, rtnl: &Rtnl);
}

/// # Safety
///
/// `driver` must be valid and unregistered, and its devices' driver data must be a
/// `Registration<P::Data<'_>>`.
pub(super) unsafe fn install<P: Probe>(driver: *mut sys::pci_driver) {
    // SAFETY: The caller promises that we may write to it.
    unsafe {
        (*driver).driver.pm = Hooks::<P>::PM;
        (*driver).err_handler = Hooks::<P>::ERRORS;
        (*driver).shutdown = Some(Hooks::<P>::shutdown);
    }
}

/// The callbacks.
///
/// Each has the same safety requirement: the driver core calls it for a device that is bound to
/// the driver given to [`install`], with the device's lock held.
struct Hooks<P>(PhantomData<P>);

impl<P: Probe> Hooks<P> {
    const PM: &'static sys::dev_pm_ops = &sys::dev_pm_ops {
        suspend: Some(Self::sleep),
        poweroff: Some(Self::sleep),
        freeze: Some(Self::freeze),
        resume: Some(Self::wake),
        thaw: Some(Self::wake),
        restore: Some(Self::wake),
        ..pin_init::zeroed()
    };

    const ERRORS: &'static sys::pci_error_handlers = &sys::pci_error_handlers {
        error_detected: Some(Self::error_detected),
        slot_reset: Some(Self::slot_reset),
        resume: Some(Self::reset_done),
        reset_prepare: Some(Self::reset_prepare),
        reset_done: Some(Self::reset_done),
        ..pin_init::zeroed()
    };

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe fn with_device(raw: *mut sys::device, f: impl FnOnce(&Device<P::Data<'_>>, &Rtnl)) {
        // SAFETY: The device is bound and locked, so its driver data is there and stays.
        let registration = unsafe {
            let device = &*raw.cast::<kernel::device::Device<BoundInternal>>();
            device.drvdata_borrow::<Registration<P::Data<'_>>>()
        };
        Rtnl::with(|rtnl| f(registration.device(), rtnl));
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe fn detach(raw: *mut sys::device, may_wake: bool) {
        // SAFETY: See `Hooks`. The network device is valid.
        unsafe {
            Self::with_device(raw, |dev, rtnl| {
                if dev.is_present() {
                    sys::netif_device_detach(dev.as_raw());
                    Power::suspend(dev, rtnl, may_wake);
                }
            });
        }
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn sleep(raw: *mut sys::device) -> c_int {
        // SAFETY: See `Hooks`.
        unsafe { Self::detach(raw, true) };
        0
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn freeze(raw: *mut sys::device) -> c_int {
        // SAFETY: See `Hooks`.
        unsafe { Self::detach(raw, false) };
        0
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn wake(raw: *mut sys::device) -> c_int {
        // SAFETY: See `Hooks`. The network device is valid.
        unsafe {
            Self::with_device(raw, |dev, rtnl| {
                if !dev.is_present() {
                    Power::resume(dev, rtnl);
                    sys::netif_device_attach(dev.as_raw());
                    // The core drops a detached device's work, changes of the address lists
                    // included. Setting the flags as they are makes it send those again.
                    let flags = sys::netif_get_flags(dev.as_raw());
                    sys::dev_change_flags(dev.as_raw(), flags, core::ptr::null_mut());
                    dev.update_features(rtnl);
                }
            });
        }
        0
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn shutdown(pci: *mut sys::pci_dev) {
        // SAFETY: See `Hooks`. `system_state` is a plain integer.
        unsafe {
            let raw = &raw mut (*pci).dev;
            // After a reboot or kexec, the next driver expects a device that is awake.
            if (&raw const sys::system_state).read_volatile() != sys::system_states_SYSTEM_POWER_OFF
            {
                Self::detach(raw, false);
                // The function alone is not general over the lifetime of the data.
                #[allow(clippy::redundant_closure)]
                return Self::with_device(raw, |dev, rtnl| Power::hand_over(dev, rtnl));
            }
            Self::sleep(raw);
            sys::pci_wake_from_d3(pci, sys::device_may_wakeup(raw));
            sys::pci_set_power_state(pci, sys::RS_PCI_D3HOT);
        }
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn error_detected(
        pci: *mut sys::pci_dev,
        state: sys::pci_channel_state_t,
    ) -> sys::pci_ers_result_t {
        // SAFETY: See `Hooks`.
        unsafe { Self::reset_prepare(pci) };
        if state == sys::pci_channel_io_perm_failure {
            sys::pci_ers_result_PCI_ERS_RESULT_DISCONNECT
        } else {
            sys::pci_ers_result_PCI_ERS_RESULT_NEED_RESET
        }
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn slot_reset(pci: *mut sys::pci_dev) -> sys::pci_ers_result_t {
        // SAFETY: See `Hooks`. Probe has saved the state.
        unsafe { sys::pci_restore_state(pci) };
        sys::pci_ers_result_PCI_ERS_RESULT_RECOVERED
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn reset_prepare(pci: *mut sys::pci_dev) {
        // SAFETY: See `Hooks`.
        unsafe { Self::detach(&raw mut (*pci).dev, false) };
    }

    /// # Safety
    ///
    /// See [`Hooks`].
    unsafe extern "C" fn reset_done(pci: *mut sys::pci_dev) {
        // SAFETY: See `Hooks`.
        unsafe { Self::wake(&raw mut (*pci).dev) };
    }
}
