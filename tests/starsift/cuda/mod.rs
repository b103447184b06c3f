//! The CUDA back end, on the stand-in driver. The ignored tests are slow; `.ci/run all` runs them.
#![cfg(target_os = "linux")]

mod budgets;
mod commands;
mod scenarios;
mod searches;
mod units;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use starsift::detect::Job;
use starsift::screen::cuda::{Card, CardInfo};
use starsift::screen::{Bars, Device, Screen, ScreenError, Suspect};
use starsift::search::Engine;

/// The stand-in's two devices.
const HOPPER: usize = 0;
const MAXWELL: usize = 1;

/// Bars as they stand late in a real work unit.
const SETTLED: Bars = Bars { spike: 24.0, autocorr: 17.8, gaussian: -2.0, pulse: 0.95 };

/// A card that has not had the known-answer test, and so may be faulty.
fn card(ordinal: usize, share: f64) -> Card {
    Card::untested(CardInfo::numbered(ordinal).unwrap(), share).unwrap()
}

/// An engine whose batches keep doubling. At a card's pace, the stand-in would never get beyond one trial a batch.
fn engine(card: Card) -> Engine {
    Engine::with_device(Box::new(Unhurried(card)), None).unwrap()
}

fn suspects(device: &dyn Device, job: &Arc<Job>, trials: Range<usize>, bars: Bars) -> Vec<Suspect> {
    let mut screen = device.screen(Arc::clone(job)).unwrap();
    screen.submit(trials, bars).unwrap();
    screen.collect().unwrap()
}

struct Unhurried<T>(T);

impl Device for Unhurried<Card> {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn screen(&self, job: Arc<Job>) -> Result<Box<dyn Screen>, ScreenError> {
        Ok(Box::new(Unhurried(self.0.screen(job)?)))
    }
}

impl Screen for Unhurried<Box<dyn Screen>> {
    fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError> {
        self.0.submit(trials, bars)
    }

    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        self.0.collect()
    }

    fn depth(&self) -> usize {
        self.0.depth()
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(3600)
    }
}
