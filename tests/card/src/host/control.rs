// SPDX-License-Identifier: GPL-2.0

//! The tests' socket: a connection brings one line of JSON, and gets one back.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::json;

use super::Slot;

pub fn serve(slot: &Slot, listener: &UnixListener) {
    for stream in listener.incoming().flatten() {
        // A client that has left needs no answer.
        let _ = answer(slot, &stream);
    }
}

fn answer(slot: &Slot, mut stream: &UnixStream) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    let request = serde_json::from_str(&line).map_err(|error| error.to_string());
    let reply = match request.and_then(|request| slot.with(|port, _| port.control(request))) {
        Ok(result) => json!({ "result": result }),
        Err(error) => json!({ "error": error }),
    };
    stream.write_all(format!("{reply}\n").as_bytes())
}
