// SPDX-License-Identifier: GPL-2.0

//! Each quirk changes what it should, and only when it is asked for.

use card::registers::*;

use crate::bench::*;
use crate::frames::*;

/// What `observe` sees without the quirk, and with it.
fn both<T>(quirk: &str, observe: impl Fn(&mut Bench) -> T) -> [T; 2] {
    ["", quirk].map(|quirks| observe(&mut Bench::running(&format!("100f quirks={quirks}"))))
}

/// How many segments arrive of a frame in 66 descriptors, and whether it is reported done.
fn long_frame(bench: &mut Bench) -> (usize, bool) {
    let lengths: Vec<_> = [54].into_iter().chain([8; 65]).collect();
    bench.queue_segmented(&prototype(&[1; 8 * 65]), 260, &lengths);
    (bench.transmit().len(), bench.is_done(66))
}

/// How many frames leak to the partner, and how many come back.
fn phy_loopback(bench: &mut Bench) -> (usize, usize) {
    bench.write_phy(0, 0x8140);
    bench.write_phy(0, 0x4140);
    bench.set(CTRL, RUNNING | ctrl::ILOS);
    (bench.send(&plain(STATION, 60)).len(), bench.harvest().len())
}

#[test]
fn imc_keeps_line() {
    let levels = both("imc-keeps-line", |bench| {
        bench.fault("interrupt-before-mask");
        bench.set(IMS, icr::RXT0);
        bench.set(IMC, !0);
        let masked = bench.port.line();
        bench.read(ICR);
        (masked, bench.port.line())
    });
    assert_eq!(levels, [(false, false), (true, false)]);
}

#[test]
fn itr_in_milliseconds() {
    let interrupts = both("itr-in-milliseconds", |bench| {
        bench.set(ITR, 1);
        bench.set(IMS, 1);
        for _ in 0..20 {
            bench.set(ICS, 1);
            bench.read(ICR);
            bench.wait_us(100);
        }
        bench.state()["counts"]["interrupts"].take()
    });
    assert_eq!(interrupts, [20, 2]);
}

#[test]
fn last_buffer_length_zero() {
    let lengths = both("last-buffer-length-zero", |bench| {
        bench.set(RCTL, RECEIVING | rctl::LPE);
        bench
            .receive(&plain(STATION, 4096))
            .iter()
            .map(|piece| piece.bytes.len())
            .collect::<Vec<_>>()
    });
    assert_eq!(lengths, [[2048, 2048], [2048, 0]]);
}

#[test]
fn long_frames() {
    assert_eq!(both("bhyve", long_frame), [(2, true), (0, true)]);
    assert_eq!(both("virtualbox", long_frame), [(2, true), (0, false)]);
}

#[test]
fn loopback() {
    assert_eq!(both("no-loopback", phy_loopback), [(0, 1), (1, 0)]);
    assert_eq!(both("lbm-loopback-only", phy_loopback), [(0, 1), (1, 0)]);
    let with_lbm = both("lbm-loopback-only", |bench| {
        bench.set(RCTL, RECEIVING | rctl::LBM);
        (bench.send(&plain(STATION, 60)).len(), bench.harvest().len())
    });
    assert_eq!(with_lbm, [(1, 0), (0, 1)]);
}

#[test]
fn bmcr_bits_stick() {
    let bmcr = both("bmcr-bits-stick", |bench| {
        bench.write_phy(0, 0x9340);
        bench.read_phy(0)
    });
    assert_eq!(bmcr, [0x1140, 0x9340]);
}

#[test]
fn four_addresses() {
    let received = both("four-addresses", |bench| {
        bench.set(RA + 4 * 8, 0x02);
        bench.set(RA + 4 * 8 + 4, RAH_AV | 0x9900);
        bench.receive(&plain(STRANGER, 60)).len()
    });
    assert_eq!(received, [1, 0]);
}

#[test]
fn mdac_always() {
    let causes = both("bochs", |bench| {
        bench.read_phy(1);
        bench.read(ICR)
    });
    assert_eq!(causes, [0, icr::MDAC]);
}

#[test]
fn vmware_subsystem() {
    let vendors = both("vmware-subsystem", |bench| {
        let mut vendor = [0; 2];
        bench.port.read_config(0x2c, &mut vendor);
        u16::from_le_bytes(vendor)
    });
    assert_eq!(vendors, [0x8086, 0x15ad]);
}

#[test]
fn status_clock_flags() {
    assert_eq!(
        both("status-clock-flags", |bench| bench.read(STATUS) & 0xc),
        [0, 4]
    );
}
