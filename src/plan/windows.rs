//! The overlapping stretches of time, each about one beam crossing long, in which triplets and pulses are sought.

use std::ops::Range;

use super::round;
use crate::work_unit::Header;

/// The windows of one FFT length, counted in spectra.
#[derive(Debug, Clone, Copy)]
pub struct Windows {
    pub len: usize,
    /// From one window's start to the next. The last window is moved back to end with the spectra.
    pub advance: usize,
    spectra: usize,
}

impl Windows {
    pub(super) fn new(header: &Header, spectra: usize) -> Self {
        // These roundings to f32 are the stock application's, and can change a window's length.
        let duration_s = f64::from(header.duration_s() as f32);
        let slew = f64::from((header.data.true_angle_range / duration_s) as f32);
        let beams_per_s = f64::from((slew / header.beam_deg()) as f32);
        let analysis = &header.analysis;
        let per_beam = if beams_per_s * duration_s < analysis.pulse_beams {
            spectra as f64
        } else {
            spectra as f64 / duration_s / beams_per_s
        };
        let len = round(per_beam * analysis.pulse_beams).min(spectra as f64);
        let advance = (len - round(per_beam * analysis.pot_overlap_factor)).min(spectra as f64);
        Self { len: len as usize, advance: advance as usize, spectra }
    }

    pub fn count(&self) -> usize {
        (self.spectra - self.len).div_ceil(self.advance.max(1)) + 1
    }

    /// The spectra in one window.
    pub fn span(&self, window: usize) -> Range<usize> {
        let start = (window * self.advance).min(self.spectra - self.len);
        start..start + self.len
    }
}
