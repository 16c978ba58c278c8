// SPDX-License-Identifier: GPL-2.0

//! Executes transmit descriptors: checksum insertion and segmentation (manual, 3.5 and 3.6).

use super::{
    checksum::{add, get16, get32, put16, sum},
    tx_descriptor::{self, Context, Decoded, Options},
};
use crate::logic::tx::descriptor::TxDescriptor;

/// The buffers that are mapped for the device.
#[derive(Default)]
pub struct Memory(Vec<(u64, Vec<u8>)>);

impl Memory {
    pub fn map(&mut self, address: u64, bytes: &[u8]) {
        self.0.push((address, bytes.to_vec()));
    }

    pub fn buffers(&self) -> usize {
        self.0.len()
    }

    pub fn gather(&self, descriptors: &[TxDescriptor]) -> Vec<u8> {
        let data = tx_descriptor::data(descriptors);
        let pieces: Vec<_> = data.iter().map(|d| self.read(d.address, d.len)).collect();
        pieces.concat()
    }

    fn read(&self, address: u64, len: usize) -> &[u8] {
        let within = self.0.iter().find_map(|(start, bytes)| {
            let offset = address.checked_sub(*start)? as usize;
            bytes.get(offset..)?.get(..len)
        });
        within.unwrap_or_else(|| panic!("{len} bytes at {address:#x} are not mapped"))
    }
}

/// Assumes the worst of silicon: it has one context, and segmenting uses that up.
#[derive(Default)]
pub struct Transmitter {
    context: Option<Context>,
}

impl Transmitter {
    /// Returns the frames that the descriptors of one packet put on the wire, without their FCS.
    pub fn send(&mut self, descriptors: &[TxDescriptor], memory: &Memory) -> Vec<Vec<u8>> {
        if let Decoded::Context(context) = tx_descriptor::decode(descriptors[0]) {
            self.context = Some(context);
        }
        let options = tx_descriptor::data(descriptors)[0].options;
        let packet = memory.gather(descriptors);
        if !options.dext {
            return vec![packet];
        }

        let context = self.context.expect("an offload without a context");
        assert_eq!(context.tse, options.tse, "the wrong kind of context");
        let mut frames = if options.tse {
            self.context = None;
            segment(&context, &packet)
        } else {
            vec![packet]
        };
        for frame in &mut frames {
            insert_checksums(&context, options, frame);
        }
        frames
    }
}

fn segment(context: &Context, packet: &[u8]) -> Vec<Vec<u8>> {
    const FIN_AND_PSH: u8 = 0x09;
    assert!(context.tcp && context.ip, "only TCP over IPv4 is modelled");
    let (header, payload) = packet.split_at(context.hdrlen);
    assert_eq!(payload.len(), context.paylen, "PAYLEN");
    let (ip, tcp) = (context.ipcss, context.tucss);
    assert_eq!(get16(header, ip + 2), 0, "the prototype's total length");

    let segment = |(n, piece): (usize, &[u8])| {
        let mut frame = [header, piece].concat();
        let (len, sent) = (frame.len(), n * context.mss);
        put16(&mut frame, ip + 2, (len - ip) as u16);
        put16(
            &mut frame,
            ip + 4,
            get16(header, ip + 4).wrapping_add(n as u16),
        );
        let sequence = get32(header, tcp + 4).wrapping_add(sent as u32);
        frame[tcp + 4..tcp + 8].copy_from_slice(&sequence.to_be_bytes());
        if sent + piece.len() < payload.len() {
            frame[tcp + 13] &= !FIN_AND_PSH;
        }
        let seed = add(get16(header, context.tucso), (len - tcp) as u16);
        put16(&mut frame, context.tucso, seed);
        frame
    };
    payload
        .chunks(context.mss)
        .enumerate()
        .map(segment)
        .collect()
}

fn insert_checksums(context: &Context, options: Options, frame: &mut [u8]) {
    // The field's old value is part of the sum. An end of zero is the end of the frame.
    let mut insert = |start: usize, field: usize, end: usize| {
        let end = if end == 0 { frame.len() - 1 } else { end };
        put16(frame, field, !sum(&frame[start..=end]));
    };
    if options.txsm {
        insert(context.tucss, context.tucso, context.tucse);
    }
    if options.ixsm {
        assert!(context.ip, "IXSM with an IPv6 context");
        insert(context.ipcss, context.ipcso, context.ipcse);
    }
}
