// SPDX-License-Identifier: GPL-2.0

//! A PCI function's shared interrupt line, with a handler that may borrow.
//!
//! C header: [`include/linux/interrupt.h`](srctree/include/linux/interrupt.h)

use kernel::{
    irq::{self, Handler, IrqRequest},
    pci::{IrqType, IrqTypes, IrqVectorRegistration},
    prelude::*,
};

use super::{hold::Hold, inject, pci::Function};

/// What `/proc/interrupts` shows. It may change while the line is in use.
///
/// # Safety
///
/// [`Self::as_ptr`] must give a terminated string that stays until `self` is dropped.
pub(crate) unsafe trait Name {
    fn as_ptr(&self) -> *const c_char;
}

/// The handler's place on the line. Dropping this waits for the handler.
pub(crate) struct Line<'a, H: Handler, N> {
    // The registration is declared first, so that it goes before all that it uses.
    _registration: Pin<KBox<irq::Registration<'a, H>>>,
    _vectors: IrqVectorRegistration<'a>,
    _name: N,
    _hold: Hold<'a>,
    pub(crate) number: u32,
}

impl<'a, H: Handler + 'a, N: Name + 'a> Line<'a, H, N> {
    /// Requests the function's INTx line.
    pub(crate) fn request(function: &Function<'a>, name: N, handler: H) -> Result<Self> {
        inject::allocation()?;
        let intx = IrqTypes::default().with(IrqType::Intx);
        let vectors = function.device().alloc_irq_vectors(1, 1, intx)?;
        let request = IrqRequest::from(vectors.index(0)?);
        let number = request.irq();

        // SAFETY: The request holds a number and no pointer, and `Self` keeps the vector for as
        // long as the registration.
        let request = unsafe { core::mem::transmute::<IrqRequest<'_>, IrqRequest<'a>>(request) };
        // SAFETY: The string is terminated, `Self` keeps it, and it is passed on only as a pointer.
        let text = unsafe { CStr::from_char_ptr(name.as_ptr()) };
        // SAFETY: If the registration is leaked, so is the hold, and then `'a` never ends.
        let registration =
            unsafe { irq::Registration::new(request, irq::Flags::SHARED, text, Ok(handler)) };
        Ok(Self {
            _registration: KBox::pin_init(registration, GFP_KERNEL)?,
            _vectors: vectors,
            _name: name,
            _hold: function.hold(),
            number,
        })
    }
}
