//! Hands a batch's suspects to `detect`, and holds the screen to what it said of them.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::Findings;
use crate::detect::{Detection, Examined, Job, Spectra};
use crate::plan::Cell;
use crate::result::Kind;
use crate::screen::{Bars, ScreenError, Suspect};

/// Brings `findings` up to the end of the batch that these suspects came from.
pub(super) fn confirm(job: &Job, suspects: Vec<Suspect>, findings: &mut Findings) -> Result<(), ScreenError> {
    let bars = findings.bars(job);
    let (mut reportable, candidates): (Vec<_>, Vec<_>) = suspects.into_iter().partition(|suspect| suspect.reportable);
    reportable.sort_by_key(|suspect| {
        let first_period = if let Cell::Pulse { periods, .. } = &suspect.cell { periods.start } else { 0 };
        (suspect.trial, suspect.cell.order(), first_period)
    });
    let trials: Vec<&[Suspect]> = reportable.chunk_by(|one, next| one.trial == next.trial).collect();
    // A few trials at a time, so that an overflow wastes little.
    for trials in trials.chunks(4 * rayon::current_num_threads()) {
        let room = findings.room(job);
        let outcomes: Vec<_> = trials.par_iter().map(|suspects| examine_trial(job, suspects, &bars, room)).collect();
        for outcome in outcomes {
            let Outcome { reported, candidates } = outcome?;
            reported.into_iter().take(findings.room(job)).for_each(|detection| findings.report(detection));
            if findings.room(job) == 0 {
                return Ok(());
            }
            candidates.into_values().for_each(|detection| findings.offer(detection));
        }
    }
    settle_bests(job, candidates, &bars, findings)
}

/// What the reportable suspects of one trial came to.
#[derive(Default)]
struct Outcome {
    reported: Vec<Detection>,
    /// The best unreported signal of each kind.
    candidates: BTreeMap<Kind, Detection>,
}

/// Examines one trial's sorted suspects, until `room` signals are reported.
fn examine_trial(job: &Job, suspects: &[Suspect], bars: &Bars, room: usize) -> Result<Outcome, ScreenError> {
    let mut spectra = Spectra::new(job, suspects[0].trial);
    let mut outcome = Outcome::default();
    let mut gaussian_reported = false;
    // Only a window's pulse suspects share an order, and of those the one with the most excess is reported.
    for rivals in suspects.chunk_by(|one, next| one.cell.order() == next.cell.order()) {
        let mut winner = Examined::default();
        for suspect in rivals {
            let mut examined = suspect.examine(&mut spectra, bars, room - outcome.reported.len())?;
            let kind = suspect.cell.kind();
            if let Some(candidate) = examined.unreported.take()
                && !(kind == Kind::Gaussian && gaussian_reported)
                && outcome.candidates.get(&kind).is_none_or(|best| candidate.score > best.score)
            {
                outcome.candidates.insert(kind, candidate);
            }
            gaussian_reported |= kind == Kind::Gaussian && !examined.reported.is_empty();
            if winner.reported.is_empty() || examined.excess > winner.excess {
                winner = examined;
            }
        }
        outcome.reported.append(&mut winner.reported);
        if outcome.reported.len() == room {
            break;
        }
    }
    Ok(outcome)
}

/// Examines the suspects that can only be a best signal, by falling bound, until none is left that could be.
fn settle_bests(
    job: &Job,
    mut suspects: Vec<Suspect>,
    bars: &Bars,
    findings: &mut Findings,
) -> Result<(), ScreenError> {
    let has_a_chance =
        |suspect: &Suspect, findings: &Findings| suspect.at_most >= findings.best_score(job, suspect.cell.kind());
    suspects.sort_by(|one, other| other.at_most.total_cmp(&one.at_most));
    let mut settled = HashSet::new();
    for (rank, first) in suspects.iter().enumerate() {
        if !has_a_chance(first, findings) || !settled.insert((first.trial, first.cell.kind())) {
            continue;
        }
        // One transform serves all of this trial's suspects of the kind.
        let mut spectra = Spectra::new(job, first.trial);
        let same_search = |other: &&Suspect| other.trial == first.trial && other.cell.kind() == first.cell.kind();
        for suspect in suspects[rank..].iter().filter(same_search) {
            if !has_a_chance(suspect, findings) {
                break;
            }
            suspect.examine(&mut spectra, bars, 1)?.unreported.into_iter().for_each(|best| findings.offer(best));
        }
    }
    Ok(())
}
