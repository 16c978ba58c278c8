// SPDX-License-Identifier: GPL-2.0

//! The EEPROM's meaning, read from its bytes as `ethtool -e` shows them (manual, section 5.6).

use std::array;

use crate::logic::{
    link::FlowControl,
    nvm::{Contents, CHECKSUM},
};

fn is_valid(words: [u16; 64]) -> bool {
    words.map(u32::from).iter().sum::<u32>() % 0x1_0000 == 0xbaba
}

pub fn check(bytes: &[u8; 128]) {
    let word = |n: usize| u16::from(bytes[2 * n]) + 256 * u16::from(bytes[2 * n + 1]);
    let bit = |word: usize, bit: usize| bytes[2 * word + bit / 8] >> (bit % 8) & 1 == 1;
    let contents = Contents(array::from_fn(word));

    assert_eq!(contents.sum() == CHECKSUM, is_valid(contents.0));
    let mut balanced = contents.clone();
    balanced.0[63] = contents.balance();
    assert!(is_valid(balanced.0) && balanced.sum() == CHECKSUM);

    let mut address = bytes[..6].to_vec();
    assert_eq!(contents.address(false), address[..]);
    address[5] ^= 1;
    assert_eq!(contents.address(true), address[..]);

    let (rx, tx) = match (bit(0x0f, 12), bit(0x0f, 13)) {
        (true, _) => (true, true),
        (false, asymmetric) => (false, asymmetric),
    };
    assert_eq!(contents.flow_control(), FlowControl { rx, tx });

    for (second_port, control) in [(false, 0x24), (true, 0x14)] {
        assert_eq!(contents.enables_wake(false, second_port), bit(0x0f, 2));
        assert_eq!(contents.enables_wake(true, second_port), bit(control, 10));
    }
    assert_eq!(
        contents.wants_class_a(),
        (0x8000..0xffff).contains(&word(7))
    );
}
