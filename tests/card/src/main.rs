// SPDX-License-Identifier: GPL-2.0

//! usage: card DIRECTORY ID [KEY=VALUE]...
//!
//! Listens on DIRECTORY/{pci,cable,control}N for each port N, and then prints "ready". A further
//! line is the report of a breach. It runs until it is killed.

mod host;

use std::path::Path;
use std::process::ExitCode;

use card::setup::Setup;
use card::Port;

const USAGE_STATUS: u8 = 2;

fn main() -> ExitCode {
    // A thread that died alone would leave a card that half works.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(1);
    }));

    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [directory, id, options @ ..] = &arguments[..] else {
        println!("usage: card DIRECTORY ID [KEY=VALUE]...");
        return USAGE_STATUS.into();
    };
    let setup = match Setup::new(id, options) {
        Ok(setup) => setup,
        Err(error) => {
            println!("{error}");
            return USAGE_STATUS.into();
        }
    };
    let power_on = std::time::Instant::now();
    for (number, port) in Port::all(&setup).into_iter().enumerate() {
        if let Err(error) = host::serve(port, number, Path::new(directory), power_on) {
            println!("cannot listen in {directory}: {error}");
            return ExitCode::FAILURE;
        }
    }
    println!("ready");
    loop {
        std::thread::park();
    }
}
