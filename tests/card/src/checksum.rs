// SPDX-License-Identifier: GPL-2.0

//! Internet checksums: inserting them, and checking the received ones.

use crate::registers::*;
use crate::tx_descriptor::Span;
use crate::Port;

const IPOFL: u32 = 1 << 8;
const TUOFL: u32 = 1 << 9;
const IPV6OFL: u32 = 1 << 10;

pub(crate) const IPV4: u16 = 0x0800;
pub(crate) const IPV6: u16 = 0x86dd;
const TCP: u8 = 6;
const UDP: u8 = 17;

pub(crate) fn be16(bytes: &[u8], at: usize) -> Option<u16> {
    bytes
        .get(at..)?
        .first_chunk()
        .copied()
        .map(u16::from_be_bytes)
}

pub(crate) fn put16(bytes: &mut [u8], at: usize, value: u16) -> Option<()> {
    *bytes.get_mut(at..)?.first_chunk_mut()? = value.to_be_bytes();
    Some(())
}

/// The one's complement sum.
pub(crate) fn sum(bytes: &[u8], seed: u16) -> u16 {
    let word = |pair: &[u8]| (u64::from(pair[0]) << 8) | u64::from(*pair.get(1).unwrap_or(&0));
    let mut total = u64::from(seed) + bytes.chunks(2).map(word).sum::<u64>();
    while total > 0xffff {
        total = (total & 0xffff) + (total >> 16);
    }
    total as u16
}

/// What is in the field beforehand counts too.
pub(crate) fn insert(bytes: &mut [u8], span: Span) {
    let end = if span.end == 0 {
        bytes.len()
    } else {
        bytes.len().min(span.end + 1)
    };
    if let Some(covered) = bytes.get(span.start..end) {
        let checksum = !sum(covered, 0);
        put16(
            bytes,
            span.offset,
            if checksum == 0 { 0xffff } else { checksum },
        );
    }
}

/// For each checksum, whether it is right, or None if it was not checked.
#[derive(Default)]
pub(crate) struct Verdict {
    pub ip: Option<bool>,
    pub tu: Option<bool>,
}

impl Port {
    /// `frame` is without its FCS.
    pub(crate) fn check_checksums(&self, frame: &[u8]) -> Verdict {
        let on = |bit| self.regs.has(RXCSUM, bit);
        let verdict = match self.payload(frame) {
            Some((IPV4, packet)) => check_ipv4(packet),
            Some((IPV6, packet)) if on(IPV6OFL) && self.chip.is_82540_or_later() => {
                check_ipv6(packet)
            }
            _ => None,
        };
        let Verdict { ip, tu } = verdict.unwrap_or_default();
        Verdict {
            ip: ip.filter(|_| on(IPOFL)),
            tu: tu.filter(|_| on(TUOFL)),
        }
    }
}

fn check_ipv4(packet: &[u8]) -> Option<Verdict> {
    let first = *packet.first()?;
    let header = packet.get(..usize::from(first & 15) * 4)?;
    if first >> 4 != 4 || header.len() < 20 {
        return None;
    }
    let is_whole = be16(header, 6)? & 0x3fff == 0;
    let payload = packet
        .get(header.len()..be16(header, 2)?.into())
        .filter(|_| is_whole);
    Some(Verdict {
        ip: Some(sum(header, 0) == 0xffff),
        tu: payload.and_then(|payload| check_transport(header[9], &header[12..20], payload)),
    })
}

fn check_ipv6(packet: &[u8]) -> Option<Verdict> {
    let payload = packet.get(40..40 + usize::from(be16(packet, 4)?))?;
    Some(Verdict {
        ip: None,
        tu: check_transport(packet[6], &packet[8..40], payload),
    })
}

fn check_transport(protocol: u8, addresses: &[u8], payload: &[u8]) -> Option<bool> {
    let has_checksum = match protocol {
        TCP => payload.len() >= 20,
        UDP => be16(payload, 6)? != 0,
        _ => false,
    };
    let pseudo_header = sum(addresses, sum(&[0, protocol], payload.len() as u16));
    has_checksum.then(|| sum(payload, pseudo_header) == 0xffff)
}
