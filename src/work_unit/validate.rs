//! The headers that are refused before any analysis. Those that need a plan are refused in `plan`.

use std::fmt::Display;

use super::{Header, WorkUnitError};

/// The most samples in a work unit. Real ones have 2^20.
pub const MAX_SAMPLES: usize = 1 << 22;
/// The shortest FFT length.
pub const MIN_FFT_LEN: usize = 8;
/// The longest FFT length.
pub const MAX_FFT_LEN: usize = 1 << 17;
/// The most elements in a Gaussian's profile. Real work units ask for 64.
pub const MAX_GAUSS_POT_LENGTH: usize = 256;
/// The highest `max_signals`. Real work units ask for 30.
pub const MAX_SIGNALS: usize = 1_000_000;
/// The largest size of any real-valued field, so that no product of a few of them is infinite.
const MAX_MAGNITUDE: f64 = 1e15;

fn require(holds: bool, field: &str, value: impl Display, rule: impl Display) -> Result<(), WorkUnitError> {
    if holds { Ok(()) } else { Err(WorkUnitError::field(field, format!("is {value}, but must be {rule}"))) }
}

impl Header {
    /// Refuses a header that cannot be searched, naming the field at fault.
    pub fn validate(&self) -> Result<(), WorkUnitError> {
        self.validate_sizes()?;
        self.validate_ranges()?;
        require(!self.coords.is_empty(), "coords/coordinate_t", "missing", "given at least once")
    }

    fn validate_sizes(&self) -> Result<(), WorkUnitError> {
        let (analysis, samples) = (&self.analysis, self.data.nsamples);
        let rule = format!("a power of two, at most {MAX_SAMPLES}");
        require(samples.is_power_of_two() && samples <= MAX_SAMPLES, "nsamples", samples, rule)?;

        let mask = analysis.analysis_fft_lengths;
        let supported = mask != 0 && self.fft_lens().all(|len| (MIN_FFT_LEN..=MAX_FFT_LEN).contains(&len));
        let rule = format!("a sum of powers of two from {MIN_FFT_LEN} to {MAX_FFT_LEN}");
        require(supported, "analysis_fft_lengths", mask, rule)?;
        let longest = 1 << mask.ilog2();
        require(samples >= longest, "nsamples", samples, format!("at least the longest FFT length, {longest}"))?;

        let (chunk, boxcar) = (analysis.bsmooth_chunk_size, analysis.bsmooth_boxcar_length);
        require(chunk.is_power_of_two(), "bsmooth_chunk_size", chunk, "a power of two")?;
        require(samples >= chunk, "nsamples", samples, format!("at least bsmooth_chunk_size, {chunk}"))?;
        let rule = format!("from 1 to half of bsmooth_chunk_size, {}", chunk / 2);
        require((1..=chunk / 2).contains(&boxcar), "bsmooth_boxcar_length", boxcar, rule)?;

        let bits = self.splitter.wu_bits_per_sample;
        require([0, 2, 4, 8, 16].contains(&bits), "wu_bits_per_sample", bits, "2, 4, 8 or 16")?;
        let elements = analysis.gauss_pot_length;
        // A shorter profile leaves a fit no degree of freedom.
        let rule = format!("from 3 to {MAX_GAUSS_POT_LENGTH}");
        require((3..=MAX_GAUSS_POT_LENGTH).contains(&elements), "gauss_pot_length", elements, rule)?;
        let most = analysis.max_signals;
        require(most <= MAX_SIGNALS, "max_signals", most, format!("at most {MAX_SIGNALS}"))?;
        [
            ("pulse_max", analysis.pulse_max),
            ("pulse_min", analysis.pulse_min),
            ("triplet_min", analysis.triplet_min),
            ("ifft_len", self.splitter.ifft_len),
        ]
        .into_iter()
        .try_for_each(|(field, value)| require(value > 0, field, value, "1 or more"))
    }

    fn validate_ranges(&self) -> Result<(), WorkUnitError> {
        let analysis = &self.analysis;
        let within = |field: &str, value: f64, least: f64, most: f64| {
            require((least..=most).contains(&value), field, format!("{value:?}"), format!("from {least:?} to {most:?}"))
        };
        for (field, value) in [
            ("subband_desc/sample_rate", self.subband.sample_rate),
            ("subband_desc/center", self.subband.center),
            ("beam_width", self.receiver.beam_width),
            ("center_freq", self.receiver.center_freq),
            ("chirp_resolution", analysis.chirp_resolution),
            ("pulse_beams", analysis.pulse_beams),
        ] {
            require(value > 0.0, field, format!("{value:?}"), "above 0")?;
            within(field, value, 1.0 / MAX_MAGNITUDE, MAX_MAGNITUDE)?;
        }
        for (field, value) in
            [("pulse_thresh", analysis.pulse_thresh), ("pulse_display_thresh", analysis.pulse_display_thresh)]
        {
            require(value > 0.0, field, format!("{value:?}"), "above 0")?;
            within(field, value, 0.0, MAX_MAGNITUDE)?;
        }
        within("pulse_display_thresh", analysis.pulse_display_thresh, 0.0, 1.0)?;
        within("true_angle_range", self.data.true_angle_range, 0.0, MAX_MAGNITUDE)?;
        within("pot_t_offset", analysis.pot_t_offset, 1.0, MAX_MAGNITUDE)?;
        let positions = self.coords.iter().flat_map(|entry| {
            [("coordinate_t/time", entry.time), ("coordinate_t/ra", entry.ra), ("coordinate_t/dec", entry.dec)]
        });
        [
            ("subband_desc/base", self.subband.base),
            ("time_recorded_jd", self.data.time_recorded_jd),
            ("spike_thresh", analysis.spike_thresh),
            ("autocorr_thresh", analysis.autocorr_thresh),
            ("gauss_null_chi_sq_thresh", analysis.gauss_null_chi_sq_thresh),
            ("gauss_chi_sq_thresh", analysis.gauss_chi_sq_thresh),
            ("gauss_power_thresh", analysis.gauss_power_thresh),
            ("gauss_peak_power_thresh", analysis.gauss_peak_power_thresh),
            ("triplet_thresh", analysis.triplet_thresh),
        ]
        .into_iter()
        .chain(positions)
        .try_for_each(|(field, value)| within(field, value, -MAX_MAGNITUDE, MAX_MAGNITUDE))
    }
}
