//! Some FFT lengths' share of each batch on its way through one stream, and their records on the way back.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::chunk::Workspace;
use super::kernels::{self, MAX_RECORDS, Record, Records};
use super::launch::Queue;
use super::memory::{Buffer, Download};
use super::pipeline::{Batch, Pipeline};
use super::stream::Stream;
use crate::detect::Job;
use crate::screen::{Bars, ScreenError, Suspect};

/// The records that are fetched with every batch. Only early bars and interference leave more.
const USUAL_RECORDS: usize = 4096;

pub struct Lane {
    job: Arc<Job>,
    /// For each of the plan's lengths; `None` where it has no trials here.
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

impl Lane {
    /// The pipelines must be of the queue's stream.
    pub fn new(job: Arc<Job>, queue: Queue, pipelines: Vec<Option<Pipeline>>) -> Result<Self, ScreenError> {
        let needs: Vec<_> = pipelines.iter().flatten().map(Pipeline::needs).collect();
        let workspace = Workspace::new(&queue.stream, &job.samples, &needs)?;
        Ok(Self { job, pipelines, workspace, in_flight: VecDeque::new(), spare: Vec::new(), queue })
    }

    pub fn submit(&mut self, trials: Range<usize>, bars: Bars) -> Result<(), ScreenError> {
        let mut list = self.spare.pop().map_or_else(|| RecordList::new(&self.queue.stream), Ok)?;
        self.start(trials.clone(), bars, &mut list)?;
        self.in_flight.push_back((trials, bars, list));
        Ok(())
    }

    pub fn collect(&mut self) -> Result<Vec<Suspect>, ScreenError> {
        let Some((trials, bars, mut list)) = self.in_flight.pop_front() else { return Ok(Vec::new()) };
        let suspects = self.finish(trials, bars, &mut list)?;
        self.spare.push(list);
        Ok(suspects)
    }

    fn start(&mut self, trials: Range<usize>, bars: Bars, list: &mut RecordList) -> Result<(), ScreenError> {
        let (plan, queue, workspace) = (&self.job.plan, &self.queue, &self.workspace);
        let batch = Batch { plan, trials, bars, queue, workspace, records: list.arguments() };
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
