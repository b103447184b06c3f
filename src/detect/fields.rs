//! From a bin and a time to a signal's frequency, date and position on the sky.

use super::{Detection, Job, Place};
use crate::result::{Detail, Signal};
use crate::work_unit::Coordinate;

/// What a search measured, before it is placed in frequency, time and the sky.
pub(super) struct Measurement {
    /// `None` stands for the band's centre.
    pub bin: Option<usize>,
    /// From the first sample.
    pub offset_s: f64,
    pub peak_power: f32,
    pub mean_power: f32,
    pub detail: Detail,
}

/// Places the signals of one cell.
pub(super) struct Locator<'a> {
    pub job: &'a Job,
    pub trial: usize,
    pub cell: [u32; 4],
}

impl Locator<'_> {
    fn fft_len(&self) -> usize {
        self.job.plan.length(&self.job.plan.trials[self.trial]).fft_len
    }

    /// How long a number of spectra last.
    pub fn seconds(&self, spectra: f64) -> f64 {
        spectra * self.fft_len() as f64 / self.job.plan.sample_rate
    }

    pub fn detection(&self, within: usize, score: f32, measured: Measurement) -> Detection {
        let Measurement { bin, offset_s, peak_power, mean_power, detail } = measured;
        let (header, plan, fft_len) = (&self.job.header, &self.job.plan, self.fft_len());
        let (band, ifft_len) = (&header.subband, header.splitter.ifft_len);
        let freq_hz = bin.map_or(band.center, |bin| {
            let below_base = bin >= fft_len - fft_len / 2 / ifft_len;
            let signed_bin = bin as f64 - if below_base { fft_len as f64 } else { 0.0 };
            band.base + band.sample_rate * signed_bin / fft_len as f64
        });
        let drift_hz_per_s = plan.drift_hz_per_s(&plan.trials[self.trial]);
        let drifted_hz = freq_hz + drift_hz_per_s * offset_s;
        let lowest_hz = header.band_hz().start;
        let detection_freq_hz = drifted_hz - ((drifted_hz - lowest_hz) / band.sample_rate).floor() * band.sample_rate;
        let time_jd = header.data.time_recorded_jd + offset_s / 86400.0;
        let (ra_hours, decl_deg) = pointing(&header.coords, time_jd);
        Detection {
            place: Place { trial: self.trial, cell: self.cell, within },
            score,
            signal: Signal {
                peak_power,
                mean_power,
                time_jd,
                ra_hours,
                decl_deg,
                freq_hz,
                detection_freq_hz,
                fft_len,
                drift_hz_per_s,
                detail,
            },
        }
    }
}

/// Right ascension and declination, linear between the entries around a time and beyond the first and last pairs.
fn pointing(coords: &[Coordinate], time_jd: f64) -> (f64, f64) {
    let last = coords.len() - 1;
    let next = coords.iter().skip(1).position(|entry| entry.time > time_jd).map_or(last, |skipped| skipped + 1);
    let (from, to) = (&coords[next.saturating_sub(1)], &coords[next]);
    let share = Some((time_jd - from.time) / (to.time - from.time)).filter(|share| share.is_finite()).unwrap_or(0.0);
    let ra_change = to.ra - from.ra - 24.0 * ((to.ra - from.ra) / 24.0).round();
    ((from.ra + share * ra_change).rem_euclid(24.0), from.dec + share * (to.dec - from.dec))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointing_takes_the_short_way_across_midnight() {
        let coords = [Coordinate { time: 0.0, ra: 23.5, dec: 1.0 }, Coordinate { time: 4.0, ra: 0.5, dec: 3.0 }];
        assert_eq!(pointing(&coords, 3.0), (0.25, 2.5));
        assert_eq!(pointing(&coords, -2.0), (23.0, 0.0));
    }

    #[test]
    fn one_entry_or_equal_times_give_that_position() {
        let entry = Coordinate { time: 1.0, ra: 5.0, dec: 6.0 };
        assert_eq!(pointing(std::slice::from_ref(&entry), 2.0), (5.0, 6.0));
        assert_eq!(pointing(&[entry.clone(), entry], 2.0), (5.0, 6.0));
    }
}
