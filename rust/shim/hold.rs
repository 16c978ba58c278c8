// SPDX-License-Identifier: GPL-2.0

//! Letting callbacks borrow from a bound device, even though safe code may leak them.

use core::marker::PhantomData;
use kernel::{
    prelude::*,
    sync::{Arc, Completion},
};

/// Keeps `'a` from ending: the device is not unbound before the last one has been dropped.
///
/// Whatever can call into the driver has one. If it is leaked, unbinding waits for ever, and so
/// nothing that it borrows ever dangles. `'a` is invariant, so that it cannot shrink to a local's.
#[derive(Clone)]
pub(crate) struct Hold<'a> {
    _count: Option<Arc<Count>>,
    _lifetime: PhantomData<fn(&'a ()) -> &'a ()>,
}

impl Hold<'static> {
    /// For a driver that borrows nothing.
    #[allow(dead_code)]
    pub(crate) const FOR_EVER: Self = Self {
        _count: None,
        _lifetime: PhantomData,
    };
}

struct Count(Arc<Completion>);

impl Drop for Count {
    fn drop(&mut self) {
        self.0.complete_all();
    }
}

/// Dropping it waits for every clone of its [`Hold`].
pub(super) struct Scope(Arc<Completion>);

impl Scope {
    /// # Safety
    ///
    /// The scope must be dropped, not leaked, before `'a` ends.
    pub(super) unsafe fn new<'a>() -> Result<(Self, Hold<'a>)> {
        let released = Arc::pin_init(Completion::new(), GFP_KERNEL)?;
        let hold = Hold {
            _count: Some(Arc::new(Count(released.clone()), GFP_KERNEL)?),
            _lifetime: PhantomData,
        };
        Ok((Self(released), hold))
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.wait_for_completion();
    }
}
