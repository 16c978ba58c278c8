// SPDX-License-Identifier: GPL-2.0

//! Turns a fuzzer's bytes into the arguments of an oracle, one function a target.

use super::input::Input;
use crate::{
    logic::{
        queue_config::RxBuffers,
        rx::chain::Rules,
        tx::offload::{Partial, Request},
    },
    model::{
        checksum::put16,
        rx_descriptor::{WriteBack, DD},
    },
    oracle,
    support::{
        packet::{Network, Packet, Protocol},
        sender::{Fragment, Job, MAX_PAGE_FRAGMENTS},
        slot::Slot,
    },
};

const LONGEST_RUN: usize = 3;

pub fn eeprom(bytes: &[u8]) {
    oracle::eeprom::check(&Input(bytes).array());
}

pub fn frame(bytes: &[u8]) {
    oracle::frame::check(bytes);
}

pub fn offload(bytes: &[u8]) {
    let input = &mut Input(bytes);
    let slot = Slot::all().nth(input.below(Slot::all().count())).unwrap();
    let run: Vec<_> = (0..=input.below(LONGEST_RUN))
        .map(|_| (job(input), input.flag()))
        .collect();
    oracle::offload::check(slot, &run);
}

pub fn rx_chain(bytes: &[u8]) {
    let input = &mut Input(bytes);
    let rules = Rules {
        buffers: RxBuffers::new(input.u16() % 3000, false),
        keep_fcs: input.flag(),
        accept_all: input.flag(),
    };
    let (step, mut ring) = (1 + input.below(16), Vec::new());
    while !input.is_empty() {
        ring.push(write_back(input));
    }
    oracle::rx_chain::check(rules, &ring, step);
}

pub fn rx_checksum(bytes: &[u8]) {
    let input = &mut Input(bytes);
    let (flags, master) = (
        u32::from(input.u8()) & oracle::rx_checksum::ALL,
        !input.flag(),
    );
    let card = write_back(input);
    // From noise alone, the fuzzer seldom gets as far as a transport header.
    let frame = if input.flag() {
        input.0.to_vec()
    } else {
        let packet = packet(input).carrying(8);
        damaged(input, &packet)
    };
    oracle::rx_checksum::check(&frame, flags, master, card);
}

/// Zeros make a finished descriptor, since the scanner stops at the first that is not.
fn write_back(input: &mut Input) -> WriteBack {
    WriteBack {
        len: input.u16(),
        status: input.u8() ^ DD,
        errors: input.u8(),
        special: input.u16(),
    }
}

/// Zeros make a frame that can be segmented. Other bytes lead away from it, one field at a time.
fn job(input: &mut Input) -> Job {
    let packet = packet(input);
    let bytes = damaged(input, &packet);
    let partial = Partial {
        start: packet.transport_start() as u32 ^ input.u32(),
        offset: packet.checksum_offset() as u16 ^ input.u16(),
    };
    let request = Request {
        len: bytes.len() as u32,
        partial: (!input.flag()).then_some(partial),
        mss: Some(64 ^ input.u16()).filter(|_| !input.flag()),
        ip_checksum: input.flag(),
    };
    Job {
        copy_limit: input.u16(),
        fragments: fragments(input, bytes.len()),
        bytes,
        request,
    }
}

fn damaged(input: &mut Input, packet: &Packet) -> Vec<u8> {
    let mut bytes = packet.bytes();
    for _ in 0..input.below(8) {
        let at = input.below(bytes.len() - 1);
        put16(&mut bytes, at, input.u16());
    }
    if input.flag() {
        bytes.truncate(input.u8().into());
    }
    bytes
}

fn packet(input: &mut Input) -> Packet {
    let (ip_options, tcp_options) = (input.below(11), input.below(11));
    let tcp = Protocol::Tcp {
        option_words: tcp_options,
    };
    Packet {
        tags: input.below(4),
        network: [
            Network::V4 {
                option_words: ip_options,
            },
            Network::V6,
        ][input.below(2)],
        protocol: [tcp, Protocol::Udp, Protocol::Icmp][input.below(3)],
        payload_len: usize::from(16 ^ input.u16()) + usize::from(input.u8()),
        salt: input.u32(),
    }
}

fn fragments(input: &mut Input, mut left: usize) -> Vec<Fragment> {
    let pages = input.below(MAX_PAGE_FRAGMENTS + 1);
    let cut = |pages_to_come| {
        let len = if pages_to_come == 0 {
            left
        } else {
            left.min(input.u16().into())
        };
        left -= len;
        Fragment {
            len,
            offset: input.below(16) as u64,
        }
    };
    (0..=pages).rev().map(cut).collect()
}
