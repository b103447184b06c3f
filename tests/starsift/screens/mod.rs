//! Holds a screen against handing every cell to `detect`. The scenarios take any back end.

mod cpu;
mod odd_units;
pub mod planted;
mod real_card;
mod selectivity;

use std::sync::{Arc, LazyLock};

use num_complex::Complex32;
use starsift::detect::Job;
use starsift::result::SearchResult;
use starsift::screen::Exhaustive;
use starsift::search::Engine;
use starsift::work_unit::{Header, WorkUnit};

pub use odd_units::{add_interference, interference, odd_headers};
pub use planted::{at_the_edges, near_thresholds};
pub use selectivity::passes_little_noise;

pub static ORACLE: LazyLock<Engine> = LazyLock::new(|| Engine::with_device(Box::new(Exhaustive), None).unwrap());

/// A job of these very samples, not rounded to any bit depth.
pub fn job(header: &Header, samples: Vec<Complex32>) -> Arc<Job> {
    Arc::new(Job::new(WorkUnit { header: header.clone(), header_text: Vec::new(), samples }).unwrap())
}

/// Asserts that an engine gives the oracle's result, and gives that.
pub fn assert_misses_nothing(engine: &Engine, job: &Arc<Job>, what: &str) -> SearchResult {
    let expected = ORACLE.search(Arc::clone(job)).unwrap();
    let found = engine.search(Arc::clone(job)).unwrap_or_else(|error| panic!("{what}: {error}"));
    let all = |result: &SearchResult| [&result.signals[..], &result.best].concat();
    let difference = all(&expected).into_iter().zip(all(&found)).find(|(expected, found)| expected != found);
    assert_eq!(difference, None, "{what}: expected, then found");
    assert!(
        found.to_sah() == expected.to_sah(),
        "{what}: {} signals of {}",
        found.signals.len(),
        expected.signals.len()
    );
    expected
}
