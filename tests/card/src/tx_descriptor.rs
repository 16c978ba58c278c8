// SPDX-License-Identifier: GPL-2.0

//! The fields of the three kinds of transmit descriptor.

use crate::ring::Descriptor;

pub(crate) const EOP: u8 = 1 << 0;
pub(crate) const IFCS: u8 = 1 << 1;
/// In a legacy descriptor this is IC.
pub(crate) const TSE: u8 = 1 << 2;
pub(crate) const IC: u8 = 1 << 2;
pub(crate) const RS: u8 = 1 << 3;
pub(crate) const RPS: u8 = 1 << 4;
const DEXT: u8 = 1 << 5;
pub(crate) const VLE: u8 = 1 << 6;
pub(crate) const IDE: u8 = 1 << 7;

pub(crate) const IXSM: u8 = 1 << 0;
pub(crate) const TXSM: u8 = 1 << 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Legacy,
    Context,
    Data,
    Segmented,
    Reserved,
}

/// Where a checksum starts, goes, and ends. An end of 0 is the frame's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: usize,
    pub offset: usize,
    pub end: usize,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Context {
    pub ip: Span,
    pub tu: Span,
    pub is_tcp: bool,
    pub is_ipv4: bool,
    pub paylen: usize,
    pub hdrlen: usize,
    pub mss: usize,
}

impl Descriptor {
    fn field(&self, from: u32, bits: u32) -> usize {
        (self.bits >> from) as usize & ((1 << bits) - 1)
    }

    /// Whether the command has any of those bits.
    pub fn has(&self, bits: u8) -> bool {
        self.field(88, 8) as u8 & bits != 0
    }

    pub fn kind(&self) -> Kind {
        match self.field(84, 4) {
            _ if !self.has(DEXT) => Kind::Legacy,
            0 => Kind::Context,
            1 if self.has(TSE) => Kind::Segmented,
            1 => Kind::Data,
            _ => Kind::Reserved,
        }
    }

    pub fn ends_frame(&self) -> bool {
        self.kind() != Kind::Context && self.has(EOP)
    }

    pub fn length(&self) -> usize {
        match self.kind() {
            Kind::Legacy => self.field(64, 16),
            Kind::Context => 0,
            _ => self.field(64, 20),
        }
    }

    pub fn popts(&self) -> u8 {
        match self.kind() {
            Kind::Data | Kind::Segmented => self.field(104, 2) as u8,
            _ => 0,
        }
    }

    pub fn tag(&self) -> Option<u16> {
        self.has(VLE).then(|| self.field(112, 16) as u16)
    }

    /// CSS and CSO.
    pub fn legacy_span(&self) -> Span {
        Span {
            start: self.field(104, 8),
            offset: self.field(80, 8),
            end: 0,
        }
    }

    pub fn context(&self) -> Context {
        let span = |from| Span {
            start: self.field(from, 8),
            offset: self.field(from + 8, 8),
            end: self.field(from + 16, 16),
        };
        Context {
            ip: span(0),
            tu: span(32),
            is_tcp: self.has(1 << 0),
            is_ipv4: self.has(1 << 1),
            paylen: self.field(64, 20),
            hdrlen: self.field(104, 8),
            mss: self.field(112, 16),
        }
    }
}
