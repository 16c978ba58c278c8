// SPDX-License-Identifier: GPL-2.0

//! Which frames the stack wants.

use core::marker::PhantomData;

use crate::{
    net::{
        context::Rtnl,
        netdev::{Address, NetDevice},
    },
    shim::context,
    sys,
};

/// The flags and the lists of addresses.
pub(crate) struct RxMode<'a> {
    pub(crate) promiscuous: bool,
    pub(crate) all_multicast: bool,
    pub(crate) unicast: AddressList<'a>,
    pub(crate) multicast: AddressList<'a>,
}

impl RxMode<'_> {
    /// # Safety
    ///
    /// The lists must be valid, and must not change during the result's lifetime.
    pub(super) unsafe fn new(
        dev: &NetDevice,
        _: &Rtnl,
        unicast: *const sys::netdev_hw_addr_list,
        multicast: *const sys::netdev_hw_addr_list,
    ) -> Self {
        // SAFETY: RTNL guards the flags, and the caller promises that the lists are valid.
        let (flags, heads) = unsafe {
            let heads = [unicast, multicast].map(|list| &raw const (*list).list);
            ((*dev.as_raw()).flags, heads)
        };
        let [unicast, multicast] = heads.map(|head| AddressList {
            head,
            current: head,
            _list: PhantomData,
        });
        Self {
            promiscuous: flags & sys::net_device_flags_IFF_PROMISC != 0,
            all_multicast: flags & sys::net_device_flags_IFF_ALLMULTI != 0,
            unicast,
            multicast,
        }
    }

    /// Shows `f` what is wanted now, for a device that has missed changes while it was not present.
    ///
    /// `f` must not sleep. `Send` keeps the guard of an interrupt lock from outliving it.
    pub(crate) fn with_current(dev: &NetDevice, rtnl: &Rtnl, f: impl FnOnce(RxMode<'_>) + Send) {
        let raw = dev.as_raw();
        if dev.is_registered() && context::expect_interrupts_on() {
            // SAFETY: The lock keeps the device's own lists from changing during the call.
            unsafe {
                sys::netif_addr_lock_bh(raw);
                f(RxMode::new(
                    dev,
                    rtnl,
                    &raw const (*raw).uc,
                    &raw const (*raw).mc,
                ));
                sys::netif_addr_unlock_bh(raw);
            }
        }
    }
}

/// An iterator over one list.
///
/// # Invariants
///
/// `head` heads a list of `netdev_hw_addr` that does not change during `'a`, and `current` is
/// `head` or one of its entries.
#[derive(Clone)]
pub(crate) struct AddressList<'a> {
    head: *const sys::list_head,
    current: *const sys::list_head,
    _list: PhantomData<&'a ()>,
}

impl Iterator for AddressList<'_> {
    type Item = Address;

    fn next(&mut self) -> Option<Address> {
        // SAFETY: By the invariants `current` is a valid link.
        let next = unsafe { (*self.current).next };
        if next.cast_const() == self.head {
            return None;
        }
        self.current = next;
        // SAFETY: Every link but the head is the `list` field of an entry.
        let entry = unsafe { &*kernel::container_of!(next, sys::netdev_hw_addr, list) };
        entry.addr.first_chunk().copied()
    }
}
