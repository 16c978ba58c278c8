// SPDX-License-Identifier: GPL-2.0

//! Starting, stopping and resizing the packet paths. That resets the MAC, but leaves the link alone.

mod irq;
mod poll;
mod rx;
mod tx;

use kernel::{io::poll::read_poll_timeout, new_mutex, prelude::*, sync::Mutex, time::Delta};

use self::{rx::Rx, tx::Storage};
use super::Nic;
use crate::{
    hw::mac::Activity,
    logic::{
        queue_config::QueueConfig,
        ring,
        tx::shares::{TxCapacity, TxShares},
    },
    net::{irq::Line, timer::Timer, Rtnl},
};

pub(super) use self::{irq::IrqMask, poll::Poller, tx::Transmitter};

#[pin_data]
pub(super) struct Datapath<'a> {
    pub(super) progress: tx::Progress,
    poll_requests: poll::Requests,
    /// From the first start until [`Self::release`], so that no restart needs memory.
    #[pin]
    queues: Mutex<Option<Queues<'a>>>,
}

struct Queues<'a> {
    config: QueueConfig,
    rx_len: u16,
    tx_len: u16,
    /// The state of the packet paths while they are stopped.
    parked: Option<(Transmitter<'a>, Poller<'a>)>,
    /// What the transmitter had before it grew, the smallest first. The card may still read it.
    outgrown: KVec<Storage<'a>>,
    owes_growth: bool,
}

impl<'a> Datapath<'a> {
    pub(super) fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            progress: Default::default(),
            poll_requests: Default::default(),
            queues <- new_mutex!(None),
        })
    }

    /// Resets the MAC and starts traffic. If this fails, the card is stopped.
    pub(super) fn start(&self, dev: &Nic<'a>, rtnl: &Rtnl, config: QueueConfig) -> Result {
        if dev.is_started(rtnl) {
            return Ok(());
        }
        let mut queues = self.queues.lock();
        let queues = match &mut *queues {
            Some(queues) => queues,
            none => none.insert(Queues::new(dev, rtnl, config)?),
        };
        let (tx, poller) = queues.parked.as_mut().ok_or(ENODEV)?;
        poller.rx.prepare(config)?;
        tx.set_limit(&mut poller.completions, config.tx_limit);
        queues.config = config;
        dev.reset(rtnl)?;

        let (tx, poller) = queues.parked.take().ok_or(ENODEV)?;
        dev.hw.attach_rings(tx.ring(), poller.rx.ring());
        dev.start(rtnl, tx, poller)?;
        // From here the card can reach the rings, so only `stop` may empty them.
        dev.hw.function.set_bus_master(rtnl, true);
        // The first poll fills the receive ring.
        dev.poll_now();
        dev.configure(|mac| mac.activity = Activity::Running(config.rx_buffers));
        dev.open_gate();
        // After a restart the qdisc may hold frames, and the tail must not move before now.
        dev.wake_queue(rtnl);
        // The reset has cleared any news of the link.
        dev.recheck_link();
        Ok(())
    }

    /// Stops traffic and empties the rings, whatever state the card is in.
    pub(super) fn stop(&self, dev: &Nic<'a>, rtnl: &Rtnl) {
        self.stop_after(dev, rtnl, || {});
    }

    fn stop_after(&self, dev: &Nic<'a>, rtnl: &Rtnl, wait: impl FnOnce()) {
        dev.close_gate();
        let Some((mut tx, mut poller)) = dev.stop(rtnl) else {
            return;
        };
        dev.cancel_timer(rtnl, Timer::Holdoff);
        dev.cancel_poll_soon(rtnl);
        wait();

        dev.idle(rtnl);
        // Even a card that has not taken the reset cannot reach memory after this.
        dev.hw.function.set_bus_master(rtnl, false);
        tx.clear(&mut poller.completions, &self.progress);
        poller.clear();
        if let Some(queues) = &mut *self.queues.lock() {
            queues.parked = Some((tx, poller));
        }
    }

    /// Stops traffic, and frees the rings and the interrupt.
    pub(super) fn release(&self, dev: &Nic<'a>, rtnl: &Rtnl) {
        self.stop(dev, rtnl);
        *self.queues.lock() = None;
    }

    /// Changes the configuration of started queues. That is hitless, unless they need other
    /// buffers or longer rings.
    pub(super) fn reconfigure(&self, dev: &Nic<'a>, rtnl: &Rtnl, config: QueueConfig) -> Result {
        let mut guard = self.queues.lock();
        let Some(queues) = (*guard).as_mut().filter(|_| dev.is_started(rtnl)) else {
            return Ok(());
        };
        let old = queues.config;
        let is_short = |len| len < ring::MAX_LEN;
        let needs_rings = config.rx_limit > old.rx_limit && is_short(queues.rx_len)
            || config.tx_limit > old.tx_limit && is_short(queues.tx_len);
        if config.rx_buffers == old.rx_buffers && !needs_rings {
            return queues.resize(dev, rtnl, config);
        }
        drop(guard);

        dev.configure(|mac| mac.activity = Activity::Draining);
        dev.poll_now();
        self.stop_after(dev, rtnl, || {
            let is_empty = |&(head, tail): &(u32, u32)| head == tail;
            let (pause, timeout) = (Delta::from_millis(1), Delta::from_millis(100));
            let _ = read_poll_timeout(|| Ok(dev.hw.tx_head_and_tail()), is_empty, pause, timeout);
        });
        if needs_rings {
            self.release(dev, rtnl);
        }
        self.start(dev, rtnl, config)
    }

    /// The limits of `config` as far as the rings allow, for receiving and for sending.
    pub(super) fn limits(&self, dev: &Nic<'a>, config: QueueConfig) -> (u16, u16) {
        let lens = self.queues.lock().as_ref().map(|q| (q.rx_len, q.tx_len));
        let (rx_len, tx_len) = lens.unwrap_or((ring::MAX_LEN, ring::MAX_LEN));
        let largest = tx::largest_frame(&dev.hw);
        let capacity = TxCapacity::for_limit(config.tx_limit, tx_len, largest);
        let shares = TxShares::new(config.tx_limit, tx_len, largest, capacity);
        (config.rx_limit.min(rx_len), shares.stack)
    }

    /// Gives a transmitter that has asked for it the storage for its whole limit.
    pub(super) fn grow(&self, dev: &Nic<'a>, rtnl: &Rtnl) {
        if let Some(queues) = &mut *self.queues.lock() {
            queues.owes_growth = queues.grow(dev, rtnl).is_err();
        }
    }

    /// Has a `quiet` transmitter give back what it has grown by, and a busy one get what it could
    /// not for lack of memory.
    pub(super) fn fit_transmitter(&self, dev: &Nic<'a>, rtnl: &Rtnl, quiet: bool) {
        match &mut *self.queues.lock() {
            Some(queues) if queues.owes_growth => {
                queues.owes_growth = queues.grow(dev, rtnl).is_err();
            }
            Some(queues) if quiet => queues.shrink(dev, rtnl),
            _ => {}
        }
    }

    /// Has the next poll give spare receive pages back to the system.
    pub(super) fn release_spares(&self) {
        self.poll_requests.release_spares.set(true);
    }
}

impl<'a> Queues<'a> {
    fn new(dev: &Nic<'a>, rtnl: &Rtnl, config: QueueConfig) -> Result<Self> {
        // Receiving has first call on large pieces of memory, since a short ring loses frames there.
        let rx = Rx::new(dev, rtnl, config)?;
        let (tx, completions) = tx::new(dev)?;
        let line = Line::request(dev, rtnl, &dev.hw.function)?;
        Ok(Self {
            config,
            rx_len: rx.ring().len(),
            tx_len: tx.ring().len(),
            parked: Some((tx, Poller::new(line, rx, completions))),
            outgrown: KVec::new(),
            owes_growth: false,
        })
    }

    fn grow(&mut self, dev: &Nic<'a>, rtnl: &Rtnl) -> Result {
        let (limit, largest) = (self.config.tx_limit, tx::largest_frame(&dev.hw));
        let capacity = TxCapacity::for_limit(limit, self.tx_len, largest);
        self.outgrown.reserve(1, GFP_KERNEL)?;
        let mut storage = Storage::new(dev.dma, capacity)?;
        if exchange(dev, rtnl, &mut storage) {
            self.outgrown.push_within_capacity(storage)?;
        }
        Ok(())
    }

    fn shrink(&mut self, dev: &Nic<'a>, rtnl: &Rtnl) {
        let smallest = self.outgrown.first_mut();
        if smallest.is_some_and(|storage| exchange(dev, rtnl, storage)) {
            self.outgrown.clear();
        }
    }

    /// A larger receive ring fills at once. A smaller one shrinks as frames use its buffers.
    fn resize(&mut self, dev: &Nic<'a>, rtnl: &Rtnl, config: QueueConfig) -> Result {
        if config != self.config {
            let mut slots = rx::Slots::new(ring::rx_target(config.rx_limit, self.rx_len))?;
            dev.pause(rtnl, |tx, queue, poller| {
                poller.rx.set_limit(config.rx_limit, &mut slots);
                tx.set_limit(&mut poller.completions, config.tx_limit);
                tx.stop_or_wake(dev, queue);
            });
            self.config = config;
        }
        Ok(())
    }
}

/// Trades the transmitter's storage with `other`, and says whether that could be done.
fn exchange<'a>(dev: &Nic<'a>, rtnl: &Rtnl, other: &mut Storage<'a>) -> bool {
    dev.pause(rtnl, |tx, queue, poller| {
        tx.exchange(dev, queue, &mut poller.completions, other)
    }) == Some(true)
}
