// SPDX-License-Identifier: GPL-2.0

//! The meaning of the EEPROM's words.

use proptest::prelude::*;

use crate::{
    logic::{
        link::FlowControl,
        nvm::{Contents, CHECKSUM},
    },
    oracle,
    support::property::for_all,
};

fn with_word(index: usize, word: u16) -> Contents {
    let mut contents = Contents([0; 64]);
    contents.0[index] = word;
    contents
}

#[test]
fn balancing_makes_the_checksum_right_and_any_change_makes_it_wrong() {
    for_all(
        (any::<[u16; 64]>(), 0..64usize, 1..=u16::MAX),
        |(words, index, flipped)| {
            let mut contents = Contents(words);
            contents.0[63] = contents.balance();
            assert_eq!(
                contents.0.map(u32::from).iter().sum::<u32>() % 0x1_0000,
                0xbaba
            );
            assert_eq!(contents.sum(), CHECKSUM);
            contents.0[index] ^= flipped;
            assert_ne!(contents.sum(), CHECKSUM);
        },
    );
}

#[test]
fn any_contents_mean_what_the_manual_says() {
    for_all(any::<[u8; 128]>(), |bytes| oracle::eeprom::check(&bytes));
}

#[test]
fn the_second_port_flips_the_last_bit_of_the_address() {
    for (last_word, first, second) in [(0x5634, 0x56, 0x57), (0xff34, 0xff, 0xfe)] {
        let mut contents = with_word(2, last_word);
        contents.0[..2].copy_from_slice(&[0x5452, 0x1200]);
        assert_eq!(contents.address(false), [0x52, 0x54, 0, 0x12, 0x34, first]);
        assert_eq!(contents.address(true), [0x52, 0x54, 0, 0x12, 0x34, second]);
    }
}

#[test]
fn two_bits_choose_the_default_flow_control() {
    for (word, rx, tx) in [
        (0xcfff, false, false),
        (0x1000, true, true),
        (0x2000, false, true),
        (0x3000, true, true),
    ] {
        assert_eq!(
            with_word(0x0f, word).flow_control(),
            FlowControl { rx, tx },
            "{word:#x}"
        );
    }
}

#[test]
fn each_port_has_one_bit_that_enables_waking() {
    for (has_management, second_port, place) in [
        (false, false, (0x0f, 2)),
        (true, false, (0x24, 10)),
        (true, true, (0x14, 10)),
    ] {
        for (index, bit) in (0..64).flat_map(|index| (0..16).map(move |bit| (index, bit))) {
            let enabled = with_word(index, 1 << bit).enables_wake(has_management, second_port);
            assert_eq!(enabled, (index, bit) == place);
        }
    }
}

#[test]
fn a_blank_word_does_not_ask_for_class_a() {
    for (word, wanted) in [(0x8000, true), (0x7fff, false), (0xffff, false)] {
        assert_eq!(with_word(7, word).wants_class_a(), wanted, "{word:#x}");
    }
}
