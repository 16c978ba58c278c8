// SPDX-License-Identifier: GPL-2.0

//! The user's moderation setting.

use proptest::{collection::vec, prelude::*};

use crate::{
    logic::itr::{throttle_units, Setting},
    support::property::for_all,
};

fn fixed(usecs: u16) -> Setting {
    let mut setting = adaptive(usecs);
    setting.adaptive = false;
    setting
}

fn adaptive(fixed_usecs: u16) -> Setting {
    let mut setting = Setting::DEFAULT;
    setting.fixed_usecs = fixed_usecs;
    setting
}

/// Like `ethtool -C`, sends back what it was shown for whatever the user left out.
fn ethtool(old: Setting, adaptive: Option<bool>, usecs: Option<u32>) -> Option<Setting> {
    old.request(
        adaptive.unwrap_or(old.adaptive),
        usecs.unwrap_or(old.shown_usecs()),
    )
}

#[test]
fn requests_mean_what_the_user_typed() {
    for old in [adaptive(50), fixed(50)] {
        assert_eq!(ethtool(old, None, None), Some(old));
        assert_eq!(ethtool(old, Some(false), None), Some(fixed(50)));
        assert_eq!(ethtool(old, Some(true), None), Some(adaptive(50)));
        for usecs in [0, 10, 50, 1000, 10_000] {
            assert_eq!(
                ethtool(old, Some(false), Some(usecs.into())),
                Some(fixed(usecs))
            );
            assert_eq!(ethtool(old, None, Some(usecs.into())), Some(fixed(usecs)));
        }
        for mode in [1, 3, 4] {
            let new = ethtool(old, None, Some(mode)).unwrap();
            assert_eq!((new.adaptive, new.fixed_usecs), (true, 50));
        }
        for usecs in [2, 5, 9, 10_001, 0x1_0000 + 100, u32::MAX] {
            assert_eq!(ethtool(old, Some(false), Some(usecs)), None, "{usecs}");
        }
    }
    assert_eq!(
        ethtool(fixed(50), Some(true), Some(100)),
        Some(adaptive(100))
    );
}

#[test]
fn whatever_is_accepted_reads_back_as_it_was_given() {
    let request = prop_oneof![0..20u32, 0..11_000u32, any::<u32>()];
    for_all(vec(request, 0..10), |requests| {
        let mut setting = Setting::DEFAULT;
        for usecs in requests {
            if let Some(new) = ethtool(setting, None, Some(usecs)) {
                assert_eq!(new.shown_usecs(), usecs);
                setting = new;
            }
        }
    });
}

#[test]
fn the_throttle_is_rounded_up_to_its_unit() {
    for usecs in 0..=10_000 {
        let (wanted, nanos) = (
            u32::from(usecs) * 1000,
            u32::from(throttle_units(usecs)) * 256,
        );
        assert!((wanted..wanted + 256).contains(&nanos), "{usecs}");
    }
    assert_eq!(throttle_units(u16::MAX), u16::MAX);
}
