// SPDX-License-Identifier: GPL-2.0

//! Builds the word that the card writes back to a receive descriptor (manual, section 3.2.3).

use crate::logic::rx::descriptor::RxStatus;

// The status byte.
pub const DD: u8 = 0x01;
pub const EOP: u8 = 0x02;
pub const IXSM: u8 = 0x04;
pub const VP: u8 = 0x08;
pub const TCPCS: u8 = 0x20;
pub const IPCS: u8 = 0x40;

// The errors byte.
pub const CE: u8 = 0x01;
pub const SE: u8 = 0x02;
pub const SEQ: u8 = 0x04;
pub const CXE: u8 = 0x10;
pub const TCPE: u8 = 0x20;
pub const IPE: u8 = 0x40;
pub const RXE: u8 = 0x80;

pub const FRAME_ERRORS: [u8; 5] = [CE, SE, SEQ, CXE, RXE];

#[derive(Clone, Copy, Debug, Default)]
pub struct WriteBack {
    pub len: u16,
    pub status: u8,
    pub errors: u8,
    pub special: u16,
}

impl WriteBack {
    /// A buffer with more of its frame to follow.
    pub fn part(len: u16) -> Self {
        Self {
            len,
            status: DD,
            ..Self::default()
        }
    }

    /// A frame's last buffer.
    pub fn last(len: u16) -> Self {
        Self::part(len).with(EOP, 0)
    }

    pub fn with(self, status: u8, errors: u8) -> Self {
        Self {
            status: self.status | status,
            errors: self.errors | errors,
            ..self
        }
    }

    pub fn encode(self) -> RxStatus {
        // The driver has no use for the packet checksum, so it must not matter.
        let packet_checksum = [0xff; 2];
        let fields = [
            self.len.to_le_bytes(),
            packet_checksum,
            [self.status, self.errors],
            self.special.to_le_bytes(),
        ];
        RxStatus(u64::from_le_bytes(
            fields.as_flattened().try_into().unwrap(),
        ))
    }
}
