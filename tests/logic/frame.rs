// SPDX-License-Identifier: GPL-2.0

//! Finding the IP header.

use crate::{
    logic::frame::{be16, reassembled_len, set_be16, Ip, Transport, PARSED_LEN},
    model::checksum::put16,
    oracle,
    support::{
        frames::{hostile_frames, packets},
        packet::{Packet, Protocol},
        property::for_all,
    },
};

#[test]
fn a_header_is_found_once_all_of_it_is_there() {
    for_all(packets(0..20usize), |packet| {
        let (frame, end) = (packet.bytes(), packet.transport_start());
        let expected = Ip {
            v4: packet.is_v4(),
            start: packet.ip_start() as u8,
            end: end as u8,
            transport: match packet.protocol {
                Protocol::Tcp { .. } => Transport::Tcp,
                Protocol::Udp => Transport::Udp,
                Protocol::Icmp => Transport::Other,
            },
        };
        assert!(end <= PARSED_LEN);
        for len in 0..=frame.len() {
            assert_eq!(
                Ip::parse(&frame[..len]),
                (len >= end).then_some(expected),
                "{len} bytes"
            );
        }
    });
}

#[test]
fn in_hostile_bytes_only_a_real_header_is_found() {
    for_all(hostile_frames(), |frame| oracle::frame::check(&frame));
}

#[test]
fn other_frames_have_no_header() {
    for (what, packet, at, value) in [
        ("ARP", Packet::TCP4, 12, 0x0806),
        ("IPv4 of 16 bytes", Packet::TCP4, 14, 0x4400),
        ("version 6 as IPv4", Packet::TCP4, 14, 0x6500),
        ("version 4 as IPv6", Packet::TCP6, 14, 0x4500),
    ] {
        let mut frame = packet.bytes();
        put16(&mut frame, at, value);
        assert_eq!(Ip::parse(&frame), None, "{what}");
    }
    assert_eq!(
        Ip::parse(
            &Packet {
                tags: 3,
                ..Packet::TCP4
            }
            .bytes()
        ),
        None
    );
}

#[test]
fn an_ipv6_extension_header_hides_the_transport() {
    for next_header in [0, 43, 44, 60] {
        let mut frame = Packet::TCP6.bytes();
        frame[20] = next_header;
        assert_eq!(Ip::parse(&frame).unwrap().transport, Transport::Other);
    }
}

/// `packet` as a fragment at `offset`, in units of 8 bytes.
fn fragment(packet: Packet, offset: u16, more: bool) -> Vec<u8> {
    let (mut frame, ip, end) = (packet.bytes(), packet.ip_start(), packet.transport_start());
    if packet.is_v4() {
        put16(&mut frame, ip + 6, u16::from(more) << 13 | offset);
    } else {
        let [high, low] = (offset << 3 | u16::from(more)).to_be_bytes();
        let protocol = std::mem::replace(&mut frame[ip + 6], 44);
        frame.splice(end..end, [protocol, 0, high, low, 1, 2, 3, 4]);
    }
    frame
}

#[test]
fn only_the_first_fragment_of_a_udp_datagram_tells_the_whole_length() {
    for_all(packets(0..300usize), |packet| {
        let first = fragment(packet, 0, true);
        let expected = (packet.protocol == Protocol::Udp).then_some(first.len() as u16);
        // The length is the third field of four in the UDP header.
        let needed = first.len() - packet.payload_len - 2;
        for len in 0..=first.len() {
            let found = reassembled_len(&first[..len]);
            assert_eq!(found, expected.filter(|_| len >= needed), "{len} bytes");
        }

        assert_eq!(reassembled_len(&packet.bytes()), None);
        for (offset, more) in [(0, false), (1, true), (185, false), (0x1000, true)] {
            assert_eq!(reassembled_len(&fragment(packet, offset, more)), None);
        }
    });
}

#[test]
fn the_largest_datagrams_length_does_not_wrap() {
    for packet in [Packet::UDP4, Packet::UDP6] {
        let first = fragment(packet.carrying(65_507), 0, true);
        assert_eq!(reassembled_len(&first[..1514]), Some(u16::MAX));
    }
}

#[test]
fn fields_beyond_the_end_are_neither_read_nor_written() {
    let mut bytes = [0; 3];
    set_be16(&mut bytes, 1, 0x1234);
    for offset in [2, 3, 4, usize::MAX] {
        set_be16(&mut bytes, offset, 0xffff);
        assert_eq!(be16(&bytes, offset), None);
    }
    assert_eq!((bytes, be16(&bytes, 1)), ([0, 0x12, 0x34], Some(0x1234)));
}
