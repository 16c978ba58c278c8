// SPDX-License-Identifier: GPL-2.0

//! Wake-up.

use card::registers::*;
use serde_json::json;

use crate::bench::*;
use crate::frames::*;

const PMCSR: usize = 0xe0;

fn asleep(wufc: u32, settings: &[(u32, u32)]) -> Bench {
    let mut bench = Bench::running("100e");
    bench.set(WUFC, wufc);
    settings
        .iter()
        .for_each(|(offset, value)| bench.set(*offset, *value));
    bench.port.write_config(PMCSR, &[3, 1]);
    bench
}

fn magic(address: [u8; 6]) -> Vec<u8> {
    [plain([0xff; 6], 20), vec![0xff; 6], address.repeat(16)].concat()
}

#[test]
fn each_filter_wakes_on_its_own_frames() {
    let mut arp = plain([0xff; 6], 60);
    arp[12..22].copy_from_slice(&[8, 6, 0, 1, 8, 0, 6, 4, 0, 1]);
    arp[38..42].copy_from_slice(&[198, 51, 100, 1]);
    let address = [(IPAV, 1), (IP4AT, u32::from_le_bytes([198, 51, 100, 1]))];
    let flexible = [(FFLT, 14), (FFMT + 8 * 13, 1), (FFVT + 8 * 13, 6)];
    let cases = [
        (1 << 1, &[][..], magic(STRANGER), magic(STATION)),
        (1 << 2, &[], plain(STRANGER, 60), plain(STATION, 60)),
        (
            1 << 3,
            &[(MTA + 16, 1)],
            plain(STATION, 60),
            plain(GROUP, 60),
        ),
        (1 << 4, &[], plain(STATION, 60), plain([0xff; 6], 60)),
        (1 << 5, &address, plain([0xff; 6], 60), arp.clone()),
        (1 << 6, &address, plain(STATION, 60), tcp(1, 1, 0, &[0; 6])),
        (1 << 16, &flexible, plain(STATION, 60), arp),
    ];
    for (filter, settings, ignored, waking) in cases {
        let mut bench = asleep(filter, settings);
        assert!(bench.receive(&ignored).is_empty());
        assert_eq!(bench.state()["pme"], false, "{filter:#x}");
        assert!(bench.receive(&waking).is_empty());
        assert_eq!(bench.state()["pme"], true, "{filter:#x}");
        bench.port.reset_bus();
        assert_eq!(bench.read(WUS), filter);
    }
}

#[test]
fn mpe_does_not_wake_on_a_group() {
    let mut bench = asleep(1 << 3, &[(RCTL, RECEIVING | rctl::MPE)]);
    bench.receive(&plain(GROUP, 60));
    assert_eq!(bench.state()["pme"], false);
}

#[test]
fn a_link_change_wakes_until_pme_is_cleared() {
    let mut bench = asleep(1, &[]);
    bench.control(json!({ "operation": "cable", "plugged": false }));
    assert_eq!(bench.state()["pme"], true);
    bench.port.write_config(PMCSR, &[0, 0x81]);
    assert_eq!(bench.state()["pme"], false);
}
