//! Seeded mutations of every file that the worker reads. None may panic, leak, or pass for what it is not.

use std::fs;
use std::num::NonZeroUsize;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use starsift::boinc::InitData;
use starsift::detect::Job;
use starsift::search::{Backend, Checkpoint, Engine, Identity, Options, Search, State};
use starsift::synth::{self, Recipe};
use starsift::work_unit::WorkUnit;

use super::checkpoints::checkpoint_after;
use super::mock_client::{CPU_TASK, SECRET, init_data};
use super::units::{SHORT, text, with_field};

/// Runs `cases` of a property, or `PROPTEST_CASES` of them where that is more.
fn check<Input: Strategy>(cases: u32, input: Input, property: impl Fn(Input::Value)) {
    let cases = cases.max(Config::default().cases);
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&input, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap();
}

/// Each is a place, how many bytes to remove there, and what to put in.
type Edits = Vec<(Index, usize, Vec<u8>)>;

fn edits() -> impl Strategy<Value = Edits> {
    let pieces = ["<", ">", "</", "/>", "&", "&#x0;", "<!--", "<![CDATA[", "<?", "\"", "-", "e308", "nan", "\r", "\0"];
    let put = prop_oneof![select(pieces.to_vec()).prop_map(Vec::from), prop::collection::vec(any::<u8>(), 0..3)];
    prop::collection::vec((any::<Index>(), prop_oneof![9 => 0..3usize, 1 => 0..10_000usize], put), 1..4)
}

fn edited(bytes: &[u8], edits: Edits) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (place, removed, put) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), put);
    }
    bytes
}

fn tiny_unit() -> String {
    text(&Recipe { header: synth::header(1 << 12, 0.44, 20.0), seed: 1, plants: Vec::new() })
}

/// Refuses a unit, or searches its first trials without a fault.
fn refuse_or_search(engine: &Engine, unit: &[u8]) {
    if let Ok(job) = WorkUnit::parse(unit).and_then(Job::new) {
        let mut search = Search::new(engine, job.into()).unwrap();
        while !search.is_done() && search.state().position < 8 {
            search.step().unwrap();
        }
        assert!((0.0..=1.0).contains(&search.fraction_done()));
        // JSON has no infinity and no NaN, so this finds them too.
        let saved = serde_json::to_string(search.state()).unwrap();
        assert_eq!(&serde_json::from_str::<State>(&saved).unwrap(), search.state());
    }
}

fn engine() -> Engine {
    Engine::open(&Options { backend: Backend::Cpu, threads: NonZeroUsize::new(1), ..Options::default() }).unwrap()
}

#[test]
fn bytes_of_a_work_unit() {
    let (unit, engine) = (tiny_unit(), engine());
    check(400, edits(), |edits| refuse_or_search(&engine, &edited(unit.as_bytes(), edits)));
}

#[test]
fn numbers_in_a_header() {
    let (unit, engine) = (tiny_unit(), engine());
    let header = &unit[..unit.find("</workunit_header>").unwrap()];
    let leaves = header.lines().filter_map(|line| line.trim().strip_prefix('<')?.split_once('>'));
    let fields: Vec<String> = leaves.filter(|(_, rest)| !rest.is_empty()).map(|(name, _)| name.to_owned()).collect();
    let values = "0 1 2 3 5 8 16 63 256 4096 1e6 4294967296 1e15 1e300 -1 -1e15 -1e300 0.3 0.999 1e-3 1e-15 1e-300";
    let changes = prop::collection::vec((select(fields), select(values.split(' ').collect::<Vec<_>>())), 1..4);
    check(600, changes, |changes| {
        let changed = changes.iter().fold(unit.clone(), |unit, (field, value)| with_field(&unit, field, value));
        refuse_or_search(&engine, changed.as_bytes());
    });
}

#[test]
fn bytes_of_init_data() {
    let text = init_data(CPU_TASK);
    check(2000, edits(), |edits| {
        let said = match InitData::parse(&edited(text.as_bytes(), edits)) {
            Ok(data) => format!("{data:?}"),
            Err(error) => error.to_string(),
        };
        assert!(!said.contains(SECRET), "{said}");
    });
}

#[test]
fn bytes_and_bits_of_a_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let job = Job::new(WorkUnit::parse(SHORT.0.as_bytes()).unwrap()).unwrap();
    let checkpoint = Checkpoint::new(folder.path().join("state.sah"), Identity::of_job(&job));
    let good = checkpoint_after(&SHORT.0, 6);
    let opens_only_if_unchanged = |bytes: Vec<u8>| {
        fs::write(checkpoint.path(), &bytes).unwrap();
        assert_eq!(checkpoint.load::<State>().is_ok(), bytes == good);
    };
    opens_only_if_unchanged(good.clone());
    check(500, edits(), |edits| opens_only_if_unchanged(edited(&good, edits)));
    check(500, (prop_oneof![0..100usize, 0..good.len()], 0..8u8), |(place, bit)| {
        let mut bytes = good.clone();
        bytes[place] ^= 1 << bit;
        opens_only_if_unchanged(bytes);
    });
}
