// SPDX-License-Identifier: GPL-2.0

//! What ethtool can ask for. A value out of range is refused with the range, and changes nothing.

use core::ops::RangeInclusive;
use kernel::prelude::*;

use super::{counter_names, counters::Counters, self_test, Adapter};
use crate::{
    hw::{counters::Extent, diagnostics},
    logic::{
        csum_flags::CsumFlags,
        itr::FIXED_USECS,
        link::{self, FlowControlPolicy},
        queue_config::RxBuffers,
        ring,
        tx::shares,
    },
    net::{
        cell::Shared,
        ethtool::{Coalescing, Copybreak, Operations, Pause, RingSizes, Statistic},
        phy::LinkSettings,
        Device, Extack, Rtnl,
    },
};

/// The layout of the register dump. The C driver's is 1.
const DUMP_LAYOUT: u32 = 2;

impl Operations for Adapter<'_> {
    type Counters = Counters;

    const VERSION: &'static str = crate::VERSION;
    const STATISTICS: &'static [Statistic<Counters>] = counter_names::STATISTICS;
    const PRIVATE_FLAGS: &'static [&'static str] = &CsumFlags::NAMES;
    const SELF_TESTS: &'static [&'static str] = &self_test::NAMES;
    const RING_SIZES: RangeInclusive<u16> = ring::LIMITS;
    const DUMPED_REGISTERS: usize = diagnostics::DUMPED.len();

    fn counters(dev: &Device<Self>) -> &Counters {
        dev.collect(Extent::All)
    }

    fn private_flags(dev: &Device<Self>) -> u32 {
        dev.settings.chosen_switches().bits()
    }

    fn set_private_flags(dev: &Device<Self>, rtnl: &Rtnl, flags: u32) -> Result {
        dev.settings
            .choose_switches(CsumFlags::from_flags(flags).ok_or(EINVAL)?);
        dev.update_features(rtnl);
        Ok(())
    }

    fn coalescing(dev: &Device<Self>) -> Coalescing {
        let setting = dev.moderation();
        Coalescing {
            adaptive: setting.adaptive,
            usecs: setting.shown_usecs(),
        }
    }

    fn set_coalescing(dev: &Device<Self>, wanted: Coalescing, extack: Extack<'_>) -> Result {
        let Some(setting) = dev.moderation().request(wanted.adaptive, wanted.usecs) else {
            let (least, most) = FIXED_USECS.into_inner();
            return Err(extack.refuse(
                EINVAL,
                fmt!("rx-usecs must be {least} to {most}, 0 for none, or 1, 3 or 4 for adaptive"),
            ));
        };
        dev.set_moderation(setting);
        Ok(())
    }

    fn ring_sizes(dev: &Device<Self>) -> RingSizes {
        let (rx, tx) = dev.datapath.limits(dev, dev.settings.queue_config());
        RingSizes {
            rx: rx.into(),
            tx: tx.into(),
        }
    }

    fn set_ring_sizes(
        dev: &Device<Self>,
        rtnl: &Rtnl,
        wanted: RingSizes,
        extack: Extack<'_>,
    ) -> Result {
        // ethtool sends back a size that the user did not name, and the ring may have cut that one.
        let (shown, old) = (Self::ring_sizes(dev), dev.settings.queue_config());
        let limit = |size, shown, old| match size == shown {
            true => Some(old),
            false => u16::try_from(size)
                .ok()
                .filter(|size| ring::LIMITS.contains(size)),
        };
        let rx = limit(wanted.rx, shown.rx, old.rx_limit);
        let (Some(rx), Some(tx)) = (rx, limit(wanted.tx, shown.tx, old.tx_limit)) else {
            let (least, most) = ring::LIMITS.into_inner();
            return Err(extack.refuse(EINVAL, fmt!("ring sizes must be {least} to {most}")));
        };
        dev.settings.rx_limit.set(rx);
        dev.settings.tx_limit.set(tx);
        dev.reconfigure_queues(rtnl).inspect_err(|_| {
            dev.settings.rx_limit.set(old.rx_limit);
            dev.settings.tx_limit.set(old.tx_limit);
        })
    }

    fn copybreak(dev: &Device<Self>, which: Copybreak) -> u32 {
        dev.copybreak_tunable(which).1.get().into()
    }

    fn set_copybreak(dev: &Device<Self>, which: Copybreak, len: u32) -> Result {
        let (name, setting, most) = dev.copybreak_tunable(which);
        if len > most.into() {
            // The core gives this callback no way to answer the user.
            dev.error(fmt!("{name} must be 0 to {most}\n"));
            return Err(ERANGE);
        }
        setting.set(len as u16);
        Ok(())
    }

    fn pause(dev: &Device<Self>) -> Pause {
        let FlowControlPolicy { negotiate, wanted } = dev.mac.lock().config().pause;
        Pause {
            negotiate,
            rx: wanted.rx,
            tx: wanted.tx,
        }
    }

    fn set_pause(dev: &Device<Self>, rtnl: &Rtnl, Pause { negotiate, rx, tx }: Pause) -> Result {
        let wanted = link::FlowControl { rx, tx };
        dev.set_pause(rtnl, FlowControlPolicy { negotiate, wanted })
    }

    fn set_link_settings(dev: &Device<Self>, rtnl: &Rtnl, wanted: &LinkSettings) -> Result {
        dev.set_link_settings(rtnl, wanted)
    }

    fn renegotiate(dev: &Device<Self>, rtnl: &Rtnl) -> Result {
        dev.renegotiate(rtnl)
    }

    fn wake_modes(dev: &Device<Self>) -> (u32, u32) {
        dev.wake_modes()
    }

    fn set_wake_modes(dev: &Device<Self>, rtnl: &Rtnl, modes: u32) -> Result {
        dev.set_wake_modes(rtnl, modes)
    }

    fn message_level(dev: &Device<Self>) -> u32 {
        dev.settings.message_level.get()
    }

    fn set_message_level(dev: &Device<Self>, level: u32) {
        dev.settings.message_level.set(level);
    }

    fn set_led(dev: &Device<Self>, lit: Option<bool>) {
        dev.configure(|config| config.led = lit);
    }

    fn dump_registers(dev: &Device<Self>, words: &mut [u32]) -> u32 {
        dev.hw.dump_registers(words);
        let pci = dev.hw.function.device();
        DUMP_LAYOUT << 24 | u32::from(pci.revision_id()) << 16 | u32::from(pci.device_id())
    }

    fn eeprom_len(dev: &Device<Self>) -> u16 {
        dev.eeprom_size.words() * 2
    }

    fn eeprom_magic(dev: &Device<Self>) -> u32 {
        let pci = dev.hw.function.device();
        u32::from(pci.device_id()) << 16 | u32::from(pci.vendor_id().as_raw())
    }

    fn read_eeprom(dev: &Device<Self>, rtnl: &Rtnl, offset: u32, bytes: &mut [u8]) -> Result {
        dev.read_eeprom(rtnl, offset, bytes)
    }

    fn write_eeprom(dev: &Device<Self>, rtnl: &Rtnl, offset: u32, bytes: &[u8]) -> Result {
        dev.write_eeprom(rtnl, offset, bytes)
    }

    fn self_test(dev: &Device<Self>, rtnl: &Rtnl, offline: bool, results: &mut [u64]) {
        for (result, passed) in results.iter_mut().zip(dev.self_test(rtnl, offline)) {
            *result = (!passed).into();
        }
    }
}

impl Adapter<'_> {
    /// A copybreak's name, its setting and its highest value.
    fn copybreak_tunable(&self, which: Copybreak) -> (&str, &Shared<u16>, u16) {
        match which {
            Copybreak::Rx => (
                "rx-copybreak",
                &self.settings.rx_copybreak,
                RxBuffers::BSIZE,
            ),
            Copybreak::Tx => (
                "tx-copybreak",
                &self.settings.tx_copybreak,
                shares::MAX_COPY_LEN,
            ),
        }
    }
}
