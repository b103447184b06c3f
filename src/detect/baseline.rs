//! Flattens the noise floor across the band, so that one threshold suits every bin.

use num_complex::Complex32;
use rustfft::FftPlanner;

/// Divides each chunk's spectrum by a running mean, `boxcar_len` bins wide, of its own power.
pub(super) fn flatten(samples: &mut [Complex32], chunk_len: usize, boxcar_len: usize) {
    let mut planner = FftPlanner::new();
    // SETI@home analyses with exp(+2 pi i jk / n), which is rustfft's inverse direction.
    let (analyse, restore) = (planner.plan_fft_inverse(chunk_len), planner.plan_fft_forward(chunk_len));
    let mut scratch = vec![Complex32::ZERO; analyse.get_inplace_scratch_len().max(restore.get_inplace_scratch_len())];
    let mut power_before = vec![0.0; chunk_len + 1];
    for chunk in samples.chunks_exact_mut(chunk_len) {
        analyse.process_with_scratch(chunk, &mut scratch);
        // Number the bins from the most negative frequency, so that the boxcar stops at the band's edges.
        chunk.rotate_left(chunk_len / 2);
        for (bin, value) in chunk.iter().enumerate() {
            power_before[bin + 1] = power_before[bin] + f64::from(value.norm_sqr());
        }
        for (bin, value) in chunk.iter_mut().enumerate() {
            let start = (bin + 1).saturating_sub(boxcar_len / 2).min(chunk_len - boxcar_len);
            let mean = ((power_before[start + boxcar_len] - power_before[start]) / boxcar_len as f64) as f32;
            *value *= if mean.is_normal() { 1.0 / (mean / 2.0).sqrt() } else { 0.0 };
        }
        chunk.rotate_right(chunk_len / 2);
        restore.process_with_scratch(chunk, &mut scratch);
        chunk.iter_mut().for_each(|sample| *sample /= chunk_len as f32);
    }
}
