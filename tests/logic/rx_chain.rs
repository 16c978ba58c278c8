// SPDX-License-Identifier: GPL-2.0

//! Finding frames in the receive ring, whatever the device writes there.

use proptest::{collection::vec, prelude::*};

use crate::{
    logic::{
        queue_config::RxBuffers,
        rx::chain::{Chain, Rules, RxError},
    },
    model::rx_descriptor::{WriteBack, DD, EOP, FRAME_ERRORS, IPE, TCPE, VP},
    oracle,
    support::property::for_all,
};

const STANDARD: Rules = Rules {
    buffers: RxBuffers::Standard,
    keep_fcs: false,
    accept_all: false,
};
const JUMBO: Rules = Rules {
    buffers: RxBuffers::Full,
    ..STANDARD
};
const ACCEPT_ALL: Rules = Rules {
    accept_all: true,
    ..JUMBO
};

fn scan(rules: Rules, ring: &[WriteBack]) -> Vec<Chain> {
    oracle::rx_chain::scan(rules, ring, ring.len())
}

fn lens(rules: Rules, ring: &[WriteBack]) -> Vec<Result<u16, RxError>> {
    scan(rules, ring).iter().map(|chain| chain.len).collect()
}

/// The buffers that a card fills with a frame of `len` bytes and its FCS.
fn received(len: u16) -> Vec<WriteBack> {
    let full = (len + 3) / 2048;
    let mut buffers = vec![WriteBack::part(2048); full.into()];
    buffers.push(WriteBack::last(len + 4 - full * 2048));
    buffers
}

#[test]
fn frames_of_every_length_come_out_whole() {
    for len in 14..=16_128 {
        let ring = [received(len), received(60)].concat();
        assert_eq!(lens(JUMBO, &ring), [Ok(len), Ok(60)]);
        assert_eq!(
            lens(
                Rules {
                    keep_fcs: true,
                    ..JUMBO
                },
                &ring
            ),
            [Ok(len + 4), Ok(64)]
        );
    }
}

#[test]
fn the_fcs_may_be_alone_in_the_last_buffer() {
    for len in [60, 2048, 16_128] {
        let mut ring = received(len - 4);
        ring.last_mut().unwrap().status = DD;
        ring.push(WriteBack::last(4));
        let chain = scan(JUMBO, &ring)[0];
        assert_eq!((chain.len, chain.first_len), (Ok(len), len.min(2048)));
        assert_eq!(usize::from(chain.buffers), ring.len());
    }
}

#[test]
fn a_chain_waits_for_its_last_buffer() {
    let mut ring = received(5000);
    assert_eq!(lens(JUMBO, &ring[..2]), []);
    ring[2].status = EOP;
    assert_eq!(lens(JUMBO, &ring), []);
}

#[test]
fn a_chain_without_end_is_reported_once_and_its_tail_is_no_frame() {
    let ring = [vec![WriteBack::part(2048); 18], received(100), received(60)].concat();
    let expected = [
        Err(RxError::Malformed),
        Err(RxError::Remainder),
        Err(RxError::Remainder),
        Ok(60),
    ];
    assert_eq!(lens(ACCEPT_ALL, &ring), expected);
}

#[test]
fn a_length_beyond_the_buffer_drops_only_its_own_frame() {
    for buffer in 0..3 {
        let mut ring = [received(5000), received(60)].concat();
        ring[buffer].len = 2049;
        assert_eq!(lens(ACCEPT_ALL, &ring), [Err(RxError::Malformed), Ok(60)]);
    }
}

#[test]
fn the_ethernet_header_must_be_in_the_first_buffer() {
    for ring in [
        received(13),
        vec![WriteBack::part(13), WriteBack::last(100)],
    ] {
        assert_eq!(lens(ACCEPT_ALL, &ring), [Err(RxError::TooShort)]);
    }
}

#[test]
fn a_last_buffer_of_length_zero_is_full() {
    let ring = [
        WriteBack::last(0),
        WriteBack::part(2048),
        WriteBack::last(0),
    ];
    assert_eq!(lens(ACCEPT_ALL, &ring), [Ok(2044), Ok(4092)]);
}

#[test]
fn a_frame_that_overran_a_standard_buffer_is_dropped() {
    for status in [0, VP] {
        let ring = [1522, 1523, 2048].map(|len| WriteBack::last(len).with(status, 0));
        let too_long = Err(RxError::TooLong);
        assert_eq!(lens(STANDARD, &ring), [Ok(1518), too_long, too_long]);
        assert_eq!(lens(JUMBO, &ring), [Ok(1518), Ok(1519), Ok(2044)]);
    }
    assert_eq!(lens(STANDARD, &received(3000)), [Err(RxError::TooLong)]);
}

#[test]
fn buffers_are_full_whenever_the_card_takes_long_frames() {
    for (mtu, accept_all, len) in [
        (68, false, 1522),
        (1500, false, 1522),
        (1501, false, 2048),
        (68, true, 2048),
    ] {
        assert_eq!(RxBuffers::new(mtu, accept_all).len(), len);
    }
}

#[test]
fn frame_errors_drop_and_checksum_errors_do_not() {
    for error in FRAME_ERRORS {
        let ring = [WriteBack::last(64).with(0, error)];
        assert_eq!(lens(STANDARD, &ring), [Err(RxError::Damaged)]);
        assert_eq!(lens(ACCEPT_ALL, &ring), [Ok(60)]);
    }
    assert_eq!(
        lens(STANDARD, &[WriteBack::last(64).with(0, TCPE | IPE)]),
        [Ok(60)]
    );
}

#[test]
fn errors_and_the_whole_tag_come_from_the_last_buffer() {
    let first = WriteBack {
        special: 0x0123,
        ..WriteBack::part(2048).with(VP, 0xff)
    };
    for (status, tag) in [(VP, Some(0xf00d)), (0, None)] {
        let last = WriteBack {
            special: 0xf00d,
            ..WriteBack::last(104).with(status, 0)
        };
        let chain = scan(JUMBO, &[first, last])[0];
        assert_eq!((chain.len, chain.status.vlan_tag()), (Ok(2148), tag));
    }
}

fn hostile_write_backs() -> impl Strategy<Value = WriteBack> {
    let len = prop_oneof![4 => 0..20u16, 8 => 0..=2048u16, 8 => Just(2048), 1 => any::<u16>()];
    let status =
        prop_oneof![20 => Just(DD), 8 => any::<u8>().prop_map(|s| s | DD | EOP), 1 => any::<u8>()];
    (len, status, prop_oneof![Just(0), any::<u8>()], any::<u16>()).prop_map(
        |(len, status, errors, special)| WriteBack {
            len,
            status,
            errors,
            special,
        },
    )
}

#[test]
fn a_hostile_device_never_gets_bytes_delivered_that_the_buffers_lack() {
    let rules = any::<(u16, bool, bool)>().prop_map(|(mtu, keep_fcs, accept_all)| Rules {
        buffers: RxBuffers::new(mtu % 3000, false),
        keep_fcs,
        accept_all,
    });
    for_all(
        (rules, vec(hostile_write_backs(), 0..48), 1..50usize),
        |(rules, ring, step)| oracle::rx_chain::check(rules, &ring, step),
    );
}
