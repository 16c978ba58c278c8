// SPDX-License-Identifier: GPL-2.0

//! The partner's side of the cable, as QEMU's stream netdev: each frame follows its length.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::sync::mpsc::Receiver;

use super::Slot;

pub fn serve(slot: &Slot, listener: &UnixListener, from_card: Receiver<Vec<u8>>) -> io::Result<()> {
    let (mut stream, _) = listener.accept()?;
    let mut from_hub = BufReader::with_capacity(1 << 16, stream.try_clone()?);
    std::thread::spawn(move || {
        from_card.iter().try_for_each(|frame| {
            stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &frame[..]].concat())
        })
    });
    loop {
        let mut length = [0; 4];
        from_hub.read_exact(&mut length)?;
        let mut frame = vec![0; u32::from_be_bytes(length) as usize];
        from_hub.read_exact(&mut frame)?;
        slot.with(|port, _| port.send_to_card(frame));
    }
}
