// SPDX-License-Identifier: GPL-2.0

//! The PHY, the EEPROM, and the second port.

use card::registers::*;
use serde_json::json;

use crate::bench::*;
use crate::frames::*;

const BMSR_LINK: u16 = 1 << 2;

#[test]
fn the_link_is_the_best_that_both_ends_have() {
    // The partner, BMCR, ANAR, and then STATUS's speed, LU and FD.
    let cases = [
        ("10half,100full,1000full", 0x1200, 0x1e1, 0x83),
        ("10half,10full,100half", 0x1200, 0x1e1, 0x42),
        ("10full,100full", 0x1200, 0x061, 0x03),
        ("100full,forced", 0x1200, 0x1e1, 0x42),
        ("100half", 0xa100, 0x1e1, 0x43),
    ];
    for (partner, bmcr, anar, status) in cases {
        let mut bench = Bench::configured(&format!("100e partner={partner}"));
        bench.write_phy(4, anar);
        bench.write_phy(0, bmcr);
        bench.wait_ms(99);
        assert_eq!(bench.read(STATUS) & 2, 0);
        bench.wait_ms(901);
        assert_eq!(bench.read(STATUS) & 0xc3, status, "{partner}");
    }
}

#[test]
fn there_is_no_link_without_slu_or_a_common_mode() {
    let mut bench = Bench::configured("100e partner=100full");
    bench.set(CTRL, 0);
    assert_eq!((bench.read(STATUS) & 2, bench.read_phy(17)), (0, 0x6c00));
    bench.write_phy(4, 0x061);
    bench.write_phy(0, 0x1200);
    bench.wait_ms(5000);
    assert!(bench.state()["link"].is_null());
}

#[test]
fn a_pulled_cable_stops_the_ring_and_is_latched() {
    let mut bench = Bench::running("100e");
    bench.read_phy(1);
    bench.control(json!({ "operation": "cable", "plugged": false }));
    assert_eq!(bench.read(ICR), icr::LSC);
    assert!(bench.send(&plain(STRANGER, 60)).is_empty() && !bench.is_done(0));
    bench.control(json!({ "operation": "cable", "plugged": true }));
    bench.wait_ms(1000);
    assert_eq!(bench.transmit().len(), 1);
    assert_eq!(
        [1, 1].map(|bmsr| bench.read_phy(bmsr) & BMSR_LINK),
        [0, BMSR_LINK]
    );
}

#[test]
fn mdio_can_fail() {
    let mut bench = Bench::powered("100e");
    bench.fault(json!({ "mdio-read-error": 21 }));
    assert_eq!(
        [17, 21].map(|register| bench.mdio((2 << 26) | (register << 16)) >> 28),
        [1, 5]
    );
    bench.fault("mdio-timeout");
    assert_eq!(bench.mdio(2 << 26) >> 28, 0);
}

#[test]
fn the_eeprom_sums_up_unless_its_checksum_is_given() {
    for (card, is_sound) in [
        ("1008 eeprom=5:0x1234", true),
        ("1008 eeprom=0x3f:0", false),
    ] {
        let mut bench = Bench::powered(card);
        let words = (0..64).map(|word| bench.microwire(((0b110 << 6) | word) << 16, 25) as u16);
        assert_eq!(words.fold(0, u16::wrapping_add) == 0xbaba, is_sound);
    }
}

#[test]
fn a_written_address_counts_from_the_next_reset() {
    let mut bench = Bench::powered("100e eeprom-words=256");
    bench.request_eeprom();
    bench.microwire(0b1_0011 << 6, 11);
    bench.microwire((0b101 << 24) | 0x1206, 27);
    assert_eq!(bench.microwire(0, 1), 0, "it is busy");
    bench.wait_ms(3);
    assert_eq!(bench.microwire(0, 1), 1);
    assert_eq!(bench.read(RA), 0x0054_8202);
    bench.reset();
    assert_eq!(bench.read(RA), 0x0054_1206);
}

#[test]
fn the_second_port_has_its_own_address_and_waits_for_the_eeprom() {
    let mut bench = Bench::powered("1079");
    bench.request_eeprom();
    std::mem::swap(&mut bench.port, &mut bench.others[0]);
    bench.request_eeprom();
    assert_eq!(
        (bench.read(STATUS) & 0xc, bench.read(RA + 4)),
        (4, RAH_AV | 0x1100)
    );
    assert_eq!(bench.read(EECD) & 0x80, 0);
    bench.others[0].write_memory_bar(EECD, &[0; 4]);
    bench.request_eeprom();
    assert_eq!(bench.read(EECD) & 0x80, 0x80);
}
