// SPDX-License-Identifier: GPL-2.0

//! Interrupts: the handler, the mask, and the time between them.
//!
//! One interrupt costs three register accesses: read the causes, mask, and unmask after the poll.

use kernel::time::{Delta, Instant, Monotonic};

use crate::{
    driver::{Adapter, Nic},
    hw::{interrupts::Causes, Hardware},
    logic::{
        chip::Feature,
        itr::{adaptive::AdaptiveItr, Setting},
    },
    net::{irq::Interrupt, timer::Timer, Device},
};

/// The owner of the interrupt mask and the throttle.
pub(in crate::driver) struct IrqMask {
    open: bool,
    /// An interrupt has come, and its poll has not ended.
    masked: bool,
    /// Causes that were read while masked, and are raised again on unmasking.
    deferred: Causes,
    /// Something waits for the transmitter. Otherwise its reports are not worth an interrupt.
    awaits_transmit: bool,
    setting: Setting,
    adaptive_usecs: u16,
    /// When the last interrupt came, on a chip that cannot keep them apart by itself.
    last_interrupt: Option<Instant<Monotonic>>,
}

impl IrqMask {
    pub(in crate::driver) fn new() -> Self {
        Self {
            open: false,
            masked: false,
            deferred: Causes::NONE,
            awaits_transmit: false,
            setting: Setting::DEFAULT,
            adaptive_usecs: AdaptiveItr::LATENCY_USECS,
            last_interrupt: None,
        }
    }

    fn usecs(&self) -> u16 {
        if self.setting.adaptive {
            self.adaptive_usecs
        } else {
            self.setting.fixed_usecs
        }
    }

    fn unmask(&mut self, hw: &Hardware<'_>) {
        let mut causes = Causes::RECEIVED | Causes::OVERRUN | Causes::LINK_CHANGED | Causes::TEST;
        if self.awaits_transmit {
            causes = causes | Causes::TRANSMITTED;
        }
        self.masked = false;
        hw.unmask_interrupts(causes);
        if self.deferred != Causes::NONE {
            hw.raise_interrupt(core::mem::replace(&mut self.deferred, Causes::NONE));
        }
    }

    fn retune(&mut self, hw: &Hardware<'_>, change: impl FnOnce(&mut Self)) {
        let before = self.usecs();
        change(self);
        if self.open && self.usecs() != before {
            hw.throttle_interrupts(self.usecs());
        }
    }
}

impl Interrupt for Adapter<'_> {
    fn interrupt(dev: &Device<Self>) -> bool {
        let mut gate = dev.gate.lock();
        if !gate.open {
            return false;
        }
        let mut causes = dev.hw.take_causes();
        let was_masked = gate.masked;
        if was_masked {
            // The line may be shared, and another device's interrupt must not start a poll.
            gate.deferred = gate.deferred | causes & Causes::FOR_POLL;
            causes = causes & Causes::LINK_CHANGED;
        }
        if causes == Causes::NONE {
            return false;
        }
        if !was_masked {
            // The link's cause stays on, since busy polling can keep the others masked for ever.
            dev.hw
                .mask_interrupts(Causes::ALL.without(Causes::LINK_CHANGED));
            gate.masked = true;
            if !dev.hw.chip.has(Feature::Itr) {
                gate.last_interrupt = Some(Instant::now());
            }
        }
        dev.counters.interrupts.count(causes);
        drop(gate);

        if causes.has(Causes::LINK_CHANGED) {
            dev.recheck_link();
        }
        // Whatever the cause: some emulators leave out the one for received frames.
        dev.schedule_poll();
        true
    }
}

impl Nic<'_> {
    /// Lets a freshly reset card interrupt.
    pub(in crate::driver) fn open_gate(&self) {
        let mut gate = self.gate.lock();
        gate.open = true;
        gate.adaptive_usecs = AdaptiveItr::LATENCY_USECS;
        self.hw.throttle_interrupts(gate.usecs());
        gate.unmask(&self.hw);
    }

    /// After this nothing unmasks, not even a poll that is just ending.
    pub(in crate::driver) fn close_gate(&self) {
        let mut gate = self.gate.lock();
        if gate.open {
            self.hw.mask_interrupts(Causes::ALL);
            // The read makes sure that the line is low before the handler disowns it.
            self.hw.take_causes();
        }
        *gate = IrqMask {
            setting: gate.setting,
            ..IrqMask::new()
        };
    }

    /// Unmasks after a poll, or on a chip without a throttle as soon as the interval is over.
    pub(in crate::driver) fn unmask_when_due(&self) {
        let mut gate = self.gate.lock();
        if !gate.masked {
            return;
        }
        if let Some(last) = gate.last_interrupt.take() {
            let interval = Delta::from_micros(gate.usecs().into());
            let left = interval
                .as_nanos()
                .saturating_sub(last.elapsed().as_nanos());
            if left > 0 {
                gate.last_interrupt = Some(last);
                drop(gate);
                return self.start_timer(Timer::Holdoff, Delta::from_nanos(left));
            }
        }
        gate.unmask(&self.hw);
    }

    /// Switching this off costs no register write: it takes effect with the next interrupt.
    #[cold]
    pub(in crate::driver) fn await_transmit(&self, wanted: bool) {
        let mut gate = self.gate.lock();
        gate.awaits_transmit = wanted;
        if wanted && gate.open && !gate.masked {
            gate.unmask(&self.hw);
        }
    }

    pub(in crate::driver) fn adapt_interval(&self, usecs: u16) {
        self.gate
            .lock()
            .retune(&self.hw, |gate| gate.adaptive_usecs = usecs);
    }

    pub(in crate::driver) fn moderation(&self) -> Setting {
        self.gate.lock().setting
    }

    pub(in crate::driver) fn set_moderation(&self, setting: Setting) {
        self.gate
            .lock()
            .retune(&self.hw, |gate| gate.setting = setting);
    }
}
