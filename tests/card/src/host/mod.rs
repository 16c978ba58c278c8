// SPDX-License-Identifier: GPL-2.0

//! The threads and sockets that join a port to QEMU and to the tests.

mod cable;
mod control;
mod intx;
mod vfio;

use std::io;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::mpsc::{sync_channel, SyncSender};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;
use std::time::Instant;

use card::{Port, Time};

use intx::Intx;

/// Frames that QEMU has yet to take. The port must not wait for it, as it may be waiting for us.
const BACKLOG: usize = 8192;

struct Plugged {
    port: Port,
    intx: Intx,
    /// When the clock's thread will next wake by itself.
    alarm: Time,
    breach_reported: bool,
}

struct Slot {
    plugged: Mutex<Plugged>,
    alarm_moved: Condvar,
    number: usize,
    power_on: Instant,
    to_cable: SyncSender<Vec<u8>>,
}

impl Slot {
    /// Brings the port up to the present, works on it, and passes on what came of that.
    fn with<T>(&self, work: impl FnOnce(&mut Port, &mut Intx) -> T) -> T {
        let plugged = &mut *self.plugged.lock().unwrap();
        plugged.port.advance(self.power_on.elapsed());
        let result = work(&mut plugged.port, &mut plugged.intx);
        self.publish(plugged);
        if let Some(due) = plugged.port.next_event().filter(|due| *due < plugged.alarm) {
            plugged.alarm = due;
            self.alarm_moved.notify_one();
        }
        result
    }

    fn publish(&self, plugged: &mut Plugged) {
        plugged.intx.follow(plugged.port.line());
        for frame in plugged.port.take_delivered() {
            // A full backlog drops frames, as a busy switch does.
            let _ = self.to_cable.try_send(frame);
        }
        if let Some(report) = plugged
            .port
            .rules
            .fatal
            .as_ref()
            .filter(|_| !plugged.breach_reported)
        {
            println!(
                "{report}{}",
                if self.number == 0 {
                    ""
                } else {
                    ", on the second port"
                }
            );
            plugged.breach_reported = true;
        }
    }

    fn keep_time(&self) {
        let mut plugged = self.plugged.lock().unwrap();
        loop {
            plugged.port.advance(self.power_on.elapsed());
            self.publish(&mut plugged);
            plugged.alarm = plugged.port.next_event().unwrap_or(Time::MAX);
            // Never so briefly that the guest's accesses find the lock always taken.
            let wait = plugged
                .alarm
                .saturating_sub(self.power_on.elapsed())
                .max(Time::from_micros(20));
            plugged = self.alarm_moved.wait_timeout(plugged, wait).unwrap().0;
        }
    }
}

pub fn serve(port: Port, number: usize, directory: &Path, power_on: Instant) -> io::Result<()> {
    let listen = |name| UnixListener::bind(directory.join(format!("{name}{number}")));
    let (pci, cable, control) = (listen("pci")?, listen("cable")?, listen("control")?);
    let (to_cable, from_card) = sync_channel(BACKLOG);
    let plugged = Plugged {
        port,
        intx: Intx::default(),
        alarm: Time::ZERO,
        breach_reported: false,
    };
    let slot = Arc::new(Slot {
        plugged: Mutex::new(plugged),
        alarm_moved: Condvar::new(),
        number,
        power_on,
        to_cable,
    });
    let [for_pci, for_cable, for_control] = [(); 3].map(|()| slot.clone());
    // These end with an error when QEMU goes, and the rig tells why it went.
    spawn(move || vfio::serve(&for_pci, pci));
    spawn(move || cable::serve(&for_cable, &cable, from_card));
    spawn(move || control::serve(&for_control, &control));
    spawn(move || slot.keep_time());
    Ok(())
}
