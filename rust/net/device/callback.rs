// SPDX-License-Identifier: GPL-2.0

//! Tables of callbacks for the core, written with Rust's types.

use core::{ops::Deref, sync::atomic::Ordering::Relaxed};
use kernel::prelude::*;

use crate::{net::netdev::NetDevice, sys};

/// A parameter of a callback, as the core passes it.
pub(super) trait FromC {
    type Raw;

    /// # Safety
    ///
    /// `raw` must be what the type claims, for as long as the result is used.
    unsafe fn from_c(raw: Self::Raw) -> Self;
}

/// A result of a callback, as the core takes it.
pub(super) trait IntoC {
    type Raw;

    fn into_c(self) -> Self::Raw;
}

/// A device, which dereferences to its driver's data.
pub(super) struct Data<'a, T>(&'a T, pub(super) &'a NetDevice);

impl<T> Deref for Data<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.0
    }
}

macro_rules! from_c {
    ($($(<$generic:ident>)? |$raw:ident: $c:ty| -> $rust:ty $body:block)*) => {$(
        impl$(<$generic>)? FromC for $rust {
            type Raw = $c;

            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_c($raw: $c) -> Self {
                // SAFETY: The caller promises that the value is valid as this type.
                unsafe { $body }
            }
        }
    )*};
}
from_c! {
    <T> |raw: *mut sys::net_device| -> Data<'_, T> {
        let dev = NetDevice::from_raw(raw);
        Data(&*dev.driver_data.load(Relaxed).cast(), dev)
    }
    <T> |raw: *mut T| -> &mut T { &mut *raw }
    <T> |raw: *const T| -> &T { &*raw }
    <T> |raw: *mut T| -> *mut T { raw }
    <T> |raw: *const T| -> *const T { raw }
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        from_c! { |raw: $type| -> $type { raw } }

        impl IntoC for $type {
            type Raw = Self;

            fn into_c(self) -> Self {
                self
            }
        }
    )*};
}
unchanged!((), u16, u32, i32, u64, usize);

impl IntoC for Result<c_int> {
    type Raw = c_int;

    fn into_c(self) -> c_int {
        self.unwrap_or_else(Error::to_errno)
    }
}

impl IntoC for Result {
    type Raw = c_int;

    fn into_c(self) -> c_int {
        self.map(|()| 0).into_c()
    }
}

/// Defines `table::<T>()`, which gives a C structure of callbacks for the driver `T`.
///
/// A callback is left out unless the condition of its `#[when]` holds. A name after the `;` in its
/// parameters is bound to `&Rtnl`.
///
/// # Safety
///
/// The core must pass what each parameter's type claims, and hold RTNL wherever that is named.
macro_rules! callbacks {
    (
        unsafe impl<$driver:ident: $bound:path> $table:ident { $($field:ident: $value:expr),* }
        $(
            $(#[when($offered:expr)])?
            fn $name:ident($($parameter:ident: $type:ty),* $(,)? $(; $rtnl:ident)?)
                $(-> $result:ty)? $body:block
        )*
    ) => {
        #[allow(clippy::needless_update)]
        pub(super) const fn table<$driver: $bound>() -> sys::$table {
            use super::callback::{FromC, IntoC};
            $(
                #[allow(clippy::missing_safety_doc, clippy::extra_unused_type_parameters)]
                unsafe extern "C" fn $name<$driver: $bound>(
                    $($parameter: <$type as FromC>::Raw),*
                ) $(-> <$result as IntoC>::Raw)? {
                    // The closure keeps each reference from outliving the call.
                    let body = |$($parameter: $type,)* $($rtnl: &$crate::net::context::Rtnl)?| $(-> $result)? { $body };
                    $(
                        // SAFETY: The table's author promises that the core holds RTNL here.
                        let $rtnl = unsafe { $crate::net::context::Rtnl::assume() };
                    )?
                    // SAFETY: The table's author promises what the core passes.
                    body($(unsafe { FromC::from_c($parameter) },)* $($rtnl)?).into_c()
                }
            )*
            sys::$table {
                $($field: $value,)*
                $($name: if true $(&& $offered)? { Some($name::<$driver>) } else { None },)*
                // SAFETY: All zeroes is a table without callbacks.
                ..unsafe { core::mem::zeroed() }
            }
        }
    };
}
pub(super) use callbacks;

/// Declares a `#[vtable]` trait. The core is offered a callback after `optional` only if the driver
/// has it.
macro_rules! optional {
    (
        $(#[$attribute:meta])* pub(crate) trait $name:ident: $($parent:ident),* { $($item:tt)* }
        optional { $($(#[$doc:meta])* fn $method:ident $parameters:tt $(-> $result:ty)?;)* }
    ) => {
        $(#[$attribute])*
        #[vtable]
        pub(crate) trait $name: $($parent +)* {
            $($item)*
            $($(#[$doc])* fn $method $parameters $(-> $result)? {
                build_error!(kernel::error::VTABLE_DEFAULT_ERROR)
            })*
        }
    };
}
pub(super) use optional;
