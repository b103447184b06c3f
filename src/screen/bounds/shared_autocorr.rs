//! A bound on the autocorrelations of every drift rate between two *anchors*.
//!
//! Let Z be the 4n-point transform of an anchor's power spectrum, taken at every half bin and less its mean. The
//! cosine transform at delay d is half the real part of Z(d) + Z(d + 2n), each turned by a phase. From one drift rate
//! to the next those phases spin, but the *envelope* (|Z(d)| + |Z(d + 2n)|) / 2 changes slowly, since each term is the
//! block's correlation with itself at a lag, and the chirp moves that only by its small Doppler shift over the lag.
//!
//! Between anchors whose chirps are `bend` turns apart, the product of any two samples in that correlation turns by
//! at most `swing` = pi x bend x m (1 - m) each way from midway, where m = d / 2n. So, midway and with less loss
//! elsewhere:
//!
//! - A signal keeps at least cos(swing) of its size at one of the anchors, however it is spread over the block.
//! - Noise differs from its anchors' mean by a normal error, 0.149 swing^2 of its own standard deviation.
//! - Odd delays also see the bins that the shift carries around the band's edge, which change sign. That error's
//!   variance is at most the sum of those bins' squared powers, so it grows with the strongest of them.
//!
//! The margin is the first loss in full, and six standard deviations of the other two. A stronger peak just outside the
//! anchors bends the envelope between them in proportion to its own size, so the first loss is a share of the *loudest*
//! envelope within [`GUARD`] more anchors on each side, where that is over the bar. A block whose powers do not scatter
//! as noise's do has no envelope, and is searched directly, as is one with a peak far over the bar.

use std::f32::consts::PI;

use super::SLACK;
use crate::detect::largest;

/// The envelope is kept as its highest value in each of this many equal ranges of delay.
pub const BANDS: usize = 16;
/// How many anchors beyond each end of an interval are looked at.
pub const GUARD: usize = 2;
/// Near an envelope this many times the size that scores the bar, nothing is cleared.
pub const TOO_LOUD: f32 = 1.3;
/// Bins this far beyond the shift still leak around the band's edge.
const EDGE_LEAK: usize = 4;
const SIGMAS: f32 = 6.0;
/// A block is not noise-like if the sum of its squares is further than this share from noise's, beyond chance.
const MOST_EXCESS: f32 = 0.05;

/// What is kept of one block at one anchor. Sizes are in standard deviations of noise's cosine transform.
#[derive(Debug, Clone)]
pub struct Envelope {
    /// For each range of delay, a size that the envelope does not exceed there.
    pub peaks: [f32; BANDS],
    /// Half the envelope terms' mean square, over noise's.
    pub scatter: f32,
    /// The highest power at any half bin, in mean powers.
    pub strongest: f32,
    /// By distance from bin 0, the sum so far of the squared powers on both sides, in mean powers.
    pub edge_squares: Vec<f32>,
}

/// How many bins on each side of bin 0 matter to an interval of this `bend`, in one spectrum.
pub fn edge_reach(bend: f64, spectrum: usize) -> usize {
    (bend.abs() * (2 * spectrum + 1) as f64).ceil() as usize + EDGE_LEAK
}

/// The limits for one FFT length and one bar.
#[derive(Debug, Clone, Copy)]
pub struct EnvelopeBound {
    fft_len: f32,
    bar: f32,
}

impl EnvelopeBound {
    pub fn new(fft_len: usize, bar: f32) -> Self {
        Self { fft_len: fft_len as f32, bar: bar.max(0.0) * (1.0 - SLACK) }
    }

    /// The size that scores the bar, when the sum of the squares is `scatter` times noise's.
    ///
    /// A score is a square over the mean of them all. Delay 0 gives that mean 2 variances of noise, exactly, and the
    /// other delays give half of one.
    fn size_at_bar(&self, scatter: f32) -> f32 {
        (self.bar * (2.0 + 0.5 * scatter)).sqrt()
    }

    /// How far chance may move the sum of the squares, whose relative deviation is 2 / sqrt(n).
    fn chance(&self) -> f32 {
        SIGMAS * 2.0 / self.fft_len.sqrt()
    }

    /// The size that scores the bar at any drift rate near an anchor; `None` where its block is not noise-like.
    fn least_size(&self, envelope: &Envelope) -> Option<f32> {
        // What a tone adds to the squares can vanish when it falls between bins.
        let chance = self.chance();
        let excess = (envelope.scatter - 1.0).abs() + envelope.strongest.powi(2) / self.fft_len;
        (excess < MOST_EXCESS + chance).then(|| self.size_at_bar((1.0 - excess - chance).max(0.0)))
    }

    /// An envelope under this size clears an interval of up to `bend` in all but unusual noise. It only saves work.
    pub fn floor(&self, bend: f64, spectrum: usize) -> f32 {
        let strong_edge = 8.0 * edge_reach(bend, spectrum) as f32;
        self.limit(self.size_at_bar(1.0 - 2.0 * self.chance()), 1.0, swing(bend, BANDS - 1), strong_edge).max(0.0)
    }

    fn limit(&self, size: f32, loudness: f32, swing: f32, edge_squares: f32) -> f32 {
        let loss = loudness.max(1.0) * (1.0 - swing.cos());
        size * (1.0 - loss) - SIGMAS * (0.149 * swing * swing).hypot((edge_squares / (self.fft_len / 2.0)).sqrt())
    }

    /// An envelope's peak over the size that scores the bar, so under 1 only where the anchor's own trial is under the bar.
    /// It is infinite where the block is not noise-like.
    pub fn loudness(&self, envelope: &Envelope) -> f32 {
        self.least_size(envelope).map_or(f32::INFINITY, |size| largest(&envelope.peaks) / size)
    }

    /// Whether this end of an interval allows every trial inside it to be passed over, in one spectrum, given the
    /// highest loudness at or near its ends.
    pub fn clears(&self, envelope: &Envelope, loudness: f32, bend: f64, spectrum: usize) -> bool {
        let (Some(size), Some(edge)) =
            (self.least_size(envelope), envelope.edge_squares.get(edge_reach(bend, spectrum)))
        else {
            return false;
        };
        envelope
            .peaks
            .iter()
            .enumerate()
            .all(|(band, peak)| *peak < self.limit(size, loudness, swing(bend, band), *edge))
    }
}

/// The swing at the longest delay of a band.
fn swing(bend: f64, band: usize) -> f32 {
    let lag = (band + 1) as f32 / (4 * BANDS) as f32;
    PI * bend.abs() as f32 * lag * (1.0 - lag)
}
