// SPDX-License-Identifier: GPL-2.0

//! The cards, by their PCI device IDs.

use super::{Chip, I82540, I82544, I82545, I82545_REV3, I82546, I82546_REV3, I82574};

/// Which ports of a card can wake the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WakePorts {
    None,
    /// The first port, and the second if the EEPROM enables it.
    Usual,
    /// Only a first port that the EEPROM enables, and not on unicast frames.
    FirstWithoutUnicast,
}

/// One PCI device ID.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Board {
    pub(crate) device_id: u16,
    pub(crate) name: &'static str,
    pub(crate) chip: &'static Chip,
    pub(crate) wake: WakePorts,
    /// Erratum: relaxed ordering causes parity errors in a PCI slot.
    pub(crate) needs_strict_ordering: bool,
}

const fn board(device_id: u16, name: &'static str, chip: &'static Chip) -> Board {
    Board {
        device_id,
        name,
        chip,
        wake: WakePorts::Usual,
        needs_strict_ordering: false,
    }
}

impl Board {
    const fn waking(mut self, wake: WakePorts) -> Self {
        self.wake = wake;
        self
    }

    const fn strictly_ordered(mut self) -> Self {
        self.needs_strict_ordering = true;
        self
    }
}

/// Gives the macro `$use` the cards that the driver claims, so that the PCI table needs no list of
/// its own. They are those with a Marvell copper PHY behind `MDIC`.
macro_rules! with_boards {
    ($use:ident) => {
        $use! {
            0x1008 "82544EI" I82544;
            0x100c "82544GC" I82544;
            0x100d "82544GC LOM" I82544;
            0x100e "82540EM" I82540;
            0x1015 "82540EM LOM" I82540;
            0x1016 "82540EP LOM" I82540;
            0x1017 "82540EP" I82540;
            0x101e "82540EP LP" I82540;
            0x100f "82545EM" I82545, waking(WakePorts::None);
            0x1026 "82545GM" I82545_REV3;
            0x1010 "82546EB" I82546;
            0x101d "82546EB quad-port" I82546, waking(WakePorts::None);
            0x1079 "82546GB" I82546_REV3;
            0x108a "82546GB PCIe" I82546_REV3, waking(WakePorts::None);
            0x1099 "82546GB quad-port" I82546_REV3, waking(WakePorts::None), strictly_ordered();
            0x10b5 "82546GB quad-port KSP3" I82546_REV3,
                waking(WakePorts::FirstWithoutUnicast), strictly_ordered();
        }
    };
}
#[allow(unused_imports)]
pub(crate) use with_boards;

macro_rules! board_list {
    ($($id:literal $name:literal $chip:ident $(, $option:ident $arguments:tt)*;)*) => {
        pub(crate) const BOARDS: &[Board] = &[$(board($id, $name, &$chip)$(.$option$arguments)*),*];
    };
}
with_boards!(board_list);

/// QEMU's `e1000e` model, which checks checksums and really resets. Taken only on request.
const TEST_AID: Board = board(0x10d3, "82574L (test aid)", &I82574).waking(WakePorts::None);

const INTEL: u16 = 0x8086;

/// Finds the board with these PCI IDs, or says why it is not supported.
pub(crate) fn identify(vendor_id: u16, device_id: u16) -> Result<&'static Board, &'static str> {
    let known = BOARDS.iter().chain([&TEST_AID]);
    match known.into_iter().find(|board| board.device_id == device_id) {
        _ if vendor_id != INTEL => Err("it is not an Intel device"),
        Some(board) => Ok(board),
        None => Err(match device_id {
            0x1000 => "the 82542 has another register map and no PHY",
            0x1004 => "the 82543 has no MDIO controller",
            0x1001 | 0x1009 | 0x1011 | 0x1012 | 0x1027 | 0x107a => "it is a fiber card",
            0x1028 | 0x107b => "it is a SerDes card",
            0x1013 | 0x1014 | 0x1018..=0x101a | 0x1075..=0x1078 | 0x107c => {
                "the 82541 and 82547 have an Intel IGP PHY"
            }
            0x2e6e => "the CE4100 has an external PHY and no EEPROM",
            _ => "it is not an 8254x",
        }),
    }
}
