// SPDX-License-Identifier: GPL-2.0

//! Which of the card's checksum verdicts are believed and counted.

use proptest::prelude::*;

use crate::{
    logic::{csum_flags::CsumFlags, rx::checksum::Checked},
    model::{
        checksum::put16,
        rx_descriptor::{WriteBack, FRAME_ERRORS, IPCS, IPE, IXSM, TCPCS, TCPE},
    },
    oracle::{
        self,
        rx_checksum::{ALL, RX_IP4, RX_TCP4, RX_UDP4},
    },
    support::{
        frames::{hostile_frames, packets},
        packet::{Packet, Protocol},
        property::for_all,
    },
};

const BOTH_CHECKED: u8 = IPCS | TCPCS;

const NOTHING: Checked = Checked {
    ip4: false,
    tcp4: false,
    udp4: false,
    csum_ok: false,
    bad: false,
};
const IP_ONLY: Checked = Checked {
    ip4: true,
    ..NOTHING
};
const BAD: Checked = Checked {
    bad: true,
    ..NOTHING
};

fn judge(frame: &[u8], flags: u32, status: u8, errors: u8) -> Checked {
    let flags = CsumFlags::from_flags(flags).unwrap().under(true, true);
    Checked::new(
        WriteBack::last(64).with(status, errors).encode(),
        flags,
        frame,
    )
}

#[test]
fn each_switch_governs_its_own_checksum_behind_any_tags_and_options() {
    for_all((packets(0..20usize), 0..=ALL), |(packet, flags)| {
        let on = |flag| packet.is_v4() && flags & flag != 0;
        let tcp4 = on(RX_TCP4) && matches!(packet.protocol, Protocol::Tcp { .. });
        let udp4 = on(RX_UDP4) && packet.protocol == Protocol::Udp;
        let csum_ok = tcp4 || udp4 || (!packet.is_v4() && packet.protocol != Protocol::Icmp);
        let ip_only = Checked {
            ip4: on(RX_IP4),
            ..NOTHING
        };

        let frame = packet.bytes();
        assert_eq!(
            judge(&frame, flags, BOTH_CHECKED, 0),
            Checked {
                tcp4,
                udp4,
                csum_ok,
                ..ip_only
            }
        );
        assert_eq!(
            judge(&frame, flags, BOTH_CHECKED, TCPE),
            Checked {
                bad: csum_ok,
                ..ip_only
            }
        );
        assert_eq!(judge(&frame, flags, IPCS, 0), ip_only);
    });
}

#[test]
fn the_master_switch_turns_everything_off() {
    let status = WriteBack::last(64).with(BOTH_CHECKED, 0).encode();
    for packet in [Packet::TCP4, Packet::UDP4, Packet::TCP6, Packet::UDP6] {
        let flags = CsumFlags::DEFAULT.under(true, false);
        assert_eq!(Checked::new(status, flags, &packet.bytes()), NOTHING);
    }
}

#[test]
fn nothing_behind_a_bad_ip_header_is_vouched_for() {
    let frame = Packet::TCP4.bytes();
    assert_eq!(judge(&frame, ALL, BOTH_CHECKED, IPE), BAD);
    assert_eq!(judge(&frame, RX_TCP4, BOTH_CHECKED, IPE), NOTHING);
}

#[test]
fn verdicts_are_void_with_ixsm_or_a_frame_error() {
    let frame = Packet::TCP4.bytes();
    assert_eq!(judge(&frame, ALL, BOTH_CHECKED | IXSM, 0), NOTHING);
    assert_eq!(judge(&frame, ALL, BOTH_CHECKED | IXSM, TCPE | IPE), NOTHING);
    for error in FRAME_ERRORS {
        assert_eq!(judge(&frame, ALL, BOTH_CHECKED, error), NOTHING);
    }
}

#[test]
fn a_fragment_has_only_its_header_checked() {
    for flags_and_offset in [0x2000, 0x2001, 0x0001, 0x1000] {
        let mut frame = Packet::UDP4.bytes();
        put16(&mut frame, 20, flags_and_offset);
        for errors in [0, TCPE] {
            assert_eq!(judge(&frame, ALL, BOTH_CHECKED, errors), IP_ONLY);
        }
    }
}

#[test]
fn a_zero_udp_sum_is_neither_good_nor_bad() {
    for (packet, expected) in [(Packet::UDP4, IP_ONLY), (Packet::UDP6, NOTHING)] {
        let mut frame = packet.bytes();
        put16(&mut frame, packet.checksum_field(), 0);
        for errors in [0, TCPE] {
            assert_eq!(judge(&frame, ALL, BOTH_CHECKED, errors), expected);
        }
    }
}

#[test]
fn zeros_in_a_tcp_header_are_not_a_missing_sum() {
    let mut frame = Packet::TCP4.bytes();
    frame[34..54].fill(0);
    assert!(judge(&frame, ALL, BOTH_CHECKED, 0).csum_ok);
}

#[test]
fn hostile_frames_are_vouched_for_only_on_a_clean_verdict() {
    let errors = prop_oneof![Just(0), (0..8).prop_map(|bit| 1u8 << bit), any::<u8>()];
    let status = prop_oneof![Just(BOTH_CHECKED), any::<u8>()];
    for_all(
        (
            hostile_frames(),
            0..=ALL,
            prop::bool::weighted(0.9),
            status,
            errors,
        ),
        |(frame, flags, master, status, errors)| {
            oracle::rx_checksum::check(
                &frame,
                flags,
                master,
                WriteBack::last(64).with(status, errors),
            );
        },
    );
}
