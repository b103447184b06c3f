//! A result as one page of pictures.
//!
//! [`page`] fills a [`Page`] from a result. The page, the [charts](plot) and the [`Waterfall`] stand apart from it,
//! so that other searches can fill a page of their own.

mod figures;
mod heatmap;
mod page;
pub mod plot;
pub mod recording;
mod source;
mod waterfall;

use rayon::prelude::*;

pub use heatmap::Heatmap;
pub use page::{Card, Facts, Figure, Page, Section};
pub use waterfall::{Pooling, Waterfall};

use self::plot::{Axis, Layer, Mark, Plot};
use self::source::Source;
use crate::detect::Job;
use crate::result::{Detail, Kind, ResultFile, Signal, words};
use crate::work_unit::Header;

/// The most signals of one kind that get pictures: the strongest. Real results hold 30 signals in all.
pub const MAX_CARDS: usize = 100;
/// The most signals of one kind in the overview.
const MAX_MARKS: usize = 2000;

/// Why a report cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("this is not the work unit that the result came from: {0}; give that unit, or leave out --input")]
    WrongInput(String),
    #[error("cannot draw a chart: {0}")]
    Chart(#[from] plotters::drawing::DrawingAreaErrorKind<std::io::Error>),
    #[error("cannot draw a waterfall: {0}")]
    Image(#[from] png::EncodingError),
}

/// A signal, listed once even where it is both reported and the best.
struct Listed<'a> {
    signal: &'a Signal,
    reported: bool,
    best: bool,
}

/// The report for a result. With its work unit, signals are also shown in the samples.
pub fn page(result: &ResultFile, input: Option<&Job>) -> Result<Page, ReportError> {
    input.map(|job| source::check(job, result)).transpose()?;
    let header = &result.header;
    let lists = Kind::ALL.map(|kind| (kind, list(result, kind)));
    let sections = lists.iter().filter(|(_, list)| !list.is_empty()).map(|(kind, list)| {
        let (title, meaning) = describe(*kind);
        let shown = &list[..list.len().min(MAX_CARDS)];
        let cards = shown.par_iter().map(|listed| card(header, input, listed));
        let cut =
            if shown.len() < list.len() { format!(" The strongest {MAX_CARDS} are drawn.") } else { String::new() };
        Ok(Section {
            title,
            style: plot::style(*kind),
            count: list.iter().filter(|listed| listed.reported).count(),
            introduction: format!("{meaning}{cut}"),
            cards: fold_repeats(header, shown, cards.collect::<Result<_, ReportError>>()?),
        })
    });
    let advice = if input.is_none() { " Give the work unit with --input to see each one in the samples." } else { "" };
    Ok(Page {
        title: if header.name.is_empty() { "Unnamed work unit".to_owned() } else { header.name.clone() },
        summary: format!("{}.{advice}", words::tally(result)),
        facts: words::facts(header).into_iter().filter(|(label, _)| *label != "Work unit").collect(),
        overview: overview(header, &lists),
        sections: sections.collect::<Result<_, ReportError>>()?,
    })
}

/// A kind's heading, and what its signals are.
pub fn describe(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Spike => ("Spikes", "One narrow tone, far above the noise in a single spectrum."),
        Kind::Autocorr => ("Autocorrelations", "A waveform of any bandwidth, followed by a copy of itself."),
        Kind::Gaussian => ("Gaussians", "A tone that rises and falls as the beam passes over its source."),
        Kind::Pulse => ("Pulses", "Bursts at a steady period, which may show only when they are added up."),
        Kind::Triplet => ("Triplets", "Three strong bursts, evenly spaced, at one frequency."),
        Kind::Carrier => ("Carriers", "A lasting tone, steady or drifting, whose power is added up along its track."),
    }
}

/// The best of a kind, then the rest from the strongest down.
fn list(result: &ResultFile, kind: Kind) -> Vec<Listed<'_>> {
    let of_kind = |best| result.entries().filter(move |entry| entry.signal.kind() == kind && entry.best == best);
    let mut list: Vec<_> =
        of_kind(false).map(|it| Listed { signal: &it.signal, reported: true, best: false }).collect();
    if let Some(best) = of_kind(true).next() {
        // The stock application's two copies of one pulse can differ in their last digits.
        let identity = |it: &Signal| (it.freq_hz, it.time_jd, it.drift_hz_per_s, it.fft_len, words::detail(it));
        match list.iter_mut().find(|listed| identity(listed.signal) == identity(&best.signal)) {
            Some(listed) => listed.best = true,
            None => list.push(Listed { signal: &best.signal, reported: false, best: true }),
        }
    }
    let margin = |listed: &Listed| listed.signal.power() / listed.signal.threshold(&result.header);
    list.sort_by(|one, other| other.best.cmp(&one.best).then(margin(other).total_cmp(&margin(one))));
    list
}

/// Numbers the cards, and puts each under the first earlier one that shows the same source, if any does.
fn fold_repeats(header: &Header, list: &[Listed], cards: Vec<Card>) -> Vec<Card> {
    let same_source = |one: &Signal, other: &Signal| {
        let bin_hz = header.subband.sample_rate / one.fft_len.min(other.fft_len) as f64;
        let spectrum_s = one.fft_len.max(other.fft_len) as f64 / header.subband.sample_rate;
        let late_s = other.offset_s(header) - one.offset_s(header);
        let gap_hz = other.detection_freq_hz - one.detection_freq_hz - one.drift_hz_per_s * late_s;
        match one.detail {
            Detail::Autocorr { .. } => one.detail == other.detail && late_s == 0.0,
            Detail::Gaussian { sigma, ref profile, .. } => {
                let sigma_s = f64::from(sigma) * header.duration_s() / profile.len() as f64;
                gap_hz.abs() < 1.5 * bin_hz && late_s.abs() < sigma_s
            }
            _ => gap_hz.abs() < 1.5 * bin_hz && late_s.abs() < 0.9 * spectrum_s,
        }
    };
    let mut leading: Vec<(&Listed, Card)> = Vec::new();
    for (listed, card) in list.iter().zip(cards) {
        match leading.iter_mut().find(|(first, _)| first.reported && same_source(first.signal, listed.signal)) {
            Some((_, first)) => {
                let title = format!("{}, report {}", first.title, first.repeats.len() + 2);
                first.repeats.push(Card { title, ..card });
            }
            None => leading.push((listed, Card { title: format!("{} {}", card.title, leading.len() + 1), ..card })),
        }
    }
    leading.into_iter().map(|(_, card)| card).collect()
}

fn overview(header: &Header, lists: &[(Kind, Vec<Listed>)]) -> Figure {
    let (band, centre_hz) = (header.band_hz(), header.subband.center);
    let layers = lists.iter().flat_map(|(kind, list)| {
        let (colour, mark) = plot::style(*kind);
        let points = |wanted: fn(&&Listed) -> bool| {
            let signals = list.iter().take(MAX_MARKS).filter(wanted).map(|listed| listed.signal);
            signals.map(|signal| (signal.offset_s(header), (signal.detection_freq_hz - centre_hz) / 1e3)).collect()
        };
        [Layer::Marks(points(|it| it.reported), colour, mark), Layer::Marks(points(|it| it.best), colour, Mark::Ring)]
    });
    let label = format!("kHz from {:.6} MHz", centre_hz / 1e6);
    let frequency = Axis::new(label, (band.start - centre_hz) / 1e3..(band.end - centre_hz) / 1e3);
    Figure {
        title: "Frequency against time",
        caption: "A filled mark is a reported signal. A ring is the best of its kind, reported or not. One source is \
                  often reported many times, at neighbouring drift rates."
            .to_owned(),
        plot: Plot::new(Axis::new(figures::TIME, 0.0..header.duration_s()), frequency, layers),
    }
}

fn card(header: &Header, input: Option<&Job>, listed: &Listed) -> Result<Card, ReportError> {
    let signal = listed.signal;
    let mut facts = vec![
        ("Power", format!("{:.2}, threshold {:.2}", signal.power(), signal.threshold(header))),
        ("Frequency", format!("{:.8} MHz", signal.detection_freq_hz / 1e6)),
        ("Drift", format!("{:+.4} Hz/s", signal.drift_hz_per_s)),
        ("Time", format!("{:.2} s", signal.offset_s(header))),
        ("FFT length", signal.fft_len.to_string()),
        ("Position", words::position(signal.ra_hours, signal.decl_deg)),
    ];
    facts.extend(Some(("Shape", words::detail(signal))).filter(|(_, detail)| !detail.is_empty()));
    // The stock application's NaN for constant samples belongs to no trial.
    let source =
        input.filter(|_| signal.power().is_finite()).map(|job| Source::find(job, header, signal)).transpose()?;
    let (first, rest) = signal.kind().name().split_at(1);
    let badges = [(listed.best, "best"), (!listed.reported, "not reported")];
    Ok(Card {
        title: format!("{}{rest}", first.to_uppercase()),
        badges: badges.into_iter().filter_map(|(applies, badge)| applies.then_some(badge)).collect(),
        facts,
        figures: figures::of(header, signal, source),
        repeats: Vec::new(),
    })
}
