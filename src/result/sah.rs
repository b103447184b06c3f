//! Writes `result.sah` as the project's validators read it: one tag and its value to a line.

use super::{Detail, Kind, SearchResult, Signal};

/// What stands as `best_gaussian` where there is none. Validators expect the element.
const NO_GAUSSIAN: &Signal = &Signal {
    peak_power: 0.0,
    mean_power: 0.0,
    time_jd: 0.0,
    ra_hours: 0.0,
    decl_deg: 0.0,
    freq_hz: 0.0,
    detection_freq_hz: 0.0,
    fft_len: 0,
    drift_hz_per_s: 0.0,
    detail: Detail::Gaussian { sigma: 0.0, chisqr: 0.0, null_chisqr: 0.0, max_power: 0.0, profile: Vec::new() },
};

impl SearchResult {
    /// The bytes of the result file.
    pub fn to_sah(&self) -> Vec<u8> {
        let mut body: String = self.signals.iter().map(|signal| element("", signal)).collect();
        if !self.overflowed {
            for kind in Kind::ALL {
                let best = self.best.iter().find(|signal| signal.kind() == kind);
                body.extend(
                    best.or((kind == Kind::Gaussian).then_some(NO_GAUSSIAN)).map(|best| element("best_", best)),
                );
            }
            body.push_str("<setiathome_version>8.00</setiathome_version>\n");
        }
        [b"<result>\n".as_slice(), &self.header_text, b"\n", body.as_bytes(), b"</result>\n"].concat()
    }
}

fn element(prefix: &str, signal: &Signal) -> String {
    let mut fields = vec![
        ("peak_power", signal.peak_power.into()),
        ("mean_power", signal.mean_power.into()),
        ("time", signal.time_jd),
        ("ra", signal.ra_hours),
        ("decl", signal.decl_deg),
        ("q_pix", 0.0),
    ];
    if let Detail::Autocorr { delay_s } = signal.detail {
        fields.push(("delay", delay_s));
    }
    // The server fills in the fields that are 0 here.
    fields.extend([
        ("freq", signal.freq_hz),
        ("detection_freq", signal.detection_freq_hz),
        ("barycentric_freq", 0.0),
        ("fft_len", signal.fft_len as f64),
        ("chirp_rate", signal.drift_hz_per_s),
        ("rfi_checked", 0.0),
        ("rfi_found", 0.0),
        ("reserved", 0.0),
    ]);
    let (own, profile): (&[(&str, f32)], &[u8]) = match signal.detail {
        Detail::Spike | Detail::Autocorr { .. } => (&[], &[]),
        Detail::Triplet { period_s } => (&[("period", period_s)], &[]),
        Detail::Gaussian { sigma, chisqr, null_chisqr, max_power, ref profile } => (
            &[
                ("sigma", sigma),
                ("chisqr", chisqr),
                ("null_chisqr", null_chisqr),
                ("score", 0.0),
                ("max_power", max_power),
            ],
            profile,
        ),
        Detail::Pulse { period_s, snr, thresh, fold_len, ref profile } => (
            &[("period", period_s), ("snr", snr), ("thresh", thresh), ("score", 0.0), ("len_prof", fold_len as f32)],
            profile,
        ),
    };
    fields.extend(own.iter().map(|&(name, value)| (name, f64::from(value))));
    let lines: String = fields.iter().map(|(name, value)| format!("  <{name}>{}</{name}>\n", number(*value))).collect();
    let kind = signal.kind().name();
    format!("<{prefix}{kind}>\n{lines}{}</{prefix}{kind}>\n", pot(profile))
}

fn pot(profile: &[u8]) -> String {
    if profile.is_empty() {
        return String::new();
    }
    // Eighteen values keep a line under 80 columns.
    let line = |values: &[u8]| values.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
    let text = format!("\n    {}\n  ", profile.chunks(18).map(line).collect::<Vec<_>>().join(",\n    "));
    format!("  <pot length={} encoding=\"x-csv\">{text}</pot>\n", text.len())
}

/// A number as C's `%.14g` writes it.
pub(super) fn number(value: f64) -> String {
    let trim = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{value:.13e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..14 => trim(&format!("{value:.*}", (13 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trim(mantissa)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_fourteen_significant_digits() {
        let values = [0.0, 131072.0, 1420003051.7578125, -0.08872902412804253, 1.25e-5, 1e14, 9.99999999999999];
        let expected = ["0", "131072", "1420003051.7578", "-0.088729024128043", "1.25e-05", "1e+14", "10"];
        assert_eq!(values.map(number), expected);
    }

    #[test]
    fn a_profile_counts_every_byte_between_its_tags() {
        assert_eq!(pot(&[53, 0, 255]), "  <pot length=16 encoding=\"x-csv\">\n    53,0,255\n  </pot>\n");
        assert!(pot(&[255; 200]).lines().all(|line| line.len() < 80));
    }
}
