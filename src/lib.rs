//! The SETI@home v8 search, on CUDA and on the CPU's vector units.
//!
//! A search takes four steps:
//!
//! 1. [`WorkUnit::read`](work_unit::WorkUnit::read) reads a header and its samples. [`synth`] makes them up.
//! 2. [`Job::new`](detect::Job::new) plans the trials and flattens the baseline.
//! 3. An [`Engine`](search::Engine) searches the job. A [`Search`](search::Search) does so a step at a time, for
//!    progress and checkpoints. The result is the same on every device.
//! 4. [`SearchResult::to_sah`](result::SearchResult::to_sah) gives the result file. A
//!    [`ResultFile`](result::ResultFile) reads one back, to be compared, [exported](result::Sheet) or
//!    [drawn](report).
//!
//! The library never prints or exits, and its errors are typed. This is `examples/search.rs`:
//!
//! ```no_run
#![doc = include_str!("../examples/search.rs")]
//! ```

pub mod atomic_file;
pub mod boinc;
pub mod detect;
pub mod plan;
pub mod recording;
pub mod report;
pub mod result;
pub mod screen;
pub mod search;
pub mod synth;
pub mod work_unit;
pub mod xml;
