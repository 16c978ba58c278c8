// SPDX-License-Identifier: GPL-2.0

//! Adaptive interrupt moderation: choosing the interval from the traffic.

use crate::logic::queue_config::RxBuffers;

/// The traffic that one interrupt dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sample {
    pub(crate) rx_frames: u32,
    pub(crate) rx_bytes: u32,
    pub(crate) tx_frames: u32,
}

/// Chooses the interval from how many frames go one way per interrupt.
///
/// Request and reply brings one frame per interrupt however long the interval is, so waiting only
/// adds delay. A stream brings more the longer we wait, so waiting saves interrupts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AdaptiveItr {
    /// A running average of frames per interrupt, in sixteenths.
    depth: u32,
    streaming: bool,
    trial: Trial,
    usecs: u16,
}

impl AdaptiveItr {
    pub(crate) const LATENCY_USECS: u16 = 20;
    pub(crate) const MIXED_USECS: u16 = 70;
    pub(crate) const BULK_USECS: u16 = 250;

    const ONE: u32 = 16;
    /// Counting no higher lets a few quiet interrupts outweigh any burst.
    const MAX_FRAMES: u32 = 16;

    pub(crate) const fn new() -> Self {
        Self {
            depth: Self::ONE,
            streaming: false,
            trial: Trial::new(),
            usecs: Self::LATENCY_USECS,
        }
    }

    pub(crate) fn usecs(&self) -> u16 {
        self.usecs
    }

    /// Takes one interrupt's traffic and returns the interval to use from now on.
    ///
    /// `clock` gives nanoseconds since any fixed moment, and is seldom read.
    pub(crate) fn update(
        &mut self,
        sample: Sample,
        rx_buffers: u16,
        clock: impl FnOnce() -> u64,
    ) -> u16 {
        let frames = sample.rx_frames.max(sample.tx_frames);
        if frames == 0 {
            return self.usecs;
        }
        let latest = frames.min(Self::MAX_FRAMES) * Self::ONE;
        self.depth = self.depth.wrapping_mul(3).wrapping_add(latest) / 4;

        // Each step down needs less than the step up did, so that a steady load settles.
        self.streaming = self.depth >= if self.streaming { 3 } else { 4 } * Self::ONE;
        if !self.streaming {
            self.trial.end_stream();
        }
        let wanted = match self.usecs {
            _ if self.streaming && self.trial.is_patient(frames, clock) => Self::BULK_USECS,
            _ if self.depth < Self::ONE * 5 / 4 => Self::LATENCY_USECS,
            Self::LATENCY_USECS if self.depth < Self::ONE * 3 / 2 => Self::LATENCY_USECS,
            _ => Self::MIXED_USECS,
        };
        // Either bound will do: should the pace suddenly rise, the card's FIFO takes the excess.
        let half_ring = u64::from(rx_buffers / 2) * u64::from(self.usecs);
        let at_this_pace = half_ring / (u64::from(sample.rx_frames) + 1);
        let safe = Self::half_ring_usecs(sample, rx_buffers).max(at_this_pace);
        self.usecs = [Self::BULK_USECS, Self::MIXED_USECS]
            .into_iter()
            .find(|&usecs| usecs <= wanted && u64::from(usecs) <= safe)
            .unwrap_or(Self::LATENCY_USECS);
        self.usecs
    }

    /// How soon a gigabit wire could fill half the receive ring with frames like these.
    fn half_ring_usecs(sample: Sample, rx_buffers: u16) -> u64 {
        const WIRE_OVERHEAD: u64 = 24;
        const BYTES_PER_USEC: u64 = 125;
        // A sender's own stream paces the acknowledgements, which are fewer than its frames.
        if sample.rx_frames <= sample.tx_frames / 4 * 3 {
            return u64::MAX;
        }
        let average = sample.rx_bytes.checked_div(sample.rx_frames).unwrap_or(0);
        let per_buffer = average.min(RxBuffers::BSIZE.into());
        (u64::from(per_buffer) + WIRE_OVERHEAD) * u64::from(rx_buffers / 2) / BYTES_PER_USEC
    }
}

/// Finds out by experiment whether a stream bears the long interval.
///
/// One that fills the wire or the CPU does. One that waits for its window looks the same in any
/// single interrupt, but each wait lengthens its round trip, and so slows it down.
#[derive(Clone, Copy, Debug)]
struct Trial {
    /// The round that is being timed, if any.
    round: Option<Round>,
    /// How many more rounds get the short interval. At none, the long one is on trial.
    brisk_rounds: u8,
    /// The least nanoseconds a frame in the last brisk rounds.
    best_pace: u64,
    /// The rounds to stay brisk for after the next failure.
    backoff: u8,
}

#[derive(Clone, Copy, Debug)]
struct Round {
    began_nanos: u64,
    frames: u32,
    interrupts: u8,
}

impl Trial {
    const INTERRUPTS_PER_ROUND: u8 = 16;
    const MAX_BACKOFF: u8 = 32;

    /// The other end may run trials too, each of which slows two of our rounds at most.
    const COMPARED_ROUNDS: u8 = 3;

    const fn new() -> Self {
        Self {
            round: None,
            brisk_rounds: Self::COMPARED_ROUNDS,
            best_pace: u64::MAX,
            backoff: 8,
        }
    }

    /// The backoff stays, since the next stream is likely to be of the same kind.
    fn end_stream(&mut self) {
        self.round = None;
        self.stay_brisk(self.brisk_rounds);
    }

    fn stay_brisk(&mut self, rounds: u8) {
        self.brisk_rounds = rounds.max(Self::COMPARED_ROUNDS);
        self.best_pace = u64::MAX;
    }

    /// Takes one interrupt's frames, and says whether to use the long interval.
    fn is_patient(&mut self, frames: u32, clock: impl FnOnce() -> u64) -> bool {
        match &mut self.round {
            Some(round) if round.interrupts < Self::INTERRUPTS_PER_ROUND - 1 => {
                round.interrupts += 1;
                round.frames = round.frames.saturating_add(frames);
            }
            _ => self.next_round(frames, clock()),
        }
        self.brisk_rounds == 0
    }

    #[cold]
    fn next_round(&mut self, frames: u32, now_nanos: u64) {
        let next = Round {
            began_nanos: now_nanos,
            frames: 0,
            interrupts: 0,
        };
        let Some(round) = self.round.replace(next) else {
            return;
        };
        let frames = u64::from(round.frames) + u64::from(frames);
        let pace = now_nanos.saturating_sub(round.began_nanos) / frames.max(1);
        if self.brisk_rounds > 0 {
            self.brisk_rounds -= 1;
            if self.brisk_rounds < Self::COMPARED_ROUNDS {
                self.best_pace = self.best_pace.min(pace);
            }
        } else if pace - pace / 8 > self.best_pace {
            self.stay_brisk(self.backoff);
            self.backoff = self.backoff.saturating_mul(2).min(Self::MAX_BACKOFF);
        } else {
            self.backoff = self.backoff.div_ceil(2);
        }
    }
}
