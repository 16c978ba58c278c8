// SPDX-License-Identifier: GPL-2.0

//! An MDIO bus with one PHY on it.
//!
//! C header: [`include/linux/phy.h`](srctree/include/linux/phy.h)

use core::{fmt::Write, ptr::NonNull};
use kernel::{
    device::{Device, Normal},
    error::{from_err_ptr, from_result, to_result},
    prelude::*,
    str::NullTerminatedFormatter,
};

use crate::{net::netdev::DeviceRef, shim::inject, sys};

/// A driver's way to the registers of its PHY. Both methods may sleep.
pub(crate) trait Mdio: Send + Sync {
    /// phylib takes `ENODEV` quietly, and any other error in its state machine with a warning.
    fn read(&self, address: u8, register: u8) -> Result<u16>;
    fn write(&self, address: u8, register: u8, value: u16) -> Result;
}

/// Where a PHY is, and who runs it.
pub(crate) struct Wiring {
    pub(crate) bus_name: &'static CStr,
    pub(crate) address: u8,
    /// The module whose driver must run the PHY.
    pub(crate) module: &'static CStr,
    /// What that driver must know of the board.
    pub(crate) flags: u32,
}

/// What the callbacks find through the bus.
pub(super) struct Context<M> {
    module: &'static CStr,
    pub(super) driver: M,
}

/// # Invariants
///
/// It owns an allocated bus, whose `priv` is `context`, and which is registered if `registered` is
/// set. `phy` is registered on it, once [`Self::new`] has returned.
pub(super) struct Bus<'a, M> {
    raw: NonNull<sys::mii_bus>,
    registered: bool,
    pub(super) phy: *mut sys::phy_device,
    pub(super) context: Pin<KBox<Context<M>>>,
    /// Holds the parent, and all that `M` borrows.
    pub(super) dev: DeviceRef<'a>,
}

impl<'a, M: Mdio + 'a> Bus<'a, M> {
    pub(super) fn new(dev: DeviceRef<'a>, wiring: &Wiring, driver: M) -> Result<Self> {
        // SAFETY: The device is valid, and its parent never changes.
        let parent = unsafe { (*dev.as_raw()).dev.parent };
        if parent.is_null() || u32::from(wiring.address) >= sys::PHY_MAX_ADDR {
            return Err(EINVAL);
        }
        inject::allocation()?;
        let module = wiring.module;
        let mut bus = Self {
            context: KBox::pin(Context { module, driver }, GFP_KERNEL)?,
            // SAFETY: This only allocates.
            raw: NonNull::new(unsafe { sys::mdiobus_alloc_size(0) }).ok_or(ENOMEM)?,
            registered: false,
            phy: core::ptr::null_mut(),
            dev,
        };
        let raw = bus.raw.as_ptr();
        // SAFETY: The bus is ours until it is registered, and `bus` keeps the context until that is
        // undone. The parent is bound, so it has a driver.
        unsafe {
            let (name, parent_name) = (wiring.bus_name, Device::<Normal>::from_raw(parent).name());
            let mut id = NullTerminatedFormatter::new(&mut (*raw).id).ok_or(EINVAL)?;
            id.write_fmt(fmt!("{name}-{parent_name}"))?;
            (*raw).name = name.as_char_ptr();
            (*raw).parent = parent;
            (*raw).priv_ = core::ptr::from_ref::<Context<M>>(&bus.context) as *mut _;
            (*raw).read = Some(Context::<M>::read);
            (*raw).write = Some(Context::<M>::write);
            // No scan, so that the PHY can be prepared before any driver sees it.
            (*raw).phy_mask = !0;
            to_result(sys::__mdiobus_register(raw, (*(*parent).driver).owner))?;
        }
        bus.registered = true;

        // SAFETY: The bus is registered. The PHY is ours until it is, and is freed if that fails.
        unsafe {
            let phy = from_err_ptr(sys::get_phy_device(raw, wiring.address.into(), false))?;
            (*phy).mdio.bus_match = Some(Context::<M>::matches);
            (*phy).dev_flags = wiring.flags;
            (*phy).irq = sys::PHY_MAC_INTERRUPT;
            (*phy).set_mac_managed_pm(1);
            to_result(sys::phy_device_register(phy)).inspect_err(|_| sys::phy_device_free(phy))?;
            bus.phy = phy;
        }
        Ok(bus)
    }
}

impl<M> Drop for Bus<'_, M> {
    fn drop(&mut self) {
        // SAFETY: By the invariants each step undoes one of `new`.
        unsafe {
            if self.registered {
                sys::mdiobus_unregister(self.raw.as_ptr());
            }
            sys::mdiobus_free(self.raw.as_ptr());
        }
    }
}

/// The callbacks.
///
/// Each has the same safety requirement: its bus, or its PHY's, is that of a live `Bus<M>`.
#[allow(clippy::missing_safety_doc)]
impl<M: Mdio> Context<M> {
    pub(super) unsafe fn of<'c>(bus: *mut sys::mii_bus) -> &'c Self {
        // SAFETY: By the invariants of `Bus`, this is its context.
        unsafe { &*(*bus).priv_.cast() }
    }

    unsafe extern "C" fn read(bus: *mut sys::mii_bus, address: c_int, register: c_int) -> c_int {
        // SAFETY: phylib calls this only while the bus is registered.
        let driver = unsafe { &Self::of(bus).driver };
        from_result(|| {
            Ok(driver
                .read(address.try_into()?, register.try_into()?)?
                .into())
        })
    }

    unsafe extern "C" fn write(
        bus: *mut sys::mii_bus,
        address: c_int,
        register: c_int,
        value: u16,
    ) -> c_int {
        // SAFETY: phylib calls this only while the bus is registered.
        let driver = unsafe { &Self::of(bus).driver };
        from_result(|| {
            driver.write(address.try_into()?, register.try_into()?, value)?;
            Ok(0)
        })
    }

    /// Keeps other drivers that know the PHY's ID away from it, whichever was loaded first.
    unsafe extern "C" fn matches(
        dev: *mut sys::device,
        driver: *const sys::device_driver,
    ) -> c_int {
        // SAFETY: `dev` starts a PHY on our bus, and `driver` starts a `phy_driver` if the flag
        // says so. A module has a terminated name.
        unsafe {
            let (phy, module) = (dev.cast::<sys::phy_device>(), (*driver).owner);
            let (wanted, driver) = (
                Self::of((*phy).mdio.bus).module,
                driver.cast::<sys::phy_driver>(),
            );
            if module.is_null()
                || CStr::from_char_ptr((&raw const (*module).name).cast()) != wanted
                || (*driver).mdiodrv.flags as u32 & sys::MDIO_DEVICE_IS_PHY == 0
            {
                return 0;
            }
            let matches = (*driver).match_phy_device;
            matches.unwrap_or(sys::genphy_match_phy_device)(phy, driver)
        }
    }
}
