// SPDX-License-Identifier: GPL-2.0

//! Making, registering and removing a network device.

use core::{ops::Deref, ptr::NonNull};
use kernel::{
    device::{self, Bound},
    error::to_result,
    prelude::*,
    sync::atomic::{AtomicFlag, Relaxed},
};

use super::{
    ethtool, fault, mdio,
    napi::Poll,
    ops::{self, Operations},
    phy::{Mac, Phy},
    power::Power,
    stats::{self, Statistics},
    timer::Expire,
    tx_queue::Transmit,
    Address, Device, Features,
};
use crate::sys;

/// Everything that a driver implements.
pub(crate) trait Callbacks:
    Operations + Transmit + Poll + Expire + Mac + Statistics + ethtool::Operations + Power
{
}

impl<T> Callbacks for T where
    T: Operations + Transmit + Poll + Expire + Mac + Statistics + ethtool::Operations + Power
{
}

/// The owner of a [`Device`].
///
/// # Invariants
///
/// `dev` is initialised, and is registered if `registered` is set. `bus` is the bus of its PHY.
pub(crate) struct Registration<T: Callbacks> {
    dev: NonNull<Device<T>>,
    bus: Option<mdio::Bus>,
    registered: AtomicFlag,
}

// SAFETY: `Device<T>` is `Send`, and it and the bus may be removed on any task.
unsafe impl<T: Callbacks> Send for Registration<T> {}

impl<T: Callbacks> Registration<T> {
    /// # Safety
    ///
    /// The result must be dropped, not leaked, before `parent` is unbound or any borrow in `T` ends.
    pub(super) unsafe fn new(
        parent: &device::Device<Bound>,
        data: impl PinInit<T, Error>,
    ) -> Result<Self> {
        fault::allocation()?;
        let private_size =
            const { (size_of::<Device<T>>() - size_of::<sys::net_device>()) as c_int };
        // SAFETY: This only allocates.
        let raw = unsafe { sys::alloc_etherdev_mqs(private_size, 1, 1) };
        let dev = NonNull::new(raw.cast::<Device<T>>()).ok_or(ENOMEM)?;

        const { assert!(align_of::<Device<T>>() == align_of::<sys::net_device>()) };
        // SAFETY: The allocation is fresh, zeroed, and of the right size and alignment.
        if let Err(error) = unsafe { Device::init(dev.as_ptr(), data) } {
            // SAFETY: Nothing else knows the allocation.
            unsafe { sys::free_netdev(raw) };
            return Err(error);
        }

        let this = Self {
            dev,
            bus: None,
            registered: AtomicFlag::new(false),
        };
        // SAFETY: The device is ours alone, the tables are static and made for `T`, and dropping
        // `this` closes the timers and disables NAPI.
        unsafe {
            (*raw).dev.parent = core::ptr::from_ref(parent).cast_mut().cast();
            (*raw).netdev_ops = ops::Table::<T>::OPS;
            (*raw).ethtool_ops = ethtool::Table::<T>::OPS;
            (*raw).stat_ops = stats::Table::<T>::OPS;
            (*raw).xdp_features = sys::netdev_xdp_act_NETDEV_XDP_ACT_BASIC
                | sys::netdev_xdp_act_NETDEV_XDP_ACT_REDIRECT
                | sys::netdev_xdp_act_NETDEV_XDP_ACT_RX_SG
                | sys::netdev_xdp_act_NETDEV_XDP_ACT_NDO_XMIT
                | sys::netdev_xdp_act_NETDEV_XDP_ACT_NDO_XMIT_SG;
            this.device().add_napi();
            this.device().open_timers();
            sys::netif_carrier_off(raw);
        }
        Ok(this)
    }

    pub(super) fn device(&self) -> &Device<T> {
        // SAFETY: By the invariants it is initialised, and only our drop frees it.
        unsafe { self.dev.as_ref() }
    }

    pub(super) fn setup(&mut self) -> Setup<'_, T> {
        Setup(self)
    }

    /// Registers the device. Callbacks can come before this returns.
    pub(super) fn register(&mut self) -> Result<&Device<T>> {
        fault::allocation()?;
        // SAFETY: The device is complete.
        to_result(unsafe { sys::register_netdev(self.device().as_raw()) })?;
        self.registered.store(true, Relaxed);
        Ok(self.device())
    }

    /// Closes the device, detaches XDP, and waits for every reference.
    pub(super) fn unregister(&self) {
        if self.registered.xchg(false, Relaxed) {
            // SAFETY: The device is registered.
            unsafe { sys::unregister_netdev(self.device().as_raw()) };
        }
    }
}

impl<T: Callbacks> Drop for Registration<T> {
    fn drop(&mut self) {
        let dev = self.device();
        let (raw, dev_napi) = (dev.as_raw(), dev.napi.as_raw());
        self.unregister();
        dev.close_timers();
        drop(self.bus.take());
        // SAFETY: No callback can run and no reference is left.
        unsafe {
            sys::napi_disable(dev_napi);
            self.dev.drop_in_place();
            sys::free_netdev(raw);
        }
    }
}

/// What the core must know of a device.
pub(crate) struct Description {
    pub(crate) address: Address,
    pub(crate) mtu: core::ops::RangeInclusive<u16>,
    /// The features that are on at first.
    pub(crate) features: Features,
    /// The features that the user may switch.
    pub(crate) switchable: Features,
    /// The features that also work under a VLAN.
    pub(crate) under_vlan: Features,
    /// Whether the device filters on further unicast addresses, so that it need not be promiscuous.
    pub(crate) filters_unicast: bool,
}

/// A device that is not registered yet.
pub(crate) struct Setup<'a, T: Callbacks>(&'a mut Registration<T>);

impl<T: Callbacks> Deref for Setup<'_, T> {
    type Target = Device<T>;

    fn deref(&self) -> &Device<T> {
        self.0.device()
    }
}

impl<T: Callbacks> Setup<'_, T> {
    /// The device must take a new address while it is up, and frames with an FCS of their own.
    pub(crate) fn describe(&mut self, description: &Description) {
        let raw = self.as_raw();
        let mut flags =
            sys::netdev_priv_flags_IFF_LIVE_ADDR_CHANGE | sys::netdev_priv_flags_IFF_SUPP_NOFCS;
        if description.filters_unicast {
            flags |= sys::netdev_priv_flags_IFF_UNICAST_FLT;
        }
        let address = &description.address;
        // SAFETY: The core does not know the device yet, so its fields are ours.
        unsafe {
            sys::dev_addr_mod(raw, 0, address.as_ptr().cast(), address.len());
            sys::rs_netdev_add_priv_flags(raw, flags);
            (*raw).min_mtu = (*description.mtu.start()).into();
            (*raw).max_mtu = (*description.mtu.end()).into();
            (*raw).features = description.features.0;
            (*raw).hw_features = description.switchable.0;
            (*raw).vlan_features = description.under_vlan.0;
        }
    }

    /// Registers the MDIO bus and the PHY on it, which only [`Mac::PHY_MODULE`] may drive.
    ///
    /// `flags` is for the PHY's driver. The result does not say whether that driver is loaded.
    pub(crate) fn add_phy(&mut self, address: u8, flags: u32) -> Result<Phy<'_, T>> {
        if self.0.bus.is_some() {
            return Err(EEXIST);
        }
        // SAFETY: The registration drops the bus after the device's last user and before its data.
        self.0.bus = Some(unsafe { mdio::Bus::register(self.0.device(), address, flags) }?);
        self.0.device().phy()
    }
}
