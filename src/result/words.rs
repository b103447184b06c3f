//! A header's and a signal's numbers, put in words for people.

use jiff::Timestamp;

use super::{Detail, ResultFile, Signal};
use crate::work_unit::Header;

/// A Julian date as UTC in ISO 8601, to the millisecond. `None` before the year 1 and after 9999.
pub fn utc(time_jd: f64) -> Option<String> {
    const UNIX_EPOCH_JD: f64 = 2_440_587.5;
    const YEAR_ONE_JD: f64 = 1_721_425.5;
    let milliseconds = (time_jd >= YEAR_ONE_JD).then(|| ((time_jd - UNIX_EPOCH_JD) * 86_400_000.0).round() as i64)?;
    Some(format!("{:.3}", Timestamp::from_millisecond(milliseconds).ok()?))
}

/// `1 spike`, `2 spikes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A place on the sky.
pub fn position(ra_hours: f64, dec_deg: f64) -> String {
    format!("RA {ra_hours:.4} h, Dec {dec_deg:+.3}°")
}

/// What a header says of its observation, as labels and values.
pub fn facts(header: &Header) -> Vec<(&'static str, String)> {
    let (data, band) = (&header.data, header.band_hz());
    let unknown = || "unknown".to_owned();
    vec![
        ("Work unit", header.name.clone()),
        ("Telescope", header.receiver.name.clone()),
        ("Recorded", utc(data.time_recorded_jd).unwrap_or_else(unknown)),
        ("Position", header.coords.first().map_or_else(unknown, |first| position(first.ra, first.dec))),
        ("Band", format!("{:.6} to {:.6} MHz", band.start / 1e6, band.end / 1e6)),
        (
            "Length",
            format!("{:.1} s, {} samples of {} bits", header.duration_s(), data.nsamples, header.bits_per_sample()),
        ),
        ("Angle range", format!("{:.4}°, with a beam of {:.4}°", data.true_angle_range, header.beam_deg())),
    ]
}

/// The fields that only a signal's kind has.
pub fn detail(signal: &Signal) -> String {
    match signal.detail {
        Detail::Spike => String::new(),
        Detail::Autocorr { delay_s } => format!("delay {delay_s:.4} s"),
        Detail::Gaussian { chisqr, null_chisqr, .. } => format!("χ² {chisqr:.2}, flat χ² {null_chisqr:.2}"),
        Detail::Pulse { period_s, .. } | Detail::Triplet { period_s } => format!("period {period_s:.4} s"),
    }
}

/// How many signals a result reports, and whether its search was cut short.
pub fn tally(result: &ResultFile) -> String {
    let ending = if result.overflowed { ", and the search stopped there, at max_signals" } else { "" };
    format!("{} reported{ending}", count(result.entries().filter(|entry| !entry.best).count(), "signal"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn julian_dates_start_at_noon() {
        assert_eq!(utc(2_451_545.0).unwrap(), "2000-01-01T12:00:00.000Z");
        assert_eq!(utc(2_460_000.5 + 1.25 / 86400.0).unwrap(), "2023-02-25T00:00:01.250Z");
        assert_eq!([0.0, f64::NAN, 1e300].map(utc), [None, None, None]);
    }
}
