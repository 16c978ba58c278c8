// SPDX-License-Identifier: GPL-2.0

//! Taking a card over.

use kernel::{new_mutex, new_spinlock_irq, pci, prelude::*};

use super::{
    datapath::{Datapath, IrqMask},
    link::PHY_ADDRESS,
    settings::{self, Settings},
    Adapter, Nic,
};
use crate::{
    hw::{counters::Collector, mac::Mac, Hardware},
    logic::{
        chip::{self, board::BOARDS, wake, Erratum, Feature},
        frame::{self, Address},
        link::phy_board,
        nvm::{Contents, CHECKSUM},
    },
    net::{
        pci::{Function, Probe, UnsetDma},
        registration::{Description, Setup},
        Features, Rtnl,
    },
};

/// VMware's model of the 82545EM does not honour further unicast addresses.
const VMWARE: u16 = 0x15ad;

macro_rules! board_table {
    ($($index:literal)*) => {
        static_assert!([$($index),*].len() == BOARDS.len());
        kernel::pci_device_table!(
            PCI_TABLE,
            (),
            [$((pci::DeviceId::from_id(pci::Vendor::INTEL, BOARDS[$index].device_id as u32), ())),*]
        );
    };
}
board_table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

pub(crate) struct E1000;

impl Probe for E1000 {
    type Data<'bound> = Adapter<'bound>;

    const ID_TABLE: pci::IdTable<()> = &PCI_TABLE;

    fn probe<'bound>(
        function: Function<'bound>,
        dma: UnsetDma<'bound, '_>,
    ) -> Result<impl PinInit<Adapter<'bound>, Error>> {
        let pci = function.device();
        // A forced binding brings no entry of the table, so the IDs decide.
        let board =
            chip::board::identify(pci.vendor_id().as_raw(), pci.device_id()).map_err(|reason| {
                dev_err!(pci, "not supported: {reason}\n");
                ENODEV
            })?;
        let hw = Hardware::new(function, board, crate::NAME)?;
        let eeprom = Rtnl::with(|rtnl| reset_and_read_eeprom(&hw, rtnl))?;
        let dma = dma.with_address_bits(hw.bus.dma_bits())?;

        let wakes = eeprom.enables_wake(hw.chip.has(Feature::Manc), hw.second_port);
        let supported_wake = wake::Events::supported(board.wake, hw.second_port, wakes);
        let default_wake = if wakes {
            supported_wake.0 & wake::Events::MAGIC.0
        } else {
            0
        };

        Ok(try_pin_init!(Adapter {
            settings: Settings::new(wake::Events(default_wake)),
            datapath <- Datapath::new(),
            loopback_test: Default::default(),
            counters: Default::default(),
            mac <- new_mutex!(Mac::new(&hw, station(&hw, &eeprom), eeprom.pause())),
            gate <- new_spinlock_irq!(IrqMask::new()),
            collector <- new_spinlock_irq!(Collector::new(&hw)),
            watchdog <- new_mutex!(super::watchdog::Watchdog::default()),
            had_link: Default::default(),
            eeprom_size: hw.eeprom_size(),
            supported_wake,
            phy_flags: phy_flags(&hw, &eeprom),
            dma,
            hw,
        }))
    }

    fn set_up(setup: &mut Setup<'_, Adapter<'_>>) -> Result {
        let pci = setup.hw.function.device();
        let mut features = settings::default_features();
        let switchable = features | Features::RX_ALL | Features::RX_FCS | Features::LOOPBACK;
        if setup.hw.bus.dma_bits() > 32 {
            features = features | Features::HIGH_DMA;
        }
        let address = setup.mac.lock().config().station;
        setup.describe(&Description {
            address,
            mtu: frame::MIN_MTU..=frame::MAX_MTU,
            features,
            switchable,
            under_vlan: settings::offloads(),
            filters_unicast: pci.subsystem_vendor_id() != VMWARE,
        });
        setup.configure(|_| {});

        let flags = setup.phy_flags;
        setup
            .add_phy(PHY_ADDRESS, flags)
            .inspect_err(|error| match *error {
                ENODEV => dev_err!(pci, "the PHY does not respond\n"),
                _ => dev_err!(pci, "cannot set up the PHY: {error:?}\n"),
            })?;
        Rtnl::with(|rtnl| setup.set_wake_enabled(rtnl, setup.settings.wake.get() != 0));
        Ok(())
    }

    fn registered(dev: &Nic<'_>) {
        let hw = &dev.hw;
        let address = Hex(dev.mac.lock().config().station);
        dev.info(fmt!(
            "Intel {}, {}, address {address}\n",
            hw.board.name,
            format_args!("{}", hw.bus)
        ));
        let kind = match hw.chip.nvm {
            chip::NvmAccess::Eerd => "read-only",
            _ => "MicroWire",
        };
        dev.info(fmt!("{kind} EEPROM, {} words\n", dev.eeprom_size.words()));
        if let Ok(phy) = dev.phy() {
            let (id, revision) = (phy.id(), phy.id() & 0xf);
            let _ = phy.with_driver(|name| {
                dev.info(fmt!("PHY {name}, revision {revision} (ID {id:#010x})\n"))
            });
        }
    }
}

/// Each failure is reported here, once.
fn reset_and_read_eeprom(hw: &Hardware<'_>, rtnl: &Rtnl) -> Result<Contents> {
    let pci = hw.function.device();
    let status = Mac::reset_unowned(hw).and_then(|()| hw.status());
    // Firmware may have left it on. It stays off until there are rings.
    hw.function.set_bus_master(rtnl, false);
    let status = status
        .inspect_err(|error| dev_err!(pci, "the card does not respond to a reset: {error:?}\n"))?;
    if status.fiber {
        dev_err!(pci, "not supported: the card is wired for fiber\n");
        return Err(ENODEV);
    }

    hw.read_eeprom_contents(rtnl).inspect_err(|error| {
        dev_err!(pci, "cannot read the EEPROM: {error:?}\n");
    })
}

/// The card's address. One with a damaged EEPROM gets none, and stays for `ethtool -E` to repair.
fn station(hw: &Hardware<'_>, eeprom: &Contents) -> Address {
    let (pci, sum) = (hw.function.device(), eeprom.sum());
    if sum != CHECKSUM {
        dev_err!(
            pci,
            "bad EEPROM checksum: the words add up to {sum:#06x}, not {CHECKSUM:#06x}; \
             set an address, or repair it with ethtool -E\n"
        );
        return [0; 6];
    }
    let address = eeprom.address(hw.second_port);
    if address[0] & 1 != 0 || address == [0; 6] {
        dev_warn!(
            pci,
            "the EEPROM's address {} is invalid; set another\n",
            Hex(address)
        );
    }
    address
}

fn phy_flags(hw: &Hardware<'_>, eeprom: &Contents) -> u32 {
    let chip = hw.chip;
    [
        (phy_board::REVISION_3, chip.has(Feature::Revision3Phy)),
        (
            phy_board::CLASS_A,
            chip.has(Feature::ClassA) && eeprom.wants_class_a(),
        ),
        (
            phy_board::REVERSES_POLARITY,
            chip.suffers(Erratum::ReversedPolarity),
        ),
        (
            phy_board::STAY_POWERED,
            !chip.has(Feature::Manc) || hw.is_managed(),
        ),
    ]
    .into_iter()
    .fold(
        0,
        |flags, (flag, applies)| if applies { flags | flag } else { flags },
    )
}

/// Shows an address in the usual way.
struct Hex(Address);

impl kernel::fmt::Display for Hex {
    fn fmt(&self, out: &mut kernel::fmt::Formatter<'_>) -> kernel::fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(out, "{a:02x}:{b:02x}:{c:02x}:{d:02x}:{e:02x}:{f:02x}")
    }
}
