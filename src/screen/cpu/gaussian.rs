//! Screens for Gaussians with the two linear tests of [`GaussianBound`]. Only the bins that pass both are fitted.

use fearless_simd::prelude::*;

use super::lanes::{set_lanes, vectorized};
use super::powers::{Powers, STRIP};
use crate::plan::{Cell, GaussianModel};
use crate::screen::Suspect;
use crate::screen::bounds::{GaussianBound, GaussianFilter, SLACK, gaussian_suspect};

pub(super) struct GaussianSearch<'a> {
    pub model: &'a GaussianModel,
    pub filter: &'a GaussianFilter,
    pub bound: &'a GaussianBound,
    pub bar: f32,
}

impl GaussianSearch<'_> {
    pub fn run<S: Simd>(&self, powers: &Powers<S>, trial: usize, suspects: &mut Vec<Suspect>) {
        let (simd, model) = (powers.simd, self.model);
        let per_element = model.spectra_per_element(powers.means.len());
        let used = per_element * model.len;
        let zeros = [S::f32s::splat(simd, 0.0); STRIP];
        // The profiles have zeros on each side, as far as the filter reaches.
        let reach = self.filter.taps.len();
        let mut profiles = vec![zeros; model.len + 2 * reach];
        let mut before = vec![zeros; model.len + 1];
        let near: Vec<_> = model.centres.clone().map(|centre| model.under_peak(centre)).collect();
        let mut passed = Vec::new();
        vectorized!(simd, {
            for mut strip in powers.strips(std::iter::once(0..used)) {
                let mut total = zeros;
                for (element, (profile, before)) in profiles[reach..].iter_mut().zip(&mut before[1..]).enumerate() {
                    let mut sum = powers.row(&strip, element * per_element);
                    for spectrum in 1..per_element {
                        add::<S>(&mut sum, powers.row(&strip, element * per_element + spectrum));
                    }
                    add::<S>(&mut total, sum);
                    (*profile, *before) = (sum, total);
                }

                let mut lead = [S::f32s::splat(simd, f32::MIN); STRIP];
                for (near, &share) in near.iter().zip(&self.bound.near_share) {
                    let (from, to) = (&before[near.start], &before[near.end]);
                    for slot in 0..STRIP {
                        lead[slot] = lead[slot].max(total[slot].mul_add(-share, to[slot] - from[slot]));
                    }
                }

                for (slot, track) in strip.iter_mut().enumerate() {
                    for lane in track.drop_faint::<S>(total[slot]) {
                        suspects.push(Suspect::unscored(trial, Cell::Gaussian { bin: powers.bin(track.column, lane) }));
                    }
                    if lead[slot].simd_ge(0.0).to_bitmask() & track.live == 0 {
                        continue;
                    }
                    passed.clear();
                    for (index, (centre, near)) in model.centres.clone().zip(&near).enumerate() {
                        let near = before[near.end][slot] - before[near.start][slot];
                        if near.simd_ge(total[slot] * self.bound.near_share[index]).any_true() {
                            let filtered = self.filtered::<S>(&profiles[centre + 1..], slot, total[slot]);
                            let limit = (total[slot] - near) * self.bound.filter_limit[index];
                            let lanes = filtered.simd_ge(limit).to_bitmask() & track.live;
                            passed.extend((lanes != 0).then_some((centre, lanes)));
                        }
                    }
                    for lane in set_lanes(passed.iter().fold(0, |all, (_, lanes)| all | lanes)) {
                        let centres = passed.iter().filter(|(_, lanes)| lanes >> lane & 1 == 1).map(|(at, _)| *at);
                        let (place, series) =
                            ((trial, powers.bin(track.column, lane)), powers.series(track, lane, used));
                        suspects.extend(gaussian_suspect(model, place, &series, centres, self.bar, SLACK));
                    }
                }
            }
        });
    }

    /// The filter's output, from profiles that start at its first tap.
    #[inline(always)]
    fn filtered<S: Simd>(&self, profiles: &[[S::f32s; STRIP]], slot: usize, total: S::f32s) -> S::f32s {
        let (earlier, later) = profiles.split_at(self.filter.taps.len() - 1);
        let mut sum = later[0][slot].mul_add(self.filter.taps[0], total * GaussianFilter::FLOOR);
        for ((&tap, earlier), later) in self.filter.taps[1..].iter().zip(earlier.iter().rev()).zip(&later[1..]) {
            sum = (earlier[slot] + later[slot]).mul_add(tap, sum);
        }
        sum
    }
}

#[inline(always)]
fn add<S: Simd>(sums: &mut [S::f32s; STRIP], powers: [S::f32s; STRIP]) {
    for slot in 0..STRIP {
        sums[slot] += powers[slot];
    }
}
