//! Batches on their way through the card, and their records on the way back.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::chunk::{Energies, Setup, Workspace};
use super::kernels::{self, MAX_RECORDS, Record, Records};
use super::launch::{Limits, Queue, Shapes};
use super::memory::{Buffer, Download};
use super::pipeline::{Batch, Pipeline};
use super::stream::Stream;
use crate::detect::Job;
use crate::screen::bounds::GaussianFilter;
use crate::screen::{Bars, Screen, ScreenError, Suspect};

/// The most trials in a launch. More would save no time worth their memory.
const MAX_CHUNK: usize = 128;
/// The records that are fetched with every batch. Only early bars and interference leave more.
const USUAL_RECORDS: usize = 4096;

pub struct CardScreen {
    job: Arc<Job>,
    filter: GaussianFilter,
    /// One for each of the plan's lengths that has any trials.
    pipelines: Vec<Option<Pipeline>>,
    workspace: Workspace,
    in_flight: VecDeque<(Range<usize>, Bars, RecordList)>,
    spare: Vec<RecordList>,
    queue: Queue,
}

/// Where one batch leaves its records. It is not used again until they have been read.
struct RecordList {
    /// The first holds the count, so that one copy fetches both.
    on_card: Buffer<Record>,
    on_host: Download<Record>,
}

impl RecordList {
    const LEN: usize = 1 + MAX_RECORDS as usize;

    fn new(stream: &Arc<Stream>) -> Result<Self, ScreenError> {
        Ok(Self { on_card: Buffer::zeroed(stream, Self::LEN)?, on_host: Download::new(stream, Self::LEN)? })
    }

    fn arguments(&self) -> Records {
        Records { list: self.on_card.address().after(1), count: bytemuck::cast(self.on_card.address()) }
    }

    /// Waits for the batch, and gives its records; `None` where they did not all fit.
    fn read(&mut self) -> Result<Option<Vec<Record>>, ScreenError> {
        let fetched = self.on_host.wait()?;
        let end = 1 + fetched[0].trial as usize;
        if let Some(records) = fetched.get(1..end) {
            return Ok(Some(records.to_vec()));
        }
        if end > Self::LEN {
            return Ok(None);
        }
        self.on_host.start(&self.on_card, end)?;
        Ok(Some(self.on_host.wait()?[1..].to_vec()))
    }
}

impl CardScreen {
    pub fn new(job: Arc<Job>, queue: Queue, limits: Limits, memory_bytes: usize) -> Result<Self, ScreenError> {
        let (plan, stream) = (&job.plan, &queue.stream);
        let mut by_length = vec![Vec::new(); plan.lengths.len()];
        for (trial, index) in plan.trials.iter().zip(0..) {
            let entry = kernels::Trial { rate: plan.chirp_rate(trial), index, folds: trial.folds.into() };
            by_length[usize::from(trial.length_index)].push(entry);
        }
        let (filter, energies) = (GaussianFilter::new(&plan.gaussian), Energies::new(&job.samples));
        let most_trials = (memory_bytes / (Workspace::BYTES_PER_SAMPLE * plan.samples)).clamp(1, MAX_CHUNK);
        let pipelines = plan.lengths.iter().zip(by_length).map(|(length, trials)| {
            let batch = most_trials.min(trials.len());
            let shapes = Shapes { samples: plan.samples, fft_len: length.fft_len, batch, limits };
            let setup = Setup { job: &job, length, shapes, stream, mean_powers: energies.mean_powers(length.fft_len) };
            (batch > 0).then(|| Pipeline::new(&setup, trials, &filter)).transpose()
        });
        let pipelines = pipelines.collect::<Result<Vec<_>, _>>()?;
        let needs: Vec<_> = pipelines.iter().flatten().map(Pipeline::needs).collect();
        let workspace = Workspace::new(stream, &job.samples, &needs)?;
        Ok(Self { job, filter, pipelines, workspace, in_flight: VecDeque::new(), spare: Vec::new(), queue })
    }

    fn start(&mut self, trials: Range<usize>, bars: Bars, list: &mut RecordList) -> Result<(), ScreenError> {
        let (plan, filter, queue, workspace) = (&self.job.plan, &self.filter, &self.queue, &self.workspace);
        let batch = Batch { plan, filter, trials, bars, queue, workspace, records: list.arguments() };
        list.on_card.clear(1)?;
        self.pipelines.iter_mut().flatten().try_for_each(|pipeline| pipeline.run(&batch))?;
        list.on_host.start(&list.on_card, USUAL_RECORDS)
    }

    /// The suspects of a batch that has been started. One with too many records is screened again in halves.
    fn finish(&mut self, trials: Range<usize>, bars: Bars, list: &mut RecordList) -> Result<Vec<Suspect>, ScreenError> {
        if let Some(records) = list.read()? {
            return self.suspects(records, trials, &bars);
        }
        if trials.len() <= 1 {
            return Ok(trials.flat_map(|trial| Suspect::whole_trial(&self.job.plan, trial)).collect());
        }
        let (middle, mut suspects) = (trials.start.midpoint(trials.end), Vec::new());
        for half in [trials.start..middle, middle..trials.end] {
            self.start(half.clone(), bars, list)?;
            suspects.append(&mut self.finish(half, bars, list)?);
        }
        Ok(suspects)
    }

    fn suspects(
        &self,
        mut records: Vec<Record>,
        trials: Range<usize>,
        bars: &Bars,
    ) -> Result<Vec<Suspect>, ScreenError> {
        let plan = &self.job.plan;
        if let Some(Record { trial, place, score, .. }) =
            records.iter().find(|record| record.kind == kernels::WRONG_SUM)
        {
            let what = format!("spectrum {place} of trial {trial} has {score} times the power of its samples");
            return Err(ScreenError::Miscomputed(what));
        }
        let cell = |record: &Record| (record.trial, record.kind, record.place, record.window, record.part);
        records.sort_unstable_by_key(cell);
        let suspects = records.chunk_by(|one, next| cell(one) == cell(next)).map(|records| {
            let trial = Some(records[0].trial as usize).filter(|trial| trials.contains(trial));
            let pipeline =
                trial.and_then(|trial| self.pipelines[usize::from(plan.trials[trial].length_index)].as_ref());
            let nonsense =
                || ScreenError::Miscomputed(format!("it named a cell that does not exist, {:?}", records[0]));
            pipeline.and_then(|pipeline| pipeline.suspect(plan, records, bars)).ok_or_else(nonsense)
        });
        suspects.filter_map(Result::transpose).collect()
    }
}

impl Screen for CardScreen {
    fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError> {
        let mut list = self.spare.pop().map_or_else(|| RecordList::new(&self.queue.stream), Ok)?;
        self.start(trials.clone(), bars, &mut list)?;
        self.in_flight.push_back((trials, bars, list));
        Ok(())
    }

    fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        let Some((trials, bars, mut list)) = self.in_flight.pop_front() else { return Ok(Vec::new()) };
        let suspects = self.finish(trials, bars, &mut list)?;
        self.spare.push(list);
        Ok(suspects)
    }

    fn depth(&self) -> usize {
        2
    }

    /// Short enough that a desktop on the same card stays smooth.
    fn pace(&self) -> Duration {
        Duration::from_millis(15)
    }
}
