// SPDX-License-Identifier: GPL-2.0

//! Wake-on-LAN as ethtool sees it.

use kernel::prelude::*;

use crate::{
    logic::chip::wake::Events,
    net::{ethtool::wake, NetDevice},
};

/// ethtool's modes, with their letters and the card's filters.
const MODES: [(u32, &str, Events); 4] = [
    (wake::UNICAST, "u", Events::UNICAST),
    (wake::MULTICAST, "m", Events::MULTICAST),
    (wake::BROADCAST, "b", Events::BROADCAST),
    (wake::MAGIC, "g", Events::MAGIC),
];

pub(super) fn modes(events: Events) -> u32 {
    let matching = MODES.iter().filter(|(.., filter)| events.contains(*filter));
    matching.fold(0, |modes, (mode, ..)| modes | mode)
}

/// The filters for the `wanted` modes, if all are `supported`.
pub(super) fn events(dev: &NetDevice, wanted: u32, supported: Events) -> Result<Events> {
    if wanted & !modes(supported) != 0 {
        let offered = |(_, letter, filter)| {
            if supported.contains(filter) {
                letter
            } else {
                ""
            }
        };
        let [u, m, b, g] = MODES.map(offered);
        dev.error(fmt!("this port's Wake-on-LAN modes are: d{u}{m}{b}{g}\n"));
        return Err(EINVAL);
    }
    let chosen = MODES.iter().filter(|(mode, ..)| wanted & mode != 0);
    Ok(Events(chosen.fold(0, |all, (.., filter)| all | filter.0)))
}
