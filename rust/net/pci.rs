// SPDX-License-Identifier: GPL-2.0

//! A PCI driver whose devices are network devices.

use core::marker::PhantomData;
use kernel::{
    device::{Bound, Core, DeviceContext},
    dma::{Device as _, DmaMask},
    driver,
    error::to_result,
    pci,
    prelude::*,
    types::Opaque,
};

use super::{
    dma,
    power::{self, Power},
    registration::{Callbacks, Registration, Setup},
    Device, Rtnl,
};
use crate::sys;

/// How a driver gets from a PCI function to a network device.
pub(crate) trait Probe: 'static {
    /// The driver's data, which may borrow from the function for as long as that is bound.
    type Data<'bound>: Callbacks + 'bound;

    const ID_TABLE: pci::IdTable<()>;

    /// Takes the hardware over, and returns the initialiser of the driver's data.
    fn probe<'bound>(
        function: Function<'bound>,
        dma: UnsetDma<'bound, '_>,
    ) -> Result<impl PinInit<Self::Data<'bound>, Error>>;

    /// Describes the device to the core, before any callback can come.
    fn set_up(setup: &mut Setup<'_, Self::Data<'_>>) -> Result;

    /// The device has its name now.
    fn registered(dev: &Device<Self::Data<'_>>);
}

/// For `kernel::driver::Registration`: `kernel::pci::Adapter` with power and error handling.
pub(crate) struct Adapter<P>(PhantomData<P>);

impl<P: Probe> pci::Driver for Adapter<P> {
    type IdInfo = ();
    type Data<'bound> = Registration<P::Data<'bound>>;

    const ID_TABLE: pci::IdTable<()> = P::ID_TABLE;

    fn probe<'bound>(
        device: &'bound pci::Device<Core<'_>>,
        _: Option<&'bound ()>,
    ) -> impl PinInit<Self::Data<'bound>, Error> + 'bound {
        let data = P::probe(Function::enable(device)?, UnsetDma(device))?;
        // SAFETY: The driver core drops the registration before the device is unbound, and no code
        // of the driver's ever owns it.
        let mut registration = unsafe { Registration::new(device.as_ref(), data) }?;
        P::set_up(&mut registration.setup())?;
        // What a reset by the error handlers restores.
        // SAFETY: The device is valid.
        unsafe { sys::pci_save_state(as_raw(device)) };
        P::registered(registration.register()?);
        Ok(registration)
    }

    /// The registration is dropped only after the PCI core and the IOMMU have let go of the card.
    fn unbind<'bound>(_: &'bound pci::Device<Core<'_>>, this: Pin<&Self::Data<'bound>>) {
        this.unregister();
        if this.device().is_present() {
            Rtnl::with(|rtnl| Power::hand_over(this.device(), rtnl));
        }
    }
}

// SAFETY: The layout is that of `pci::Adapter`, which does the registering.
unsafe impl<P: Probe> driver::DriverLayout for Adapter<P> {
    type DriverType = sys::pci_driver;
    type DriverData<'bound> = <Self as pci::Driver>::Data<'bound>;
    const DEVICE_DRIVER_OFFSET: usize = pci::Adapter::<Self>::DEVICE_DRIVER_OFFSET;
}

// SAFETY: Both functions hand over to `pci::Adapter`, which keeps the trait's promises.
unsafe impl<P: Probe> driver::RegistrationOps for Adapter<P> {
    unsafe fn register(
        raw: &Opaque<sys::pci_driver>,
        name: &'static CStr,
        module: &'static ThisModule,
    ) -> Result {
        // SAFETY: The structure is ours until it is registered. Its devices will have the driver
        // data that the handlers expect.
        unsafe {
            power::install::<P>(raw.get());
            // Finding a PHY loads its module, which an asynchronous probe must not wait for.
            (*raw.get()).driver.probe_type = sys::probe_type_PROBE_FORCE_SYNCHRONOUS;
            pci::Adapter::<Self>::register(raw, name, module)
        }
    }

    unsafe fn unregister(raw: &Opaque<sys::pci_driver>) {
        // SAFETY: The caller promises that `register` has succeeded.
        unsafe { pci::Adapter::<Self>::unregister(raw) }
    }
}

pub(super) fn as_raw<Ctx: DeviceContext>(device: &pci::Device<Ctx>) -> *mut sys::pci_dev {
    // `pci::Device` is a transparent wrapper.
    core::ptr::from_ref(device).cast_mut().cast()
}

/// The one chance to set the DMA mask, and the only way to a [`dma::Device`].
pub(crate) struct UnsetDma<'bound, 'core>(&'bound pci::Device<Core<'core>>);

impl<'bound> UnsetDma<'bound, '_> {
    pub(crate) fn with_address_bits(self, bits: u32) -> Result<dma::Device<'bound>> {
        // SAFETY: This is the probe, so nothing allocates or maps for the device meanwhile.
        unsafe { self.0.dma_set_mask_and_coherent(DmaMask::try_new(bits)?) }?;
        let bound: &pci::Device<Bound> = self.0;
        Ok(dma::Device(bound.as_ref()))
    }
}

/// A PCI function that is enabled until this is dropped.
pub(crate) struct Function<'a> {
    device: &'a pci::Device<Bound>,
    decodes_ports: bool,
}

impl<'a> Function<'a> {
    fn enable(device: &'a pci::Device<Core<'_>>) -> Result<Self> {
        // Some platforms have no I/O space to assign.
        // SAFETY: The device is valid.
        let decodes_ports = unsafe { sys::pci_enable_device(as_raw(device)) } == 0;
        if !decodes_ports {
            device.enable_device_mem()?;
        }
        Ok(Self {
            device,
            decodes_ports,
        })
    }

    pub(crate) fn device(&self) -> &'a pci::Device<Bound> {
        self.device
    }

    pub(super) fn as_raw(&self) -> *mut sys::pci_dev {
        as_raw(self.device)
    }

    pub(super) fn decodes_ports(&self) -> bool {
        self.decodes_ports
    }

    /// Allows or forbids DMA. RTNL keeps two calls apart; the PCI core has no lock for that.
    pub(crate) fn set_bus_master(&self, _: &Rtnl, allowed: bool) {
        // SAFETY: The device is valid.
        unsafe {
            if allowed {
                sys::pci_set_master(self.as_raw());
            } else {
                sys::pci_clear_master(self.as_raw());
            }
        }
    }

    /// Lowers the longest PCI-X read to `bytes`, if it is longer.
    pub(crate) fn limit_pcix_reads(&self, bytes: u16) -> Result {
        // SAFETY: The device is valid.
        if unsafe { sys::pcix_get_mmrbc(self.as_raw()) } <= bytes.into() {
            return Ok(());
        }
        // SAFETY: As above.
        to_result(unsafe { sys::pcix_set_mmrbc(self.as_raw(), bytes.into()) })
    }
}

impl Drop for Function<'_> {
    fn drop(&mut self) {
        // SAFETY: `enable` has enabled the device once.
        unsafe { sys::pci_disable_device(self.as_raw()) };
    }
}
