// SPDX-License-Identifier: GPL-2.0

//! The scanner, which sees the ring bit by bit, agrees with a reading of the whole of it.

use crate::{
    logic::{
        queue_config::RxBuffers,
        rx::chain::{Chain, Rules, RxError, Scanner},
    },
    model::rx_descriptor::{WriteBack, DD, EOP, FRAME_ERRORS},
};

const LONGEST_CHAIN: usize = 9;

/// Every finished chain in `ring`, when `step` more descriptors are posted each time that the
/// scanner finds none. Reading beyond the posted descriptors panics.
pub fn scan(rules: Rules, ring: &[WriteBack], step: usize) -> Vec<Chain> {
    let (mut scanner, mut chains) = (Scanner::default(), Vec::new());
    let (mut front, mut end) = (0, 0);
    loop {
        let posted = &ring[front..end];
        let plain = posted
            .first()
            .and_then(|front| scanner.plain_len(&rules, front.encode()));
        let next = scanner.next(&rules, posted.len() as u16, |n| {
            posted[usize::from(n)].encode()
        });
        let sound = next.filter(|chain| chain.buffers == 1 && !chain.status.is_damaged());
        assert_eq!(plain, sound.and_then(|chain| chain.len.ok()));
        match next {
            Some(chain) => {
                assert_ne!(chain.buffers, 0, "the ring would never advance");
                front += usize::from(chain.buffers);
                chains.push(chain);
            }
            None if end == ring.len() => return chains,
            None => end = ring.len().min(end + step),
        }
    }
}

pub fn check(rules: Rules, ring: &[WriteBack], step: usize) {
    let ends_frame = |buffer: &WriteBack| buffer.status & EOP != 0;
    let finished = ring.split(|buffer| buffer.status & DD == 0).next().unwrap();
    let mut expected = Vec::new();
    for frame in finished.split_inclusive(ends_frame) {
        for (n, buffers) in frame.chunks(LONGEST_CHAIN).enumerate() {
            let last = buffers.last().unwrap();
            if ends_frame(last) || buffers.len() == LONGEST_CHAIN {
                expected.push(Chain {
                    buffers: buffers.len() as u16,
                    first_len: length(&buffers[0]),
                    status: last.encode(),
                    len: if n == 0 {
                        delivered(rules, buffers)
                    } else {
                        Err(RxError::Remainder)
                    },
                });
            }
        }
    }
    assert_eq!(scan(rules, ring, step), expected);
}

fn delivered(rules: Rules, buffers: &[WriteBack]) -> Result<u16, RxError> {
    let last = buffers.last().unwrap();
    if last.status & EOP == 0 || buffers.iter().any(|buffer| length(buffer) > 2048) {
        return Err(RxError::Malformed);
    }
    let with_fcs: u16 = buffers.iter().map(length).sum();
    if length(&buffers[0]) < 14 || with_fcs < 14 + 4 {
        return Err(RxError::TooShort);
    }
    if !rules.accept_all && FRAME_ERRORS.iter().any(|bit| last.errors & bit != 0) {
        return Err(RxError::Damaged);
    }
    if rules.buffers == RxBuffers::Standard && with_fcs > 1522 {
        return Err(RxError::TooLong);
    }
    Ok(with_fcs - if rules.keep_fcs { 0 } else { 4 })
}

/// bhyve reports a full last buffer as empty.
fn length(buffer: &WriteBack) -> u16 {
    let is_full = buffer.len == 0 && buffer.status & EOP != 0;
    if is_full {
        2048
    } else {
        buffer.len
    }
}
