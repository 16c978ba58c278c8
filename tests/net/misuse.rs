// SPDX-License-Identifier: GPL-2.0

//! Misuses of `rust/net` that compile, and so must fail safely. Loading this logs what each did.

#![deny(unsafe_code)]

include!("layers.rs");

use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::Arc,
    time::{delay::fsleep, Delta},
};
use net::{
    stats::Statistics, Description, LockedQueue, NapiContext, NetdevOps, Poll, Rtnl, Setup, SkBuff,
    Transmit, TxQueue,
};
use shim::{atomic::Counter, context::interrupts_are_on, hold::Hold};

struct Sink;

#[vtable]
impl Transmit for Sink {
    fn start_xmit(&mut self, _: &LockedQueue, _: SkBuff, _: bool) {}
}

struct CountPolls(Arc<Counter>);

impl Poll for CountPolls {
    fn poll(&mut self, _: &NapiContext, _: u32) -> u32 {
        self.0.increment();
        0
    }
}

struct Device(TxQueue<Sink>);

#[vtable]
impl Statistics for Device {}

#[vtable]
impl NetdevOps for Device {
    type Tx = Sink;

    fn tx_queue(&self, _: u16) -> Option<&TxQueue<Sink>> {
        Some(&self.0)
    }
}

struct Misuse;

impl kernel::Module for Misuse {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let mut setup = Setup::new(Hold::FOR_EVER, None, 1)?;
        let (tx, napi) = setup.next_queues()?;
        let early = Rtnl::with(|rtnl| tx.start(rtnl, Sink));
        pr_info!("a start before registering: {early:?}\n");

        let device = setup.register(&Description::default(), Ok(Device(tx)))?;
        let (tx, polls) = (&device.0, Arc::new(Counter::default(), GFP_KERNEL)?);
        let poller = KBox::new(CountPolls(polls.clone()), GFP_KERNEL)?;
        Rtnl::with(|rtnl| tx.start(rtnl, Sink).and(napi.start(rtnl, poller)))?;

        let lock = KBox::pin_init(new_spinlock_irq!(()), GFP_KERNEL)?;
        let guard = lock.lock();
        napi.handle().schedule();
        let (inside, locked) = (polls.get(), tx.with_lock(|_, _| ()).is_some());
        let on = interrupts_are_on();
        drop(guard);
        (0..500)
            .take_while(|_| polls.get() == 0)
            .for_each(|_| fsleep(Delta::from_millis(10)));
        pr_info!(
            "polls under a lock: {inside}, and after it: {}\n",
            polls.get()
        );
        pr_info!("the queue locked under it: {locked}; interrupts came on: {on}\n");

        let nested = tx.with_lock(|_, _| tx.with_lock(|_, _| ()).is_some());
        pr_info!("the queue locked twice: {nested:?}\n");

        tx.with_lock(|_, queue| queue.sent(100));
        tx.completed(1, 5000, || true);
        pr_info!("more completed than sent\n");

        // The device goes first, with both queues started, and a handle outlives all of it.
        let handle = napi.handle().clone();
        drop(device);
        handle.schedule();
        fsleep(Delta::from_millis(100));
        drop(napi);
        handle.schedule();
        drop(handle);
        pr_info!("polls after the drop: {}\n", polls.get());
        Ok(Self)
    }
}

module! {
    type: Misuse,
    name: "misuse_rs",
    description: "Misuses of rust/net that must fail safely",
    license: "GPL v2",
}
