// SPDX-License-Identifier: GPL-2.0

//! Decodes transmit descriptors from their bytes in memory (manual, sections 3.3.3 to 3.3.7).

use crate::logic::tx::descriptor::TxDescriptor;

/// The manual's names are kept, so that the two can be compared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Context {
    pub ipcss: usize,
    pub ipcso: usize,
    pub ipcse: usize,
    pub tucss: usize,
    pub tucso: usize,
    pub tucse: usize,
    pub paylen: usize,
    pub hdrlen: usize,
    pub mss: usize,
    pub tcp: bool,
    pub ip: bool,
    pub tse: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Data {
    pub address: u64,
    pub len: usize,
    pub eop: bool,
    pub rs: bool,
    pub options: Options,
}

/// What must not change within a frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    pub dext: bool,
    pub ifcs: bool,
    pub tse: bool,
    pub ixsm: bool,
    pub txsm: bool,
    pub vlan: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Decoded {
    Context(Context),
    Data(Data),
}

const COMMAND: usize = 11;
const STATUS: usize = 12;
const POPTS: usize = 13;

/// Panics if a reserved bit is set, or one that this model does not implement.
pub fn decode(descriptor: TxDescriptor) -> Decoded {
    let words = descriptor.0.map(u64::to_le_bytes);
    let bytes = words.as_flattened();
    let word = |at: usize| usize::from(bytes[at]) | usize::from(bytes[at + 1]) << 8;
    let command = |bit: u8| bytes[COMMAND] >> bit & 1 == 1;
    let (dext, dtyp) = (command(5), bytes[10] >> 4);
    let len = word(8) | usize::from(bytes[10] & 0xf) << 16;
    assert_eq!(bytes[STATUS], 0, "the status must start clear");
    assert!(!command(4) && !command(7), "RPS or IDE is set");

    if dext && dtyp == 0 {
        assert!(!command(6), "a reserved TUCMD bit is set");
        return Decoded::Context(Context {
            ipcss: bytes[0].into(),
            ipcso: bytes[1].into(),
            ipcse: word(2),
            tucss: bytes[4].into(),
            tucso: bytes[5].into(),
            tucse: word(6),
            paylen: len,
            hdrlen: bytes[13].into(),
            mss: word(14),
            tcp: command(0),
            ip: command(1),
            tse: command(2),
        });
    }

    if dext {
        assert_eq!((dtyp, bytes[POPTS] >> 2), (1, 0), "reserved DTYP or POPTS");
    } else {
        assert_eq!(
            (bytes[10], bytes[13], command(2)),
            (0, 0, false),
            "legacy CSO, CSS or IC"
        );
    }
    Decoded::Data(Data {
        address: descriptor.0[0],
        len,
        eop: command(0),
        rs: command(3),
        options: Options {
            dext,
            ifcs: command(1),
            tse: command(2),
            ixsm: bytes[POPTS] & 1 != 0,
            txsm: bytes[POPTS] & 2 != 0,
            vlan: command(6).then_some(word(14) as u16),
        },
    })
}

/// The data descriptors among `descriptors`.
pub fn data(descriptors: &[TxDescriptor]) -> Vec<Data> {
    let data = |&descriptor| match decode(descriptor) {
        Decoded::Data(data) => Some(data),
        Decoded::Context(_) => None,
    };
    descriptors.iter().filter_map(data).collect()
}
