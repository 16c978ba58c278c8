// SPDX-License-Identifier: GPL-2.0

//! Any request is refused if the card cannot do it, and else puts the right bytes on the wire.

use super::errata::assert_general_rules;
use crate::{
    logic::tx::offload::{Partial, Request},
    model::{
        checksum::{get16, get32, put16, sum},
        ip_header::{IpHeader, TCP},
        transmitter::Transmitter,
        tx_descriptor,
    },
    support::{sender::Job, slot::Slot},
};

const LONGEST_FRAME: usize = 16_392;

/// Sends the jobs in a row, but for those marked as taken back after planning.
///
/// The model of the card panics on any offset outside a frame, and on any byte that is not mapped.
pub fn check(slot: Slot, run: &[(Job, bool)]) {
    let (mut planner, mut card) = (slot.planner(), Transmitter::default());
    for (job, abandoned) in run {
        let (request, head) = (&job.request, &job.bytes[..job.fragments[0].len]);
        let planned = job.plan(&mut planner);
        assert_eq!(planned.is_some(), is_possible(request, head), "{request:?}");
        let Some(planned) = planned else { continue };
        if *abandoned {
            planner.abandon();
            continue;
        }
        assert_general_rules(slot, &tx_descriptor::data(&planned.descriptors));
        let wire = card.send(&planned.descriptors, &planned.memory);
        match request.mss {
            Some(mss) => assert_segments(&job.bytes, mss.into(), &wire),
            None => assert!(wire == [summed(job, head)], "wrong bytes for {request:?}"),
        }
    }
}

/// The IPv4 header, and the end of the TCP header behind it.
fn tcp_headers(head: &[u8]) -> Option<(IpHeader, usize)> {
    let ip = IpHeader::find(head).filter(|ip| ip.v4 && ip.protocol == Some(TCP))?;
    let words = usize::from(head.get(ip.end + 12)? / 16);
    let end = ip.end + 4 * words;
    (words >= 5 && end <= head.len()).then_some((ip, end))
}

fn field_of(partial: Partial) -> usize {
    partial.start as usize + usize::from(partial.offset)
}

fn is_possible(request: &Request, head: &[u8]) -> bool {
    let len = request.len as usize;
    let Some(mss) = request.mss.map(usize::from) else {
        let reachable = |field| field < 256 && field + 2 <= len;
        return len <= LONGEST_FRAME && request.partial.map(field_of).is_none_or(reachable);
    };
    tcp_headers(head).is_some_and(|(ip, header_len)| {
        request.partial
            == Some(Partial {
                start: ip.end as u32,
                offset: 16,
            })
            && (64..=LONGEST_FRAME - header_len).contains(&mss)
            && (16..=(256 * mss).min(65_535)).contains(&(len - header_len))
    })
}

/// The frame as software would have finished it.
fn summed(job: &Job, head: &[u8]) -> Vec<u8> {
    let mut frame = job.bytes.clone();
    frame.resize(frame.len().max(60), 0);
    let ip = IpHeader::find(head).filter(|ip| ip.v4 && job.request.ip_checksum);
    if let Some(ip) = ip {
        put16(&mut frame, ip.start + 10, 0);
    }
    if let Some(partial) = job.request.partial {
        let checksum = !sum(&frame[partial.start as usize..]);
        put16(&mut frame, field_of(partial), checksum);
    }
    if let Some(ip) = ip {
        let checksum = !sum(&frame[ip.start..ip.end]);
        put16(&mut frame, ip.start + 10, checksum);
    }
    frame
}

/// The TCP checksum field of `original` is taken for the sum of its pseudo-header.
pub fn assert_segments(original: &[u8], mss: usize, wire: &[Vec<u8>]) {
    let (
        IpHeader {
            start: ip,
            end: tcp,
            ..
        },
        header_len,
    ) = tcp_headers(original).unwrap();
    let (header, payload) = original.split_at(header_len);
    let changing = [
        ip + 2..ip + 6,
        ip + 10..ip + 12,
        tcp + 4..tcp + 8,
        tcp + 13..tcp + 14,
        tcp + 16..tcp + 18,
    ];
    let fixed: Vec<_> = (0..header_len)
        .filter(|at| !changing.iter().any(|field| field.contains(at)))
        .collect();
    assert_eq!(wire.len(), payload.len().div_ceil(mss));
    for (n, (frame, piece)) in wire.iter().zip(payload.chunks(mss)).enumerate() {
        assert!(frame[header_len..] == *piece, "payload of segment {n}");
        assert!(
            fixed.iter().all(|&at| frame[at] == header[at]),
            "header of segment {n}"
        );
        assert_eq!(usize::from(get16(frame, ip + 2)), frame.len() - ip);
        let advance = get32(frame, tcp + 4).wrapping_sub(get32(header, tcp + 4));
        assert_eq!(advance as usize, n * mss);

        assert_eq!(sum(&frame[ip..tcp]), 0xffff, "IP checksum of segment {n}");
        // One's complement sums count modulo 0xffff. The segment's length replaces the whole one.
        let total = usize::from(get16(header, tcp + 16)) + usize::from(sum(&frame[tcp..]));
        let shortening = original.len() - frame.len();
        assert_eq!(
            total % 0xffff,
            shortening % 0xffff,
            "TCP checksum of segment {n}"
        );
    }
}
