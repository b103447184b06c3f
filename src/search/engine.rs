//! Chooses the processor that screens, and the threads that work on the host.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Search;
use crate::detect::Job;
use crate::result::SearchResult;
use crate::screen::{Device, ScreenError, cpu, cuda, known_answer};

/// Which kind of processor screens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Backend {
    /// A usable NVIDIA card, else the CPU
    #[default]
    Auto,
    /// The CPU's vector units; no card is touched
    Cpu,
    /// An NVIDIA card, or an error that says what is missing
    Cuda,
}

/// What a search may use. None of it changes the result.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub backend: Backend,
    /// The card's CUDA number. Where one is named, no other is used, and nor is the CPU.
    pub device: Option<usize>,
    /// Threads on the host; by default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The widest vectors that the CPU may use.
    pub vectors: cpu::Vectors,
    /// The share of the card's memory that buffers are sized for, up to 1.
    pub gpu_share: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { backend: Backend::Auto, device: None, threads: None, vectors: cpu::Vectors::default(), gpu_share: 1.0 }
    }
}

/// A device and its host threads, kept warm from one search to the next.
pub struct Engine {
    pub(super) device: Box<dyn Device>,
    pub(super) pool: Arc<ThreadPool>,
    /// Why [`Backend::Auto`] took the CPU.
    no_card: Option<ScreenError>,
}

impl Engine {
    pub fn open(options: &Options) -> Result<Self, ScreenError> {
        let card = || cuda::open(options.device, options.gpu_share);
        let (device, no_card): (Box<dyn Device>, _) = match options.backend {
            Backend::Cpu => (Box::new(cpu::Cpu::new(options.vectors)), None),
            Backend::Auto if options.device.is_none() => match card() {
                Ok(card) => (card, None),
                Err(why) => (Box::new(cpu::Cpu::new(options.vectors)), Some(why)),
            },
            Backend::Auto | Backend::Cuda => (card()?, None),
        };
        Ok(Self { no_card, ..Self::with_device(device, options.threads)? })
    }

    /// An engine for any screen, such as [`Exhaustive`](crate::screen::Exhaustive).
    pub fn with_device(device: Box<dyn Device>, threads: Option<NonZeroUsize>) -> Result<Self, ScreenError> {
        let pool = ThreadPoolBuilder::new().num_threads(threads.map_or(0, NonZeroUsize::get)).build();
        let pool = pool.map_err(|error| ScreenError::Failed(format!("cannot start threads: {error}")))?;
        Ok(Self { device, pool: Arc::new(pool), no_card: None })
    }

    /// What does the work, for people.
    pub fn describe(&self) -> String {
        self.pool.install(|| self.device.describe())
    }

    /// Runs the known-answer test, which a card has already passed once when it is opened.
    pub fn self_test(&self) -> Result<(), ScreenError> {
        self.pool.install(|| known_answer::check(self.device.as_ref()))
    }

    /// Why no card is used, where one would have been.
    pub fn no_card(&self) -> Option<&ScreenError> {
        self.no_card.as_ref()
    }

    /// Searches a job from start to end.
    pub fn search(&self, job: impl Into<Arc<Job>>) -> Result<SearchResult, ScreenError> {
        Search::new(self, job.into())?.finish()
    }
}
