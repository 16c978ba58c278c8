// SPDX-License-Identifier: GPL-2.0

//! A verdict is believed exactly when the card gave it cleanly, for a header that is really there.

use crate::{
    logic::{csum_flags::CsumFlags, rx::checksum::Checked},
    model::{
        ip_header::{IpHeader, TCP, UDP},
        rx_descriptor::{WriteBack, FRAME_ERRORS, IPCS, IPE, IXSM, TCPCS, TCPE},
    },
};

pub const RX_IP4: u32 = 0b001_000;
pub const RX_TCP4: u32 = 0b010_000;
pub const RX_UDP4: u32 = 0b100_000;
pub const ALL: u32 = 0b111_111;

/// `flags` are the private flags, and `master` is `ethtool -K rx`.
pub fn check(frame: &[u8], flags: u32, master: bool, card: WriteBack) {
    let in_force = CsumFlags::from_flags(flags).unwrap().under(true, master);
    let void = card.status & IXSM != 0 || FRAME_ERRORS.iter().any(|bit| card.errors & bit != 0);
    let expected = match IpHeader::find(frame) {
        Some(ip) if master && !void => believed(frame, ip, flags, card),
        _ => Checked::default(),
    };
    assert_eq!(Checked::new(card.encode(), in_force, frame), expected);
}

fn believed(frame: &[u8], ip: IpHeader, flags: u32, card: WriteBack) -> Checked {
    let (ip_failed, transport_failed) = (card.errors & IPE != 0, card.errors & TCPE != 0);
    let has_udp_sum = frame
        .get(ip.end + 6..ip.end + 8)
        .is_some_and(|sum| sum != [0, 0]);
    let wanted = |flag| !ip.v4 || flags & flag != 0;
    let ip4 = ip.v4 && wanted(RX_IP4);
    let tcp = ip.protocol == Some(TCP) && wanted(RX_TCP4) && !ip_failed;
    let udp = ip.protocol == Some(UDP) && wanted(RX_UDP4) && !ip_failed && has_udp_sum;
    let csum_ok = (tcp || udp) && card.status & TCPCS != 0 && !transport_failed;
    Checked {
        ip4: ip4 && card.status & IPCS != 0 && !ip_failed,
        tcp4: csum_ok && ip.v4 && tcp,
        udp4: csum_ok && ip.v4 && udp,
        csum_ok,
        bad: (ip4 && ip_failed) || ((tcp || udp) && transport_failed),
    }
}
