//! The faults of a capture that cost sensitivity: clipping, a DC spike, zeros and damaged samples.

use num_complex::{Complex32, Complex64};

use super::reader::{LEAST_SILENCE, is_silent};
use super::{Reader, Recording, RecordingError};

/// Samples read at a time.
const BLOCK: usize = 1 << 16;

/// What one pass over all the samples shows.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Health {
    /// The share of samples at full scale.
    pub clipped_share: f64,
    /// The power at 0 Hz over the mean power in one hertz, in dB. `None` where chance explains it.
    pub dc_spike_db: Option<f64>,
    /// The time taken up by runs of equal samples.
    pub silent_s: f64,
    /// How many samples are NaN, infinite or absurdly large.
    pub damaged_samples: u64,
}

impl Health {
    pub fn survey(recording: &Recording) -> Result<Self, RecordingError> {
        let (mut reader, count) = (Reader::new(recording)?, recording.samples());
        let clip_level = recording.format.clip_level().unwrap_or(f32::INFINITY);
        let (mut clipped, mut silent, mut sum, mut power) = (0, 0, Complex64::ZERO, 0.0);
        let mut block = vec![Complex32::ZERO; BLOCK];
        for first in (0..count).step_by(BLOCK) {
            let block = &mut block[..(count - first).min(BLOCK as u64) as usize];
            reader.read(first as i64, &(0..count), block)?;
            for run in block.chunks(LEAST_SILENCE) {
                if run.len() == LEAST_SILENCE && is_silent(run) {
                    silent += run.len() as u64;
                    continue;
                }
                clipped += run.iter().filter(|sample| sample.re.abs().max(sample.im.abs()) >= clip_level).count();
                let run_sum: Complex32 = run.iter().sum();
                sum += Complex64::new(run_sum.re.into(), run_sum.im.into());
                power += f64::from(run.iter().map(Complex32::norm_sqr).sum::<f32>());
            }
        }
        let live = (count - silent) as f64;
        let dc_power = (sum / live).norm_sqr();
        let dc_over_rest = dc_power / (power / live - dc_power);
        let dc_spike_db = 10.0 * (dc_over_rest * recording.sample_rate).log10();
        Ok(Self {
            clipped_share: clipped as f64 / count as f64,
            dc_spike_db: (dc_over_rest * live > 30.0 && dc_spike_db > 10.0).then_some(dc_spike_db),
            silent_s: recording.seconds(silent),
            damaged_samples: reader.damaged,
        })
    }

    /// A sentence for each fault, with what the search does about it.
    pub fn warnings(&self) -> Vec<String> {
        let Self { clipped_share, dc_spike_db, silent_s, damaged_samples } = *self;
        let clipped = 100.0 * clipped_share;
        let warnings = [
            (clipped >= 0.01).then(|| {
                format!(
                    "{clipped:.2}% of the samples are clipped, which makes false signals; lower the gain{}",
                    if clipped > 10.0 { ", or check that the file's ending names its format" } else { "" }
                )
            }),
            dc_spike_db.map(|db| format!("a DC spike stands {db:.0} dB over the noise in 1 Hz; it is masked")),
            (silent_s > 0.0)
                .then(|| format!("{silent_s:.3} s are digital zeros or one repeated value; they are masked")),
            (damaged_samples > 0).then(|| {
                format!("NaN, infinite or absurdly large samples are read as 0, and it has {damaged_samples}")
            }),
        ];
        warnings.into_iter().flatten().collect()
    }
}
