// SPDX-License-Identifier: GPL-2.0

//! NAPI's poll, and the timers.

use kernel::time::{Delta, Instant, Monotonic};

use super::{rx::Rx, tx::Completions};
use crate::{
    driver::{control::event, Adapter, Nic},
    logic::itr::adaptive::{AdaptiveItr, Sample},
    net::{
        cell::Shared,
        irq::Line,
        napi::{Napi, Poll},
        timer::{Expire, Timer},
        tx_queue::PolledQueue,
        Device, Rtnl,
    },
};

/// How soon to look again at what no interrupt will announce: a receive ring that could not be
/// refilled, or sent frames that nothing waits for.
const POLL_SOON: Delta = Delta::from_millis(10);

/// What other contexts ask of the poll.
#[derive(Default)]
pub(super) struct Requests {
    timer_armed: Shared<bool>,
    /// Give spare receive pages back to the system.
    pub(super) release_spares: Shared<bool>,
}

/// What the poll owns while the card is up.
pub(crate) struct Poller<'a> {
    _line: Line<'a, Adapter<'a>>,
    pub(super) rx: Rx<'a>,
    pub(super) completions: Completions<'a>,
    adaptive_itr: AdaptiveItr,
    /// Where the adaptive_itr's clock starts.
    opened: Instant<Monotonic>,
    usecs: u16,
    /// The traffic since the last interrupt.
    sample: Sample,
}

impl<'a> Poller<'a> {
    pub(super) fn new(
        line: Line<'a, Adapter<'a>>,
        rx: Rx<'a>,
        completions: Completions<'a>,
    ) -> Self {
        Self {
            _line: line,
            rx,
            completions,
            adaptive_itr: AdaptiveItr::new(),
            opened: Instant::now(),
            usecs: AdaptiveItr::LATENCY_USECS,
            sample: Sample::default(),
        }
    }

    /// Forgets all traffic, once the card has been reset.
    pub(super) fn clear(&mut self) {
        self.rx.clear();
        self.adaptive_itr = AdaptiveItr::new();
        self.usecs = AdaptiveItr::LATENCY_USECS;
        self.sample = Sample::default();
    }
}

impl Poll for Adapter<'_> {
    fn poll(
        dev: &Device<Self>,
        state: &mut Self::Poll,
        queue: &PolledQueue<'_>,
        napi: &Napi,
        budget: u32,
    ) -> u32 {
        let sent = state.completions.reclaim(dev, queue, Some(napi));
        let received = state.rx.poll(dev, napi, budget);

        let sample = &mut state.sample;
        sample.tx_frames = sample.tx_frames.saturating_add(sent);
        sample.rx_frames = sample.rx_frames.saturating_add(received.frames);
        sample.rx_bytes = sample.rx_bytes.saturating_add(received.bytes);
        if received.frames < budget {
            let (sample, rx_buffers) = (core::mem::take(sample), state.rx.target());
            let clock = || state.opened.elapsed().as_nanos() as u64;
            let usecs = state.adaptive_itr.update(sample, rx_buffers, clock);
            if core::mem::replace(&mut state.usecs, usecs) != usecs {
                dev.adapt_interval(usecs);
            }
            if received.starved || dev.datapath.progress.is_pending() {
                dev.poll_soon();
            }
        }
        received.frames
    }

    fn reclaim(dev: &Device<Self>, state: &mut Self::Poll, queue: &PolledQueue<'_>) {
        state.completions.reclaim(dev, queue, None);
    }

    fn rearm(dev: &Device<Self>) {
        dev.unmask_when_due();
    }
}

impl Expire for Adapter<'_> {
    fn expired(dev: &Device<Self>, timer: Timer) {
        match timer {
            Timer::Holdoff => dev.unmask_when_due(),
            Timer::Poll => {
                dev.datapath.poll_requests.timer_armed.set(false);
                dev.schedule_poll();
            }
            Timer::Watchdog => dev.schedule_work(event::WATCHDOG),
        }
    }
}

impl Nic<'_> {
    #[inline]
    pub(super) fn poll_soon(&self) {
        if !self.datapath.poll_requests.timer_armed.get() {
            self.datapath.poll_requests.timer_armed.set(true);
            self.start_timer(Timer::Poll, POLL_SOON);
        }
    }

    pub(super) fn cancel_poll_soon(&self, rtnl: &Rtnl) {
        self.cancel_timer(rtnl, Timer::Poll);
        self.datapath.poll_requests.timer_armed.set(false);
    }
}
