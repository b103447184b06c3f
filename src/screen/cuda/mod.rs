//! The screen for NVIDIA cards. It needs only the driver: the kernels in `kernels/` are built in, as PTX.
//!
//! A batch's trials are sorted by FFT length. Each length's go through its transform and then through its searches,
//! a *chunk* at a time, on the stream of that length's *lane*. The searches leave *records* in the lane's list, which
//! the host reads once a batch.

mod carriers;
mod chunk;
mod cufft;
mod driver;
mod gaussians;
mod kernels;
mod lane;
mod launch;
mod memory;
mod peaks;
mod pipeline;
mod pulses;
mod screen;
mod stream;
mod transform;
mod triplets;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use driver::CardInfo;
pub use launch::KernelTimes;

use super::{Device, Screen, ScreenError, known_answer};
use crate::detect::Job;
use driver::Context;
use launch::{Program, Queue};
use stream::Stream;

/// Opens the card with this CUDA number, or the first usable one, to use `share` of its memory.
///
/// A card is usable if it passes the known-answer test. Where none is, the error is the first card's.
pub fn open(ordinal: Option<usize>, share: f64) -> Result<Box<dyn Device>, ScreenError> {
    Ok(Box::new(Card::open(ordinal, share)?))
}

/// A card with the kernels loaded.
#[derive(Clone)]
pub struct Card {
    info: CardInfo,
    share: f64,
    context: Arc<Context>,
    program: Arc<Program>,
    times: Option<Arc<Mutex<KernelTimes>>>,
}

impl Card {
    /// As [`open`].
    pub fn open(ordinal: Option<usize>, share: f64) -> Result<Self, ScreenError> {
        let tested = |info: CardInfo| {
            let card = Self::untested(info, share)?;
            known_answer::check(&card)?;
            known_answer::check_folds(&card.folding_in_device_memory())?;
            Ok(card)
        };
        let cards = ordinal.map_or_else(CardInfo::all, |ordinal| Ok(vec![CardInfo::numbered(ordinal)?]))?;
        let mut outcomes = cards.into_iter().map(tested);
        let first = outcomes.next().expect("the driver has at least one card");
        first.or_else(|why| outcomes.find_map(Result::ok).ok_or(why))
    }

    /// Opens a card without the known-answer test.
    pub fn untested(info: CardInfo, share: f64) -> Result<Self, ScreenError> {
        let context = Context::new(&info)?;
        let program = Arc::new(Program::load(&context, &info.limits)?);
        Ok(Self { info, share, context, program, times: None })
    }

    /// The same card, folding every window as it does those too long for its shared memory.
    pub fn folding_in_device_memory(&self) -> Self {
        let mut card = self.clone();
        card.info.limits.window_bytes = 0;
        card
    }

    /// The same card, waiting for each launch and adding its time to `times`.
    pub fn timing_into(&self, times: Arc<Mutex<KernelTimes>>) -> Self {
        Self { times: Some(times), ..self.clone() }
    }

    /// How long cuFFT would take over a plan's transforms alone, at its best batch size for each length.
    ///
    /// It loads cuFFT, which no search does. [`ScreenError::Unavailable`] means that cuFFT is not installed.
    pub fn cufft_time(&self, job: &Job) -> Result<Duration, ScreenError> {
        cufft::time(&Stream::new(&self.context)?, job, self.memory_budget()?)
    }

    /// A new stream for launches.
    fn queue(&self) -> Result<Queue, ScreenError> {
        let stream = Stream::new(&self.context)?;
        Ok(Queue { program: Arc::clone(&self.program), stream, times: self.times.clone() })
    }

    /// The memory that a search's buffers may take. Tasks that start together all see the same free memory, and the
    /// desktop needs some too.
    fn memory_budget(&self) -> Result<usize, ScreenError> {
        let share = (self.info.memory_bytes as f64 * self.share.min(1.0) / 3.0) as usize;
        Ok(share.min(self.context.free_bytes()? / 2))
    }
}

impl Device for Card {
    fn describe(&self) -> String {
        self.info.to_string()
    }

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError> {
        Ok(Box::new(screen::CardScreen::new(&job, self)?))
    }
}
