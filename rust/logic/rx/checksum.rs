// SPDX-License-Identifier: GPL-2.0

//! What to make of the status that the device gives a received frame's checksums.

use super::descriptor::{CsumStatus, RxStatus};
use crate::logic::{
    csum_flags::CsumFlags,
    frame::{self, Ip, Transport},
};

/// The checksums that the device checked while their flag was on.
///
/// A bad one never drops the frame: the stack checks it again and decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Checked {
    pub(crate) ip4: bool,
    pub(crate) tcp4: bool,
    pub(crate) udp4: bool,
    /// The stack need not check the transport checksum.
    pub(crate) csum_ok: bool,
    pub(crate) bad: bool,
}

impl Checked {
    /// Judges the frame that starts with `head`. The device cannot tell TCP from UDP.
    pub(crate) fn new(status: RxStatus, flags: CsumFlags, head: &[u8]) -> Self {
        let mut checked = Self::default();
        let Some(ip) = status.has_csum_status().then(|| Ip::parse(head)).flatten() else {
            return checked;
        };

        if ip.v4 && flags.has(CsumFlags::RX_IP4) {
            checked.ip4 = status.ip_csum() == CsumStatus::Good;
            checked.bad = status.ip_csum() == CsumStatus::Bad;
        }

        let flag = match (ip.transport, ip.v4) {
            (Transport::Other, _) => return checked,
            (_, false) => CsumFlags::RX_IPV6,
            (Transport::Tcp, true) => CsumFlags::RX_TCP4,
            (Transport::Udp, true) => CsumFlags::RX_UDP4,
        };
        // A UDP sum of zero means that there is none, whatever the device made of it.
        let udp_field = usize::from(ip.end) + usize::from(frame::UDP_CHECKSUM);
        let absent =
            ip.transport == Transport::Udp && frame::be16(head, udp_field).unwrap_or(0) == 0;
        if !flags.has(flag) || absent || status.ip_csum() == CsumStatus::Bad {
            return checked;
        }

        checked.csum_ok = status.transport_csum() == CsumStatus::Good;
        checked.bad |= status.transport_csum() == CsumStatus::Bad;
        checked.tcp4 = checked.csum_ok && flag == CsumFlags::RX_TCP4;
        checked.udp4 = checked.csum_ok && flag == CsumFlags::RX_UDP4;
        checked
    }
}
