// SPDX-License-Identifier: GPL-2.0

//! The smallest driver on `rust/net`: a device that gives each IPv4 packet back, with its
//! addresses swapped. So whatever a host sends to a neighbour, it gets from that neighbour.

#![deny(unsafe_code)]

include!("layers.rs");

use kernel::prelude::*;
use net::{
    stats::Statistics, Description, DeviceRef, LockedQueue, Napi, NapiContext, NapiHandle,
    NetdevOps, Poll, Registration, Rtnl, RxSkb, Setup, SkBuff, Transmit, TxQueue,
};
use shim::{fifo, hold::Hold};

struct Sender(fifo::Producer<SkBuff>, NapiHandle<'static>);

#[vtable]
impl Transmit for Sender {
    fn start_xmit(&mut self, _: &LockedQueue, skb: SkBuff, _more: bool) {
        // A full wire drops the frame.
        drop(self.0.push(skb));
        self.0.publish();
        self.1.schedule();
    }
}

struct Receiver(fifo::Consumer<SkBuff>, [u8; 1514]);

impl Poll for Receiver {
    fn poll(&mut self, napi: &NapiContext, budget: u32) -> u32 {
        let mut done = 0;
        for sent in (0..budget).map_while(|_| self.0.pop()) {
            let frame = sent.packet().copy_to(&mut self.1);
            if let Some([0x08, 0x00, .., a, b, c, d, e, f, g, h]) = frame.get_mut(12..34) {
                [*a, *b, *c, *d, *e, *f, *g, *h] = [*e, *f, *g, *h, *a, *b, *c, *d];
                if let Some(skb) = RxSkb::copy_of(napi, frame) {
                    skb.receive(napi);
                }
            }
            sent.consume(Some(napi));
            done += 1;
        }
        self.0.release();
        done
    }
}

struct Mirror {
    dev: DeviceRef<'static>,
    tx: TxQueue<Sender>,
    napi: Napi<'static, Receiver>,
}

#[vtable]
impl Statistics for Mirror {}

#[vtable]
impl NetdevOps for Mirror {
    type Tx = Sender;

    fn tx_queue(&self, _: u16) -> Option<&TxQueue<Sender>> {
        Some(&self.tx)
    }

    fn open(&self, rtnl: &Rtnl) -> Result {
        let (near, far) = fifo::new(256)?;
        let receiver = KBox::new(Receiver(far, [0; 1514]), GFP_KERNEL)?;
        self.napi.start(rtnl, receiver)?;
        self.tx
            .start(rtnl, Sender(near, self.napi.handle().clone()))?;
        self.tx.with_lock(|_, queue| queue.wake());
        self.dev.set_carrier(rtnl, true);
        Ok(())
    }

    fn stop(&self, rtnl: &Rtnl) {
        self.dev.set_carrier(rtnl, false);
        drop((self.tx.stop(rtnl), self.napi.stop(rtnl)));
    }
}

struct MirrorModule(#[allow(dead_code)] Registration<'static, Mirror>);

impl kernel::Module for MirrorModule {
    fn init(_: &'static ThisModule) -> Result<Self> {
        let mut setup = Setup::new(Hold::FOR_EVER, None, 1)?;
        let (dev, (tx, napi)) = (setup.device().clone(), setup.next_queues()?);
        let description = Description {
            address: [0x02, 0, 0, 0, 0, 0x01],
            ..Description::default()
        };
        let mirror = Ok(Mirror { dev, tx, napi });
        setup.register(&description, mirror).map(Self)
    }
}

module! {
    type: MirrorModule,
    name: "mirror_rs",
    description: "An example of a driver on rust/net",
    license: "GPL v2",
}
