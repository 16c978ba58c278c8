// SPDX-License-Identifier: GPL-2.0

//! Frames for the tests, with checksums that owe nothing to the model's.

pub const STATION: [u8; 6] = [0x02, 0x82, 0x54, 0, 0, 0x10];
pub const STRANGER: [u8; 6] = [0x02, 0, 0, 0, 0, 0x99];
/// Its bit is the first of MTA[4].
pub const GROUP: [u8; 6] = [0x01, 0, 0x5e, 0, 0, 0x08];
pub const PSH_ACK: u8 = 0x18;
const ADDRESSES: [u8; 8] = [198, 51, 100, 2, 198, 51, 100, 1];

pub fn plain(destination: [u8; 6], length: usize) -> Vec<u8> {
    let header = destination.into_iter().chain(STRANGER).chain([0x88, 0xb5]);
    header.chain((0..251).cycle()).take(length).collect()
}

pub fn tagged(frame: &[u8], tag: u16) -> Vec<u8> {
    [&frame[..12], &[0x81, 0], &tag.to_be_bytes(), &frame[12..]].concat()
}

fn sum(bytes: &[u8]) -> u16 {
    let weighted = bytes.iter().zip([256, 1].into_iter().cycle());
    let total: u64 = weighted
        .map(|(byte, weight)| u64::from(*byte) * weight)
        .sum();
    ((total - 1) % 0xffff + 1) as u16
}

fn put(frame: &mut [u8], at: usize, value: u16) {
    frame[at..at + 2].copy_from_slice(&value.to_be_bytes());
}

fn pseudo_header(length: u16) -> Vec<u8> {
    [&ADDRESSES[..], &[0, 6], &length.to_be_bytes()].concat()
}

pub fn tcp(ident: u16, sequence: u16, flags: u8, payload: &[u8]) -> Vec<u8> {
    let ip = [0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, 6, 0, 0];
    let tcp = [
        0, 9, 0, 9, 0, 0, 0, 0, 0, 0, 0, 1, 0x50, flags, 1, 0, 0, 0, 0, 0,
    ];
    let mut frame = [
        &STATION[..],
        &STRANGER,
        &[8, 0],
        &ip,
        &ADDRESSES,
        &tcp,
        payload,
    ]
    .concat();
    let length = 20 + payload.len() as u16;
    put(&mut frame, 16, 20 + length);
    put(&mut frame, 18, ident);
    put(&mut frame, 40, sequence);
    let sums = (
        sum(&frame[14..34]),
        sum(&[&pseudo_header(length), &frame[34..]].concat()),
    );
    put(&mut frame, 24, !sums.0);
    put(&mut frame, 50, !sums.1);
    frame
}

/// As a driver hands it over for the checksums.
pub fn unsummed(mut frame: Vec<u8>) -> Vec<u8> {
    let seed = sum(&pseudo_header(frame.len() as u16 - 34));
    put(&mut frame, 24, 0);
    put(&mut frame, 50, seed);
    frame
}

/// As a driver hands it over for segmentation.
pub fn prototype(payload: &[u8]) -> Vec<u8> {
    let mut frame = tcp(7, 0, PSH_ACK, payload);
    put(&mut frame, 16, 0);
    put(&mut frame, 24, 0);
    put(&mut frame, 50, sum(&pseudo_header(0)));
    frame
}
