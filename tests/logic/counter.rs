// SPDX-License-Identifier: GPL-2.0

//! Counting from a register that clears when read, and from one that does not.

use proptest::{collection::vec, prelude::*};

use crate::{logic::chip::counter::MaybeSticky, support::property::for_all};

/// For each call, the events before it and those that come just before its first few reads.
fn calls() -> impl Strategy<Value = Vec<(u32, Vec<u32>)>> {
    vec(
        (prop_oneof![0..3u32, 0..1_000_000u32], vec(0..3u32, 0..7)),
        1..20,
    )
}

fn assert_every_event_counts_once(clears: bool, calls: Vec<(u32, Vec<u32>)>) {
    let mut counter = MaybeSticky::default();
    let (mut register, mut events, mut counted) = (0, 0, 0);
    for (before, during) in calls {
        let mut arrivals = [before].into_iter().chain(during);
        counted += counter.take(|| {
            let arrived = arrivals.next().unwrap_or(0);
            events += u64::from(arrived);
            let value = register + arrived;
            register = if clears { 0 } else { value };
            value
        });
        assert_eq!(counted, events);
    }
}

#[test]
fn a_register_that_clears_is_summed() {
    for_all(calls(), |calls| assert_every_event_counts_once(true, calls));
}

#[test]
fn a_register_that_keeps_its_value_is_not_counted_twice() {
    for_all(calls(), |calls| {
        assert_every_event_counts_once(false, calls)
    });
}

#[test]
fn a_flood_does_not_make_a_clearing_register_look_sticky() {
    let mut counter = MaybeSticky::default();
    for _ in 0..3 {
        let mut values = [1000].into_iter();
        assert_eq!(counter.take(|| values.next().unwrap_or(2)), 1002);
    }
}

#[test]
fn a_sticky_register_may_start_over() {
    let mut counter = MaybeSticky::default();
    let events = [100, 100, 30, 0, 50].map(|value| counter.take(|| value));
    assert_eq!(events, [100, 0, 30, 0, 50]);
}
