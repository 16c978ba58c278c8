// SPDX-License-Identifier: GPL-2.0

//! The cards, and what each chip has and lacks.

use serde::Deserialize;

use crate::setup::{named, Bus};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
pub enum Chip {
    #[serde(rename = "82544")]
    I82544,
    #[serde(rename = "82540")]
    I82540,
    #[serde(rename = "82545EM")]
    I82545Em,
    #[serde(rename = "82545GM")]
    I82545Gm,
    #[serde(rename = "82546EB")]
    I82546Eb,
    #[serde(rename = "82546GB")]
    I82546Gb,
}

/// The ways by which a write can reach CTRL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Path {
    Memory,
    Io,
    Shadow,
}

impl Chip {
    /// The 82544 is the older chip, in spite of its number.
    pub fn is_82540_or_later(self) -> bool {
        self != Self::I82544
    }

    pub fn reset_path(self) -> Path {
        match self {
            Self::I82545Gm | Self::I82546Gb => Path::Shadow,
            _ => Path::Io,
        }
    }

    pub fn pci_revision(self) -> u8 {
        match self {
            Self::I82545Em | Self::I82546Eb => 1,
            Self::I82544 | Self::I82540 => 2,
            Self::I82545Gm | Self::I82546Gb => 3,
        }
    }

    pub fn phy_id(self) -> u32 {
        match self {
            Self::I82544 => 0x0141_0c30,
            Self::I82545Gm | Self::I82546Gb => 0x0141_0c25,
            _ => 0x0141_0c23,
        }
    }

    pub fn has_64_bit_bar(self) -> bool {
        self != Self::I82540
    }

    pub fn io_bar(self) -> u32 {
        if self.has_64_bit_bar() {
            4
        } else {
            2
        }
    }

    pub fn has_64k_erratum(self) -> bool {
        matches!(self, Self::I82545Em | Self::I82546Eb)
    }

    pub fn has_mmrbc_erratum(self) -> bool {
        !matches!(self, Self::I82545Gm | Self::I82546Gb)
    }
}

/// A line of cards.txt, which the rig reads too.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: u16,
    pub chip: Chip,
    pub ports: u8,
    /// The first is the default.
    pub buses: Vec<Bus>,
}

impl Card {
    pub fn all() -> impl Iterator<Item = Self> {
        let lines = include_str!("../cards.txt").lines();
        lines.map(|line| Self::parse(line).expect("cards.txt is well formed"))
    }

    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [id, chip, ports, _, buses, ..] = words[..] else {
            return None;
        };
        Some(Self {
            id: u16::from_str_radix(id, 16).ok()?,
            chip: named(chip).ok()?,
            ports: ports.parse().ok()?,
            buses: buses
                .split(',')
                .map(|bus| named(bus).ok())
                .collect::<Option<_>>()?,
        })
    }

    pub fn has_relaxed_ordering_erratum(&self) -> bool {
        matches!(self.id, 0x1099 | 0x10b5)
    }
}
