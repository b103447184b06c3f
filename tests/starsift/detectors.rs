//! For each detector, with no screen: a planted signal is recovered where it was put, and noise gives nothing.

use starsift::result::{Detail, Kind, Signal};
use starsift::synth::Shape;

use crate::screens::ORACLE;
use crate::screens::planted::Stage;

fn stage(kind: Kind) -> Stage {
    match kind {
        Kind::Spike | Kind::Autocorr => Stage::new(kind, 1 << 15, 4096, 2, false),
        Kind::Gaussian => Stage::new(kind, 1 << 15, 512, 2, true),
        Kind::Triplet | Kind::Pulse => Stage::new(kind, 1 << 15, 128, 2, false),
        Kind::Carrier => unreachable!("work units have no carrier search"),
    }
}

/// Whether a signal has the frequency, drift, time and period or delay of what was planted.
fn is_planted(signal: &Signal, stage: &Stage, plant: &starsift::synth::Plant) -> bool {
    let (header, spectrum_s) = (&stage.header, plant.fft_len as f64 / stage.plan.sample_rate);
    let offset_s = (signal.time_jd - header.data.time_recorded_jd) * 86400.0;
    let at = |spectrum: f64| (offset_s / spectrum_s - spectrum - 0.5).abs() < 0.1;
    let in_bin = (signal.freq_hz - header.subband.base - plant.bin / spectrum_s).abs() < 1e-3;
    signal.drift_hz_per_s == plant.drift_hz_per_s
        && match (&signal.detail, &plant.shape) {
            (Detail::Spike, &Shape::Bursts { first, .. }) => in_bin && at(first as f64),
            (&Detail::Autocorr { delay_s }, &Shape::Echo { spectrum, delay }) => {
                at(spectrum as f64) && delay_s == delay as f64 / stage.plan.sample_rate
            }
            (Detail::Gaussian { .. }, Shape::Gaussian { centre }) => {
                in_bin && (offset_s / header.duration_s() - centre).abs() < 0.03
            }
            (&Detail::Triplet { period_s }, &Shape::Bursts { first, period, .. }) => {
                in_bin && at(first as f64 + period) && (f64::from(period_s) / spectrum_s - period).abs() < 1e-3
            }
            (&Detail::Pulse { period_s, .. }, &Shape::Bursts { period, .. }) => {
                in_bin && (f64::from(period_s) / spectrum_s - period).abs() < 1e-3
            }
            _ => false,
        }
}

macro_rules! pairs {
    ($($name:ident: $kind:ident at $gain:literal,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn a_planted_signal_is_recovered() {
                let stage = stage(Kind::$kind);
                let targets = [stage.target(3, 37.0, 0.4, 0.3, 0)];
                let signals = ORACLE.search(stage.job(1, &targets, &[$gain])).unwrap().signals;
                assert!(signals.iter().any(|signal| is_planted(signal, &stage, &targets[0].plant)), "{signals:?}");
            }

            #[test]
            fn noise_gives_nothing() {
                assert_eq!(ORACLE.search(stage(Kind::$kind).job(1, &[], &[])).unwrap().signals, []);
            }
        }
    )*};
}

pairs! {
    spike: Spike at 2.0,
    autocorr: Autocorr at 2.0,
    gaussian: Gaussian at 2.0,
    triplet: Triplet at 2.0,
    pulse: Pulse at 2.0,
}
