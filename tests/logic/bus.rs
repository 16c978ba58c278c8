// SPDX-License-Identifier: GPL-2.0

//! The slot's description, and the rules for DMA addresses.

use proptest::prelude::*;

use crate::{
    logic::chip::bus::{is_writable_span, Bus},
    support::property::for_all,
};

#[test]
fn each_mode_is_named_and_only_pcix_gets_64_bit_addresses() {
    for (pcix, wide, pci_66, pcix_speed, name, dma_bits) in [
        (false, false, false, 0, "PCI 32-bit 33 MHz", 32),
        (false, true, false, 2, "PCI 64-bit 33 MHz", 32),
        (false, true, true, 2, "PCI 64-bit 66 MHz", 32),
        (true, false, false, 0, "PCI-X 32-bit 66 MHz", 64),
        (true, true, true, 1, "PCI-X 64-bit 100 MHz", 64),
        (true, true, false, 2, "PCI-X 64-bit 133 MHz", 64),
    ] {
        let bus = Bus::new(pcix, wide, pci_66, pcix_speed);
        assert_eq!((bus.to_string().as_str(), bus.dma_bits()), (name, dma_bits));
    }
}

#[test]
fn a_writable_span_has_both_ends_in_one_64_kib_block() {
    for_all((any::<u64>(), 1..70_000u64), |(address, len)| {
        let last = u128::from(address) + u128::from(len) - 1;
        assert_eq!(
            is_writable_span(address, len),
            last >> 16 == u128::from(address) >> 16
        );
    });
    assert!(is_writable_span(0xffff_0000, 0x1_0000));
    assert!(!is_writable_span(0xffff_0001, 0x1_0000));
    assert!(!is_writable_span(u64::MAX, u64::MAX));
}
