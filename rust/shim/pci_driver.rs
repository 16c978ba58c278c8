// SPDX-License-Identifier: GPL-2.0

//! A PCI driver with suspend, shutdown and error recovery, which `kernel::pci` has no hooks for.
//!
//! C header: [`include/linux/pci.h`](srctree/include/linux/pci.h)

use core::marker::PhantomData;
use kernel::{
    device::{self, BoundInternal, Core},
    driver, pci,
    prelude::*,
    types::Opaque,
};

use super::{
    hold::Scope,
    pci::{Enabled, Function, UnsetDma},
};
use crate::sys;

/// The callbacks. Each comes with the device's lock held.
pub(crate) trait Driver: 'static {
    /// What the driver keeps for one function. It may borrow for as long as that is bound.
    type Data<'bound>: Send + 'bound;

    const ID_TABLE: pci::IdTable<()>;

    fn probe<'bound>(
        function: Function<'bound>,
        dma: UnsetDma<'bound, '_>,
    ) -> Result<Self::Data<'bound>>;

    /// Ends all use of the function. The data is dropped only after the IOMMU has let go of it.
    fn unbind(data: &Self::Data<'_>);

    /// Stops all DMA and interrupts, before a loss of power or a bus reset. It can come twice.
    fn suspend(data: &Self::Data<'_>, may_wake: bool);

    /// Sets up hardware that has lost its state.
    fn resume(data: &Self::Data<'_>);

    /// Leaves suspended hardware as firmware or the next kernel expects to find it.
    fn hand_over(data: &Self::Data<'_>);
}

/// A [`Driver`]'s data, and after it the wait for all that holds the function.
pub(crate) struct Binding<'a, T> {
    data: T,
    _scope: Scope,
    _enabled: Enabled<'a>,
}

/// For `kernel::driver::Registration`.
pub(crate) struct Adapter<D>(PhantomData<D>);

impl<D: Driver> pci::Driver for Adapter<D> {
    type IdInfo = ();
    type Data<'bound> = Binding<'bound, D::Data<'bound>>;

    const ID_TABLE: pci::IdTable<()> = D::ID_TABLE;

    fn probe<'bound>(
        device: &'bound pci::Device<Core<'_>>,
        _: Option<&'bound ()>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        // SAFETY: The driver core drops the binding under the device's lock, before the device is
        // unbound. No code of the driver's ever owns it.
        let (enabled, (scope, hold)) = unsafe { (Enabled::new(device)?, Scope::new()?) };
        Ok(Binding {
            data: D::probe(enabled.function(hold), UnsetDma(device))?,
            _scope: scope,
            _enabled: enabled,
        })
    }

    fn unbind<'bound>(_: &'bound pci::Device<Core<'_>>, this: Pin<&Self::Data<'bound>>) {
        D::unbind(&this.data);
    }
}

// SAFETY: The layout is that of `pci::Adapter`, which does the registering.
unsafe impl<D: Driver> driver::DriverLayout for Adapter<D> {
    type DriverType = sys::pci_driver;
    type DriverData<'bound> = <Self as pci::Driver>::Data<'bound>;
    const DEVICE_DRIVER_OFFSET: usize = pci::Adapter::<Self>::DEVICE_DRIVER_OFFSET;
}

// SAFETY: Both functions hand over to `pci::Adapter`, which keeps the trait's promises.
unsafe impl<D: Driver> driver::RegistrationOps for Adapter<D> {
    unsafe fn register(
        raw: &Opaque<sys::pci_driver>,
        name: &'static CStr,
        module: &'static ThisModule,
    ) -> Result {
        // SAFETY: The structure is ours until it is registered. Its devices will have the driver
        // data that the hooks expect.
        unsafe {
            let driver = &mut *raw.get();
            driver.driver.pm = Self::PM;
            driver.err_handler = Self::ERRORS;
            driver.shutdown = Some(Self::shutdown);
            // A probe may load a module, as for a PHY, which an asynchronous one must not wait for.
            driver.driver.probe_type = sys::probe_type_PROBE_FORCE_SYNCHRONOUS;
            pci::Adapter::<Self>::register(raw, name, module)
        }
    }

    unsafe fn unregister(raw: &Opaque<sys::pci_driver>) {
        // SAFETY: The caller promises that `register` has succeeded.
        unsafe { pci::Adapter::<Self>::unregister(raw) }
    }
}

/// The hooks.
///
/// Each has the same safety requirement: its device is bound to this driver, and locked. The driver
/// core and the PCI core see to that.
#[allow(clippy::missing_safety_doc)]
impl<D: Driver> Adapter<D> {
    const PM: &'static sys::dev_pm_ops = &sys::dev_pm_ops {
        suspend: Some(Self::sleep::<true>),
        poweroff: Some(Self::sleep::<true>),
        freeze: Some(Self::sleep::<false>),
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

    unsafe fn with_data(raw: *mut sys::device, f: impl FnOnce(&D::Data<'_>)) -> c_int {
        // SAFETY: A device that is bound and locked has its driver's data, and keeps it.
        let binding = unsafe {
            let device = &*raw.cast::<device::Device<BoundInternal>>();
            device.drvdata_borrow::<Binding<'_, D::Data<'_>>>()
        };
        f(&binding.data);
        0
    }

    unsafe extern "C" fn sleep<const MAY_WAKE: bool>(raw: *mut sys::device) -> c_int {
        // SAFETY: The device is bound to us and locked.
        unsafe { Self::with_data(raw, |data| D::suspend(data, MAY_WAKE)) }
    }

    unsafe extern "C" fn wake(raw: *mut sys::device) -> c_int {
        // SAFETY: The device is bound to us and locked.
        unsafe { Self::with_data(raw, D::resume) }
    }

    unsafe extern "C" fn shutdown(pci: *mut sys::pci_dev) {
        // SAFETY: The device is bound to us and locked. `system_state` is a plain integer.
        unsafe {
            let (raw, state) = (&raw mut (*pci).dev, &raw const sys::system_state);
            if state.read_volatile() == sys::system_states_SYSTEM_POWER_OFF {
                Self::sleep::<true>(raw);
                sys::pci_wake_from_d3(pci, sys::device_may_wakeup(raw));
                sys::pci_set_power_state(pci, sys::RS_PCI_D3HOT);
            } else {
                Self::sleep::<false>(raw);
                Self::with_data(raw, D::hand_over);
            }
        }
    }

    unsafe extern "C" fn error_detected(
        pci: *mut sys::pci_dev,
        state: sys::pci_channel_state_t,
    ) -> sys::pci_ers_result_t {
        // SAFETY: The device is bound to us and locked.
        unsafe { Self::reset_prepare(pci) };
        match state {
            sys::pci_channel_io_perm_failure => sys::pci_ers_result_PCI_ERS_RESULT_DISCONNECT,
            _ => sys::pci_ers_result_PCI_ERS_RESULT_NEED_RESET,
        }
    }

    unsafe extern "C" fn slot_reset(pci: *mut sys::pci_dev) -> sys::pci_ers_result_t {
        // SAFETY: The device is locked, and probe has saved its state.
        unsafe { sys::pci_restore_state(pci) };
        sys::pci_ers_result_PCI_ERS_RESULT_RECOVERED
    }

    unsafe extern "C" fn reset_prepare(pci: *mut sys::pci_dev) {
        // SAFETY: The device is bound to us and locked.
        unsafe { Self::sleep::<false>(&raw mut (*pci).dev) };
    }

    unsafe extern "C" fn reset_done(pci: *mut sys::pci_dev) {
        // SAFETY: The device is bound to us and locked.
        unsafe { Self::wake(&raw mut (*pci).dev) };
    }
}
