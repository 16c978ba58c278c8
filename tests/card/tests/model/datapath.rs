// SPDX-License-Identifier: GPL-2.0

//! Sending and receiving, the interrupts, and the counters.

use card::registers::*;
use serde_json::json;

use crate::bench::*;
use crate::frames::*;

const CRCERRS: u32 = 0x4000;
const MPC: u32 = 0x4010;
const COLC: u32 = 0x4028;
const GPRC: u32 = 0x4074;
const GORCL: u32 = 0x4088;
const ROC: u32 = 0x40ac;

#[test]
fn checksums_are_inserted() {
    let (mut bench, frame) = (Bench::running("1008"), tcp(1, 1, PSH_ACK, &[9; 101]));
    bench.queue_descriptor(CONTEXT);
    bench.queue(&unsummed(frame.clone()), DATA | IXSM | TXSM | LAST);
    assert_eq!(bench.transmit(), [frame]);
}

#[test]
fn segments_have_their_own_headers() {
    let (mut bench, payload) = (Bench::running("100e"), plain(STRANGER, 2000));
    bench.queue_segmented(&prototype(&payload), 1000, &[100, 1950, 4]);
    let segments = [
        tcp(7, 0, 0x10, &payload[..1000]),
        tcp(8, 1000, PSH_ACK, &payload[1000..]),
    ];
    assert_eq!(bench.transmit(), segments);
}

#[test]
fn a_frame_without_ifcs_is_lost() {
    let mut bench = Bench::running("100e");
    bench.queue(&plain(STRANGER, 100), EOP);
    assert!(bench.transmit().is_empty());
    assert_eq!(bench.state()["counts"]["frames_lost"], 1);
}

#[test]
fn tags_are_inserted_filtered_and_stripped() {
    let (mut bench, frame) = (Bench::running("100e"), plain(STATION, 60));
    bench.set(CTRL, RUNNING | ctrl::VME);
    bench.queue(&frame, LAST | VLE | (0x6021 << 112));
    assert_eq!(bench.transmit(), [tagged(&frame, 0x6021)]);

    bench.set(RCTL, RECEIVING | rctl::VFE);
    assert!(bench.receive(&tagged(&frame, 0x6021)).is_empty());
    bench.set(VFTA + 4, 2);
    let received = &bench.receive(&tagged(&frame, 0x6021))[0];
    assert_eq!(
        (&received.bytes, received.status, received.special),
        (&frame, 0x0b, 0x6021)
    );
}

#[test]
fn frames_take_their_time_and_wait_for_the_fifo() {
    for (partner, microseconds) in [("10full", 1200), ("100full", 120), ("1000full", 12)] {
        let mut bench = Bench::running(&format!("100e partner={partner}"));
        // 1500 bytes with the FCS, the preamble and the gap.
        (0..20).for_each(|_| bench.queue(&plain(STRANGER, 1476), LAST));
        bench.ring_doorbell();
        assert!(bench.is_done(10) && !bench.is_done(11));
        assert_eq!(
            bench.read(TDH),
            12,
            "the head is past a buffer that is still needed"
        );
        bench.wait_us(20 * microseconds - 1);
        assert_eq!(bench.port.take_delivered().len(), 19);
        bench.wait_us(1);
        assert_eq!(bench.port.take_delivered().len(), 1);
    }
}

#[test]
fn half_duplex_shares_the_wire() {
    for (partner, frames, collides) in [("10full", 20, false), ("10half", 9, true)] {
        let mut bench = Bench::running(&format!("100e partner={partner}"));
        for _ in 0..10 {
            bench.port.send_to_card(plain(STATION, 1476));
            bench.queue(&plain(STRANGER, 1476), LAST);
        }
        bench.ring_doorbell();
        bench.wait_ms(12);
        assert_eq!(
            bench.harvest().len() + bench.port.take_delivered().len(),
            frames
        );
        assert_eq!(bench.read(COLC) > 0, collides);
    }
}

#[test]
fn received_checksums_are_checked() {
    let mut bench = Bench::running("1008");
    let mut verdict = |rxcsum, damaged_byte: usize| {
        let mut frame = tcp(1, 1, PSH_ACK, &[9; 101]);
        frame[damaged_byte] ^= 1;
        bench.set(RXCSUM, rxcsum);
        let received = &bench.receive(&frame)[0];
        (received.status & 0x60, received.errors)
    };
    assert_eq!(verdict(0x300, 6), (0x60, 0));
    assert_eq!(verdict(0x300, 22), (0x60, 0x40));
    assert_eq!(verdict(0x300, 100), (0x60, 0x20));
    assert_eq!(verdict(0x100, 100), (0x40, 0));
    assert_eq!(verdict(0x200, 22), (0x20, 0));
    assert_eq!(verdict(0x200, 21), (0, 0), "a fragment");
}

#[test]
fn addresses_are_filtered() {
    let mut bench = Bench::running("100e");
    let passing = |bench: &mut Bench| {
        [STATION, STRANGER, GROUP, [0xff; 6]].map(|to| bench.receive(&plain(to, 60)).len())
    };
    assert_eq!(passing(&mut bench), [1, 0, 0, 1]);
    bench.set(RCTL, rctl::EN | rctl::UPE);
    bench.set(MTA + 4 * 4, 1);
    assert_eq!(passing(&mut bench), [1, 1, 1, 0]);
    assert_eq!((bench.read(GPRC), bench.read(GPRC)), (5, 0));
    assert_eq!(
        [GORCL, GORCL + 4, GORCL].map(|half| bench.read(half)),
        [5 * 64, 0, 0]
    );
}

#[test]
fn long_frames_need_lpe_and_are_chained() {
    let (mut bench, frame) = (Bench::running("100e"), plain(STATION, 3000));
    assert!(bench.receive(&frame).is_empty());
    assert_eq!(bench.read(ROC), 1);
    bench.set(RCTL, RECEIVING | rctl::LPE);
    let pieces: Vec<_> = bench
        .receive(&frame)
        .into_iter()
        .map(|piece| (piece.status, piece.bytes))
        .collect();
    assert_eq!(
        pieces,
        [(1, frame[..2048].to_vec()), (3, frame[2048..].to_vec())]
    );
}

#[test]
fn a_bad_fcs_needs_sbp() {
    let mut bench = Bench::running("100e");
    bench.fault("bad-fcs");
    assert!(bench.receive(&plain(STATION, 60)).is_empty());
    bench.set(RCTL, RECEIVING | rctl::SBP);
    assert_eq!(bench.receive(&plain(STATION, 60))[0].errors, 1);
    assert_eq!(bench.read(CRCERRS), 2);
}

fn flood_without_buffers(fcrth: u32) -> Bench {
    let mut bench = Bench::configured("100e");
    bench.set(FCRTH, fcrth);
    bench.set(FCRTL, (1 << 31) | 0x4000);
    bench.set(RCTL, RECEIVING);
    (0..60).for_each(|_| bench.port.send_to_card(plain(STATION, 1008)));
    bench.wait_ms(5);
    bench.set(RDT, RING - 1);
    bench.wait_ms(5);
    bench
}

#[test]
fn a_full_fifo_overruns() {
    let mut bench = flood_without_buffers(0);
    assert_eq!((bench.harvest().len(), bench.read(MPC)), (47, 13));
    assert_ne!(bench.read(ICR) & icr::RXO, 0);
}

#[test]
fn pause_frames_prevent_the_overrun() {
    let mut bench = flood_without_buffers(0x8000);
    assert_eq!((bench.harvest().len(), bench.read(MPC)), (60, 0));
    let counts = &bench.state()["counts"];
    assert_eq!(
        (&counts["xoff_sent"], &counts["xon_sent"]),
        (&json!(1), &json!(1))
    );
}

#[test]
fn a_pause_frame_holds_the_transmitter_only_with_rfce() {
    for (ctrl, at_once) in [(RUNNING, 0), (ctrl::SLU, 1)] {
        let mut bench = Bench::running("100e");
        bench.set(CTRL, ctrl);
        // 33 ms.
        bench.control(json!({ "operation": "pause", "quanta": 0xffff }));
        bench.wait_us(10);
        assert_eq!(bench.send(&plain(STRANGER, 60)).len(), at_once);
        assert_eq!(bench.transmit().len(), 1 - at_once);
    }
}

#[test]
fn itr_keeps_interrupts_apart() {
    let mut bench = Bench::running("100e");
    bench.set(ITR, 1000);
    bench.set(IMS, icr::RXO);
    bench.set(ICS, icr::RXO);
    assert!(bench.port.line());
    bench.read(ICR);
    bench.set(ICS, icr::RXO);
    bench.wait_us(255);
    assert!(!bench.port.line());
    bench.wait_us(1);
    assert!(bench.port.line());
}

#[test]
fn radv_bounds_the_delay_that_each_frame_renews() {
    for (radv, interrupts) in [(0, false), (300, true)] {
        let mut bench = Bench::running("100e");
        bench.set(RDTR, 100);
        bench.set(RADV, radv);
        for _ in 0..5 {
            bench.port.send_to_card(plain(STATION, 60));
            bench.wait_us(80);
        }
        assert_eq!(bench.read(ICR) & icr::RXT0 != 0, interrupts);
        bench.wait_us(30);
        assert_ne!(bench.read(ICR) & icr::RXT0, 0);
    }
}

#[test]
fn tidv_delays_the_interrupt_and_flushes_the_write_back() {
    let mut bench = Bench::running("100e");
    bench.set(TXDCTL, (1 << 24) | (8 << 16));
    bench.set(TIDV, 100);
    bench.queue(&plain(STRANGER, 60), LAST | IDE);
    bench.ring_doorbell();
    bench.wait_us(102);
    assert_eq!((bench.is_done(0), bench.read(ICR) & icr::TXDW), (false, 0));
    bench.wait_us(1);
    assert_eq!(
        (bench.is_done(0), bench.read(ICR) & icr::TXDW),
        (true, icr::TXDW)
    );
}

#[test]
fn a_reset_ends_a_hang_and_leaves_noise() {
    let mut bench = Bench::running("100e");
    bench.fault("transmit-hang");
    assert!(bench.send(&plain(STRANGER, 60)).is_empty());
    bench.stop();
    bench.wait_ms(10);
    bench.reset();
    bench.wait_ms(5);
    assert_eq!(
        [TDT, TDLEN, IMS].map(|register| bench.read(register)),
        [0; 3]
    );
    assert!([TDBAH, MTA, VFTA]
        .iter()
        .all(|register| bench.read(*register) != 0));

    for (register, value) in [
        (TDBAH, 0),
        (TDBAL, TX_RING as u32),
        (TDLEN, 128),
        (CTRL, RUNNING),
        (TCTL, tctl::EN),
    ] {
        bench.set(register, value);
    }
    assert_eq!(bench.transmit().len(), 1);
}
