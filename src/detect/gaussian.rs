//! Gaussians: one bin's power rising and falling as the beam passes over a source.

use super::fields::{Locator, Measurement};
use super::{Examined, Spectra, largest, mean};
use crate::plan::GaussianModel;
use crate::result::Detail;

pub(super) fn examine(at: &Locator, spectra: &mut Spectra, bin: usize) -> Examined {
    let (model, count) = (&at.job.plan.gaussian, spectra.length().spectra);
    let mut examined = Examined::default();
    let Some(profile) = Profile::new(model, &spectra.series(bin, 0..count)).filter(Profile::is_worth_fitting) else {
        return examined;
    };
    for centre in model.centres.clone() {
        let Some(fit) = profile.fit(centre, model.least_fitted_ratio()) else { continue };
        if fit.chisqr > model.chi_sq_thresh {
            continue;
        }
        let score = model.score(fit.chisqr, fit.null_chisqr);
        let detection = || at.detection(centre, score, profile.measure(bin, centre, &fit, at.job.header.duration_s()));
        if fit.peak >= fit.base * model.peak_power_thresh && fit.null_chisqr >= model.null_chi_sq_thresh {
            examined.reported.push(detection());
        } else if examined.reported.is_empty()
            && score > examined.unreported.as_ref().map_or(GaussianModel::LEAST_SCORE, |best| best.score)
        {
            examined.unreported = Some(detection());
        }
        examined.top_score = Some(examined.top_score.map_or(score, |top| top.max(score)));
    }
    examined
}

/// How well the model fits a profile at one centre.
pub(crate) struct Fit {
    pub peak: f32,
    pub base: f32,
    pub chisqr: f32,
    /// The same measure for a flat line at the base.
    pub null_chisqr: f32,
}

/// One bin's power over the whole trial, summed down to the model's length and divided by its mean.
pub(crate) struct Profile<'a> {
    model: &'a GaussianModel,
    powers: Vec<f32>,
    spectra_per_element: usize,
}

impl<'a> Profile<'a> {
    /// From a bin's power in every spectrum; `None` where it has no power.
    pub(crate) fn new(model: &'a GaussianModel, series: &[f32]) -> Option<Self> {
        let spectra_per_element = model.spectra_per_element(series.len());
        let mut powers: Vec<f32> = series.chunks_exact(spectra_per_element).take(model.len).map(mean).collect();
        let mean = Some(mean(&powers)).filter(|mean| *mean > 0.0)?;
        powers.iter_mut().for_each(|power| *power /= mean);
        Some(Self { model, powers, spectra_per_element })
    }

    /// The mean away from a centre; `None` where the beam is so wide that nothing is left, or only zeros are.
    fn base(&self, centre: usize) -> Option<f32> {
        let under_peak = self.model.under_peak(centre);
        let outside = self.powers[..under_peak.start].iter().chain(&self.powers[under_peak.end..]);
        Some(outside.sum::<f32>() / (self.model.len - under_peak.len()) as f32).filter(|base| *base > 0.0)
    }

    fn peak(&self, centre: usize, base: f32) -> f32 {
        let near = centre - self.model.half_width..=centre + self.model.half_width;
        let weighed = near.map(|element| (self.powers[element] - base) * self.model.weights[element.abs_diff(centre)]);
        self.model.peak_scale * weighed.sum::<f32>()
    }

    /// The stock application's two quick tests. They do skip some bins that would have fitted, so they count.
    fn is_worth_fitting(&self) -> bool {
        let (model, half_width) = (self.model, self.model.half_width);
        if largest(&self.powers) <= model.power_thresh {
            return false;
        }
        let trailing = |end: usize| self.powers[(end + 1).saturating_sub(half_width)..end + 1].iter().sum::<f32>();
        let sums = (0..model.len).map(|end| (end, trailing(end)));
        let (end, _) = sums.fold((0, 0.0), |most, next| if next.1 > most.1 { next } else { most });
        let centre = end.saturating_sub(half_width / 2).clamp(model.centres.start, model.centres.end - 1);
        self.base(centre).is_none_or(|base| self.peak(centre, base) >= base * model.least_fitted_ratio() / 2.0)
    }

    /// The fit at one centre, where the peak there is at least `least_ratio` times the base.
    pub(crate) fn fit(&self, centre: usize, least_ratio: f32) -> Option<Fit> {
        let base = self.base(centre)?;
        let peak = Some(self.peak(centre, base)).filter(|peak| *peak >= base * least_ratio)?;
        let (mut misfit, mut null_misfit) = (0.0, 0.0);
        for (element, power) in self.powers.iter().enumerate() {
            // The root magnifies the last bit of `expected`, so it is rounded in the stock application's order.
            let expected = (base + peak * self.model.weights[element.abs_diff(centre)]) / base;
            let noise = 1.0 + 2.0 * (expected.max(1.0) - 1.0).sqrt();
            misfit += (power / base - expected).powi(2) / noise;
            null_misfit += (power / base - 1.0).powi(2) / noise;
        }
        let scale = self.spectra_per_element as f32 / self.model.len as f32;
        let fit = Fit { peak, base, chisqr: scale * misfit, null_chisqr: scale * null_misfit };
        (fit.chisqr.is_finite() && fit.null_chisqr.is_finite()).then_some(fit)
    }

    fn measure(&self, bin: usize, centre: usize, fit: &Fit, duration_s: f64) -> Measurement {
        let max_power = largest(&self.powers);
        Measurement {
            bin: Some(bin),
            offset_s: (centre as f64 + 0.5) / self.model.len as f64 * f64::from(duration_s as f32),
            peak_power: fit.peak,
            mean_power: fit.base,
            detail: Detail::Gaussian {
                sigma: self.model.sigma,
                chisqr: fit.chisqr,
                null_chisqr: fit.null_chisqr,
                max_power,
                profile: self.powers.iter().map(|power| (255.0 * power / max_power).round() as u8).collect(),
            },
        }
    }
}
