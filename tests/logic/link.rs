// SPDX-License-Identifier: GPL-2.0

//! Flow control, FIFO levels and spacing, for each speed, duplex and MTU.

use crate::logic::{
    chip::board::{identify, BOARDS},
    link::{next_frame_spacing, FlowControl, FlowControlPolicy, LinkMode, Speed, Watermarks},
};

const OFF: FlowControl = FlowControl {
    rx: false,
    tx: false,
};
const RX: FlowControl = FlowControl {
    rx: true,
    tx: false,
};
const TX: FlowControl = FlowControl {
    rx: false,
    tx: true,
};
const BOTH: FlowControl = FlowControl { rx: true, tx: true };
const PAUSES: [FlowControl; 4] = [OFF, RX, TX, BOTH];
const SPEEDS: [Speed; 3] = [Speed::Mbps10, Speed::Mbps100, Speed::Mbps1000];

/// The link at each speed, negotiated in each way or forced.
fn links(full_duplex: bool) -> impl Iterator<Item = LinkMode> {
    let outcomes = PAUSES.into_iter().map(Some).chain([None]);
    outcomes.flat_map(move |negotiated| {
        SPEEDS.map(|speed| LinkMode {
            speed,
            full_duplex,
            negotiated,
        })
    })
}

#[test]
fn there_are_three_speeds_and_only_gigabit_segments() {
    assert_eq!([10, 100, 1000].map(Speed::from_mbps), SPEEDS.map(Some));
    assert_eq!([0, 2500, u32::MAX].map(Speed::from_mbps), [None; 3]);
    assert_eq!(
        SPEEDS.map(|speed| LinkMode {
            speed,
            ..LinkMode::GIGABIT
        }
        .allows_tso()),
        [false, false, true]
    );
}

#[test]
fn only_a_link_that_was_not_negotiated_is_forced_on_the_mac() {
    assert!(!LinkMode::GIGABIT.is_forced());
    assert!(LinkMode {
        negotiated: None,
        ..LinkMode::GIGABIT
    }
    .is_forced());
}

#[test]
fn half_duplex_never_pauses() {
    for link in links(false) {
        for negotiate in [false, true] {
            assert_eq!(
                link.flow_control(FlowControlPolicy {
                    negotiate,
                    wanted: BOTH
                }),
                OFF,
                "{link:?}"
            );
        }
    }
}

#[test]
fn forced_flow_control_ignores_the_partner() {
    for link in links(true) {
        assert_eq!(
            PAUSES.map(|wanted| link.flow_control(FlowControlPolicy {
                negotiate: false,
                wanted
            })),
            PAUSES
        );
    }
}

#[test]
fn negotiated_flow_control_is_what_was_both_agreed_and_wanted() {
    for link in links(true) {
        let expected = match link.negotiated {
            Some(BOTH) => [OFF, RX, TX, BOTH],
            Some(RX) => [OFF, RX, OFF, RX],
            Some(TX) => [OFF, OFF, TX, TX],
            Some(OFF) | None => [OFF; 4],
        };
        let actual = PAUSES.map(|wanted| {
            link.flow_control(FlowControlPolicy {
                negotiate: true,
                wanted,
            })
        });
        assert_eq!(actual, expected, "{link:?}");
    }
}

#[test]
fn watermarks_leave_room_for_a_frame_on_every_board_at_every_mtu() {
    for board in BOARDS.iter().chain(identify(0x8086, 0x10d3)) {
        let fifo = u32::from(board.chip.rx_fifo_kib) * 1024;
        for mtu in 68..=16_110 {
            let Watermarks { stop, start } = Watermarks::new(board.chip.rx_fifo_kib, mtu);
            let (frame, room) = (u32::from(mtu) + 22, fifo - u32::from(stop));
            let frames = if 4 * frame <= fifo { 2 } else { 1 };
            assert!(
                room >= frames * frame && room >= fifo / 10,
                "{} at {mtu}",
                board.name
            );
            assert!(
                room < (2 * frame).max(fifo / 10) + 8,
                "{} wastes its FIFO at {mtu}",
                board.name
            );
            assert!(0 < start && start < stop);
            assert_eq!(
                (stop % 8, start % 8),
                (0, 0),
                "the registers lack the low bits"
            );
        }
    }
}

#[test]
fn spacing_grows_with_collisions_holds_while_busy_and_ends_when_quiet() {
    let mut spacing = 0;
    let steps = [(); 6].map(|()| {
        spacing = next_frame_spacing(spacing, 2000, 501);
        spacing
    });
    assert_eq!(steps, [40, 50, 60, 70, 80, 80]);
    assert_eq!(next_frame_spacing(0, 2000, 500), 0);
    assert_eq!(next_frame_spacing(60, 2000, 0), 60);
    assert_eq!(next_frame_spacing(60, 1000, 1000), 0);
    assert_eq!(next_frame_spacing(u16::MAX, u64::MAX, u64::MAX), 80);
}
