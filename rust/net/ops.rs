// SPDX-License-Identifier: GPL-2.0

//! `struct net_device_ops`.

use core::{cell::Cell, marker::PhantomData, mem::ManuallyDrop, ptr::NonNull};
use kernel::{error::from_result, prelude::*};

use super::{
    address_list::AddressList,
    registration::Callbacks,
    skb::SkBuff,
    stats,
    xdp::{Offered, Program},
    Address, Device, Driver, Extack, Features, Rtnl,
};
use crate::sys;

/// Which frames the stack wants.
pub(crate) struct RxMode<'a> {
    pub(crate) promiscuous: bool,
    pub(crate) all_multicast: bool,
    pub(crate) unicast: AddressList<'a>,
    pub(crate) multicast: AddressList<'a>,
}

/// The control side of a driver. All but `transmit_timeout` may sleep.
pub(crate) trait Operations: Driver {
    fn open(dev: &Device<Self>, rtnl: &Rtnl) -> Result;

    /// This also comes for a device that is detached, or whose restart has failed.
    fn close(dev: &Device<Self>, rtnl: &Rtnl);

    /// Handles the bits given to [`Device::schedule_work`]. This can come after `close`.
    fn work(dev: &Device<Self>, rtnl: &Rtnl, events: usize);

    /// The transmit queue has been stopped for too long.
    fn transmit_timeout(dev: &Device<Self>);

    fn set_rx_mode(dev: &Device<Self>, mode: RxMode<'_>);

    fn set_address(dev: &Device<Self>, address: Address);

    fn set_vlan(dev: &Device<Self>, id: u16, wanted: bool);

    /// The core has checked `mtu` against the device's range.
    fn set_mtu(dev: &Device<Self>, rtnl: &Rtnl, mtu: u16) -> Result;

    /// Takes from `features` what cannot be had at present.
    fn fix_features(dev: &Device<Self>, features: Features) -> Features;

    fn set_features(dev: &Device<Self>, rtnl: &Rtnl, features: Features) -> Result;

    /// Says whether `program` can be attached.
    fn check_xdp(dev: &Device<Self>, program: Program, extack: Extack<'_>) -> Result;
}

/// The callbacks.
///
/// Each has the same safety requirement: the core calls it for a `Device<T>`, with the arguments
/// and locks that `Documentation/networking/netdevices.rst` gives. The device does not ask for the
/// instance lock, since phylib refuses such a device. So the control callbacks run under RTNL.
pub(super) struct Table<T>(PhantomData<T>);

impl<T: Callbacks> Table<T> {
    pub(super) const OPS: &'static sys::net_device_ops = &sys::net_device_ops {
        ndo_uninit: Some(Self::uninit),
        ndo_open: Some(Self::open),
        ndo_stop: Some(Self::stop),
        ndo_work: Some(Self::work),
        ndo_start_xmit: Some(Self::start_xmit),
        ndo_features_check: Some(Self::features_check),
        ndo_tx_timeout: Some(Self::tx_timeout),
        ndo_set_rx_mode_async: Some(Self::set_rx_mode),
        ndo_set_mac_address: Some(Self::set_mac_address),
        ndo_validate_addr: Some(sys::eth_validate_addr),
        ndo_vlan_rx_add_vid: Some(Self::set_vlan::<true>),
        ndo_vlan_rx_kill_vid: Some(Self::set_vlan::<false>),
        ndo_change_mtu: Some(Self::change_mtu),
        ndo_fix_features: Some(Self::fix_features),
        ndo_set_features: Some(Self::set_features),
        ndo_eth_ioctl: Some(Self::eth_ioctl),
        ndo_get_stats64: Some(stats::Table::<T>::link_stats),
        ndo_bpf: Some(Self::bpf),
        ndo_xdp_xmit: Some(Self::xdp_xmit),
        // SAFETY: All zeroes is a table without callbacks.
        ..unsafe { core::mem::zeroed() }
    };

    /// Ends what a driver has started while the interface was down, since no `stop` comes for that.
    /// The device no longer counts as registered, so it cannot be started again.
    ///
    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn uninit(raw: *mut sys::net_device) {
        // SAFETY: See `Table`.
        let (dev, rtnl) = unsafe { (Device::<T>::from_raw(raw), Rtnl::assume()) };
        drop(dev.stop(rtnl));
        dev.disconnect_phy(rtnl);
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn open(raw: *mut sys::net_device) -> c_int {
        // SAFETY: See `Table`.
        unsafe { control(raw, T::open) }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn stop(raw: *mut sys::net_device) -> c_int {
        // SAFETY: See `Table`.
        unsafe { T::close(Device::from_raw(raw), Rtnl::assume()) };
        0
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn work(raw: *mut sys::net_device, events: c_ulong) {
        // SAFETY: See `Table`.
        unsafe { T::work(Device::from_raw(raw), Rtnl::assume(), events) };
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn start_xmit(
        skb: *mut sys::sk_buff,
        raw: *mut sys::net_device,
    ) -> sys::netdev_tx_t {
        // SAFETY: See `Table`. The queue is locked, and the skb becomes ours since we never return
        // "busy". Without `netmem_tx`, the core sends us no skb with unreadable fragments.
        unsafe {
            // The stamp clones the skb, which replaces any fragments in a user's pages. So it must
            // come before they are borrowed or mapped, even if the frame is then dropped.
            let more = sys::rs_skb_stamp_and_has_more(skb);
            let (dev, skb) = (Device::<T>::from_raw(raw), SkBuff::from_raw(skb));
            dev.with_locked_tx(|tx, queue| {
                if let Some(tx) = tx {
                    T::transmit(dev, tx, queue, skb, more);
                }
            });
        }
        sys::netdev_tx_NETDEV_TX_OK
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn features_check(
        skb: *mut sys::sk_buff,
        raw: *mut sys::net_device,
        features: sys::netdev_features_t,
    ) -> sys::netdev_features_t {
        // SAFETY: See `Table`. The skb is only borrowed. This hook replaces the core's check for
        // stacked VLANs, which may pull headers, and so comes first.
        unsafe {
            let features = Features(sys::vlan_features_check(skb, features));
            if (*super::skb::headers(skb)).unreadable() != 0 {
                return features.0;
            }
            let skb = ManuallyDrop::new(SkBuff::from_raw(skb));
            T::check_features(Device::from_raw(raw), &skb, features).0
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn tx_timeout(raw: *mut sys::net_device, _queue: c_uint) {
        // SAFETY: See `Table`.
        T::transmit_timeout(unsafe { Device::from_raw(raw) });
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn set_rx_mode(
        raw: *mut sys::net_device,
        unicast: *mut sys::netdev_hw_addr_list,
        multicast: *mut sys::netdev_hw_addr_list,
    ) -> c_int {
        // SAFETY: See `Table`. RTNL guards the flags, and the lists are copies made for this call.
        unsafe {
            let mode = RxMode {
                promiscuous: (*raw).flags & sys::net_device_flags_IFF_PROMISC != 0,
                all_multicast: (*raw).flags & sys::net_device_flags_IFF_ALLMULTI != 0,
                unicast: AddressList::from_raw(unicast),
                multicast: AddressList::from_raw(multicast),
            };
            T::set_rx_mode(Device::from_raw(raw), mode);
        }
        0
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn set_mac_address(raw: *mut sys::net_device, address: *mut c_void) -> c_int {
        // SAFETY: See `Table`. An Ethernet device's address has six bytes.
        unsafe {
            let error = sys::eth_mac_addr(raw, address);
            if error == 0 {
                T::set_address(Device::from_raw(raw), *(*raw).dev_addr.cast());
            }
            error
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn set_vlan<const WANTED: bool>(
        raw: *mut sys::net_device,
        _protocol: u16,
        id: u16,
    ) -> c_int {
        // SAFETY: See `Table`.
        T::set_vlan(unsafe { Device::from_raw(raw) }, id, WANTED);
        0
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn change_mtu(raw: *mut sys::net_device, mtu: c_int) -> c_int {
        // SAFETY: See `Table`. The MTU is read without a lock, so it is written in one piece.
        unsafe {
            control(raw, |dev, rtnl| {
                T::set_mtu(dev, rtnl, mtu.try_into()?)?;
                (&raw mut (*raw).mtu).write_volatile(mtu as c_uint);
                Ok(())
            })
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn fix_features(
        raw: *mut sys::net_device,
        features: sys::netdev_features_t,
    ) -> sys::netdev_features_t {
        // SAFETY: See `Table`.
        T::fix_features(unsafe { Device::from_raw(raw) }, Features(features)).0
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn set_features(
        raw: *mut sys::net_device,
        features: sys::netdev_features_t,
    ) -> c_int {
        // SAFETY: See `Table`.
        unsafe {
            control(raw, |dev, rtnl| {
                T::set_features(dev, rtnl, Features(features))
            })
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn eth_ioctl(
        raw: *mut sys::net_device,
        request: *mut sys::ifreq,
        command: c_int,
    ) -> c_int {
        // SAFETY: See `Table`.
        unsafe {
            control(raw, |dev: &Device<T>, _| {
                let phy = dev.phy()?;
                // A write can call into the PHY's driver, which nothing pins while we are down.
                let ioctl = |_: &CStr| sys::phy_mii_ioctl(phy.as_raw(), request.cast(), command);
                kernel::error::to_result(phy.with_driver(ioctl)?)
            })
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn bpf(raw: *mut sys::net_device, request: *mut sys::netdev_bpf) -> c_int {
        // SAFETY: See `Table`. The command selects the member of the union, and on success the
        // driver keeps the reference to the program.
        unsafe {
            control(raw, |dev, rtnl| {
                if (*request).command != sys::bpf_netdev_command_XDP_SETUP_PROG {
                    return Err(EOPNOTSUPP);
                }
                let setup = (*request).__bindgen_anon_1.__bindgen_anon_1;
                if let Some(program) = Program::from_raw(setup.prog) {
                    T::check_xdp(dev, program, Extack::from_raw(setup.extack))?;
                }
                dev.replace_xdp_program(rtnl, setup.prog);
                Ok(())
            })
        }
    }

    /// # Safety
    ///
    /// See [`Table`].
    unsafe extern "C" fn xdp_xmit(
        raw: *mut sys::net_device,
        count: c_int,
        frames: *mut *mut sys::xdp_frame,
        flags: u32,
    ) -> c_int {
        if flags & !sys::XDP_XMIT_FLUSH != 0 {
            return EINVAL.to_errno();
        }
        // SAFETY: See `Table`.
        let dev = unsafe { Device::<T>::from_raw(raw) };
        // SAFETY: The core passes `count` valid frames.
        let frames: &[NonNull<_>] =
            unsafe { core::slice::from_raw_parts(frames.cast(), count as usize) };
        let has_carrier = dev.has_carrier();
        let sent = dev.with_tx(|tx, queue| {
            let accepted = frames.iter().filter(|_| has_carrier).take_while(|&&frame| {
                let accepted = Cell::new(false);
                // SAFETY: The core frees only the frames after those that we report as sent.
                T::transmit_redirected(dev, tx, unsafe { Offered::new(frame, &accepted) });
                accepted.get()
            });
            let sent = accepted.count() as c_int;
            if sent < count {
                T::redirects_refused(dev, tx, count.abs_diff(sent));
            }
            // The core may send no further batch after one that fell short.
            if flags & sys::XDP_XMIT_FLUSH != 0 || sent < count {
                T::flush(dev, tx, queue);
            }
            sent
        });
        sent.filter(|_| has_carrier).unwrap_or(ENETDOWN.to_errno())
    }
}

/// Runs a control callback, and turns its result into an error number.
///
/// # Safety
///
/// `raw` must belong to a live `Device<T>`, and the current task must hold RTNL.
pub(super) unsafe fn control<T: Driver>(
    raw: *mut sys::net_device,
    f: impl FnOnce(&Device<T>, &Rtnl) -> Result,
) -> c_int {
    // SAFETY: The caller promises both.
    from_result(|| unsafe { f(Device::from_raw(raw), Rtnl::assume()) }.map(|()| 0))
}
