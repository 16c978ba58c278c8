// SPDX-License-Identifier: GPL-2.0

//! The rings' arithmetic, under a simulated stack, XDP and card.

use proptest::{collection::vec, prelude::*, sample::select};
use std::collections::VecDeque;

use crate::{
    logic::{
        ring::{self, LIMITS, MAX_LEN},
        tx::shares::{self, Totals, TxCapacity, TxShares, Usage, COPY_UNIT},
    },
    support::property::for_all,
};

/// The most descriptors of a frame, with 17 or 45 fragments, and on an 82544 in PCI-X mode.
const LARGEST: [u16; 4] = [86, 114, 171, 227];

#[derive(Clone, Copy, Debug)]
struct Frame {
    xdp: bool,
    descriptors: u16,
    /// The bytes that must be copied.
    copy_len: u16,
}

impl Frame {
    const SMALL: Self = Self {
        xdp: false,
        descriptors: 1,
        copy_len: 0,
    };

    fn add_to(self, totals: &mut Totals) {
        let xdp_descriptors = if self.xdp { self.descriptors } else { 0 };
        totals.descriptors = totals.descriptors.wrapping_add(self.descriptors);
        totals.xdp_descriptors = totals.xdp_descriptors.wrapping_add(xdp_descriptors);
        totals.copy_units = shares::after_copy(totals.copy_units, self.copy_len);
    }
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    len: u16,
    largest: u16,
    limit: u16,
    grown: bool,
}

impl Shape {
    const USUAL: Self = Self {
        len: MAX_LEN,
        largest: LARGEST[0],
        limit: ring::DEFAULT_TX_LIMIT,
        grown: true,
    };
}

/// A transmit ring that keeps its own count of what is in flight, in numbers that never wrap.
struct Queue {
    shape: Shape,
    capacity: TxCapacity,
    taken: Totals,
    finished: Totals,
    stopped: bool,
    /// Each frame, and the copy units that it is in.
    in_flight: VecDeque<(Frame, Vec<u16>)>,
    descriptors: u16,
    unit_in_use: Vec<bool>,
}

impl Queue {
    fn new(start: u64, shape: Shape) -> Self {
        let mut start = Totals::from_bits(start);
        start.copy_units = shares::after_copy(start.copy_units, 0);
        let capacity = match shape.grown {
            true => TxCapacity::for_limit(shape.limit, shape.len, shape.largest),
            false => TxCapacity::IDLE,
        };
        Self {
            shape,
            capacity,
            taken: start,
            finished: start,
            stopped: false,
            in_flight: VecDeque::new(),
            descriptors: 0,
            unit_in_use: vec![false; capacity.copy_units.into()],
        }
    }

    fn shares(&self) -> TxShares {
        TxShares::new(
            self.shape.limit,
            self.shape.len,
            self.shape.largest,
            self.capacity,
        )
    }

    fn usage(&self) -> Usage {
        self.taken.since(self.finished)
    }

    /// Returns whether the frame was let in.
    fn offer(&mut self, mut frame: Frame) -> bool {
        frame.descriptors = frame.descriptors.min(self.shape.largest);
        let (shares, usage) = (self.shares(), self.usage());
        if frame.xdp && !shares.admits_xdp(usage, frame.descriptors) || !frame.xdp && self.stopped {
            return false;
        }
        assert!(
            frame.xdp || shares.admits_stack(usage),
            "let in without room"
        );

        let first = self.taken.copy_units % self.capacity.copy_units;
        assert!(
            first % 64 * COPY_UNIT + 256 <= 4096,
            "a copy could cross a page"
        );
        let units: Vec<_> = (first..first + frame.copy_len.div_ceil(COPY_UNIT)).collect();
        for &unit in &units {
            let was_in_use = std::mem::replace(&mut self.unit_in_use[usize::from(unit)], true);
            assert!(!was_in_use, "a copy overwrites another");
        }
        frame.add_to(&mut self.taken);
        self.in_flight.push_back((frame, units));
        self.descriptors += frame.descriptors;
        assert!(self.descriptors < self.shape.len.min(self.capacity.slots));
        self.stopped |= !frame.xdp && shares.stops_stack(self.usage());
        true
    }

    fn flood(&mut self, frame: Frame, most: usize) -> usize {
        (0..most).take_while(|_| self.offer(frame)).count()
    }

    fn complete(&mut self, frames: usize) {
        for (frame, units) in self.in_flight.drain(..frames.min(self.in_flight.len())) {
            frame.add_to(&mut self.finished);
            self.descriptors -= frame.descriptors;
            for unit in units {
                self.unit_in_use[usize::from(unit)] = false;
            }
        }
        if self.shares().wakes_stack(self.usage()) {
            assert!(
                !self.shares().stops_stack(self.usage()),
                "woken only to stop"
            );
            self.stopped = false;
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Flood(Frame, usize),
    Complete(usize),
    SetLimit(u16),
}

fn frames(xdp: bool) -> impl Strategy<Value = Frame> {
    let descriptors = prop_oneof![Just(1), 1..4u16, 1..=227u16, Just(227)];
    let copy_len = prop_oneof![Just(0), Just(60), 0..=256u16, Just(256)];
    (descriptors, copy_len).prop_map(move |(descriptors, copy_len)| Frame {
        xdp,
        descriptors,
        copy_len,
    })
}

fn limits() -> impl Strategy<Value = u16> {
    prop_oneof![Just(*LIMITS.start()), LIMITS, Just(*LIMITS.end())]
}

fn shapes() -> impl Strategy<Value = Shape> {
    let lens = select(&[256, 512, 1024, 2048, 4096][..]);
    (lens, select(&LARGEST[..]), limits(), any::<bool>()).prop_map(
        |(len, largest, limit, grown)| Shape {
            len,
            largest,
            limit,
            grown,
        },
    )
}

/// Totals that are anywhere, or all about to wrap.
fn starts() -> impl Strategy<Value = u64> {
    prop_oneof![any::<u64>(), Just(0xfff0_fff0_fff0_fff0)]
}

#[test]
fn nothing_overruns_and_a_stopped_queue_wakes() {
    let count = || prop_oneof![1..10usize, 1..5000usize];
    let step = prop_oneof![
        3 => (prop_oneof![frames(false), frames(true)], count()).prop_map(|(frame, n)| Step::Flood(frame, n)),
        2 => count().prop_map(Step::Complete),
        1 => limits().prop_map(Step::SetLimit),
    ];
    for_all(
        (starts(), shapes(), vec(step, 1..40)),
        |(start, shape, steps)| {
            let mut queue = Queue::new(start, shape);
            for step in steps {
                match step {
                    Step::Flood(frame, most) => drop(queue.flood(frame, most)),
                    Step::Complete(frames) => queue.complete(frames),
                    Step::SetLimit(limit) => {
                        queue.shape.limit = limit;
                        queue.stopped = queue.shares().stops_stack(queue.usage());
                    }
                }
                assert_eq!(queue.usage().0.descriptors, queue.descriptors);
                assert!(
                    !queue.stopped || !queue.in_flight.is_empty(),
                    "stopped for good"
                );
            }
        },
    );
}

#[test]
fn neither_the_stack_nor_xdp_takes_the_others_descriptors() {
    let inputs = (starts(), shapes(), frames(false), 1..4u16, any::<bool>());
    for_all(inputs, |(start, shape, stack, descriptors, xdp_first)| {
        let stack = Frame {
            copy_len: 0,
            ..stack
        };
        let xdp = Frame {
            xdp: true,
            descriptors,
            ..stack
        };
        let (greedy, other) = if xdp_first {
            (xdp, stack)
        } else {
            (stack, xdp)
        };
        let alone = Queue::new(start, shape).flood(other, usize::MAX);
        let mut queue = Queue::new(start, shape);
        queue.flood(greedy, usize::MAX);
        assert_eq!(queue.flood(other, usize::MAX), alone);
        assert_ne!(alone, 0);
    });
}

#[test]
fn the_stack_gets_the_share_that_is_reported_even_for_frames_that_must_be_padded() {
    for (limit, share) in [
        (48, 48),
        (256, 256),
        (1024, 1024),
        (1698, 1698),
        (3000, 3000),
        (4096, 3746),
    ] {
        for copy_len in [0, 60] {
            let mut queue = Queue::new(
                0,
                Shape {
                    limit,
                    ..Shape::USUAL
                },
            );
            assert_eq!(queue.shares().stack, share);
            assert_eq!(
                queue.flood(
                    Frame {
                        copy_len,
                        ..Frame::SMALL
                    },
                    usize::MAX
                ),
                share.into()
            );
        }
    }
}

#[test]
fn xdp_has_its_whole_share_before_the_transmitter_grows() {
    let mut queue = Queue::new(
        0,
        Shape {
            grown: false,
            ..Shape::USUAL
        },
    );
    assert_eq!(
        queue.flood(
            Frame {
                xdp: true,
                ..Frame::SMALL
            },
            usize::MAX
        ),
        256
    );
}

#[test]
fn totals_survive_packing() {
    for_all(
        any::<[u16; 4]>(),
        |[descriptors, xdp_descriptors, copy_units, mappings]| {
            let totals = Totals {
                descriptors,
                xdp_descriptors,
                copy_units,
                mappings,
            };
            assert_eq!(Totals::from_bits(totals.to_bits()), totals);
        },
    );
}

#[test]
fn receive_buffers_are_posted_in_batches_up_to_the_limit() {
    const LONGEST_CHAIN: u16 = 9;
    for limit in [48, 49, 256, 4087, 4088, 4095, 4096] {
        for posted in 0..MAX_LEN {
            let added = ring::rx_shortfall(posted, ring::rx_target(limit, MAX_LEN));
            let after = posted + added;
            assert!(
                added == 0 || (added >= 16 && added % 2 == 0 && after <= limit),
                "{posted} of {limit}"
            );
            assert!(after < MAX_LEN, "a full ring looks empty to the card");
            assert!(
                after + 24 > limit && after >= LONGEST_CHAIN,
                "{posted} of {limit}"
            );
        }
    }
}
