//! A screen that named every cell would miss nothing, and be of no use.

use std::collections::{BTreeMap, HashSet};

use starsift::result::Kind;
use starsift::screen::Device;
use starsift::search::Search;
use starsift::synth::{self, Recipe};

use super::{ORACLE, job};

/// With the bars of another unit's whole search, under 1% of the noise cells of each kind are suspects.
pub fn passes_little_noise(device: &dyn Device) {
    let mut header = synth::header(1 << 16, 0.44, 100.0);
    header.analysis.pulse_max = 256;
    let noise = |seed| job(&header, Recipe { header: header.clone(), seed, plants: Vec::new() }.samples());
    let (earlier, job) = (noise(1), noise(2));
    let mut search = Search::new(&ORACLE, earlier).unwrap();
    while !search.is_done() {
        search.step().unwrap();
    }

    let mut screen = device.screen(job.clone()).unwrap();
    screen.submit(0..job.plan.trials.len(), search.state().findings.bars(&job)).unwrap();
    let suspects: HashSet<_> = screen
        .collect()
        .unwrap()
        .into_iter()
        .map(|suspect| (suspect.cell.kind(), suspect.trial, suspect.cell.order()))
        .collect();
    let mut cells = BTreeMap::<Kind, usize>::new();
    job.plan
        .trials
        .iter()
        .flat_map(|trial| job.plan.cells(trial))
        .for_each(|cell| *cells.entry(cell.kind()).or_default() += 1);
    for kind in Kind::ALL {
        let passed = suspects.iter().filter(|suspect| suspect.0 == kind).count();
        assert!(passed * 100 < cells[&kind], "{passed} of {} {kind:?} cells", cells[&kind]);
    }
}
