//! The logarithm of the regularised upper incomplete gamma function.
//!
//! Thresholds sit so far out in its tail that the function itself would underflow, so it is kept as a logarithm.

const PRECISION: f64 = 1e-13;
const MAX_TERMS: u32 = 100_000;

/// ln Q(shape, x): the log of the chance that a sum of `shape` noise powers, each of mean 1, exceeds `x`.
pub(super) fn ln_tail(shape: f64, x: f64) -> f64 {
    if x <= 0.0 {
        return 0.0;
    }
    let ln_front = shape * libm::log(x) - x - libm::lgamma(shape);
    if x < shape + 1.0 {
        libm::log1p(-libm::exp(ln_front) * lower_series(shape, x))
    } else {
        ln_front - libm::log(upper_fraction(shape, x))
    }
}

/// The sum of x^k / (shape (shape + 1) .. (shape + k)).
fn lower_series(shape: f64, x: f64) -> f64 {
    let (mut term, mut sum) = (1.0 / shape, 1.0 / shape);
    for k in 1..MAX_TERMS {
        term *= x / (shape + f64::from(k));
        sum += term;
        if term < sum * PRECISION {
            break;
        }
    }
    sum
}

/// Legendre's continued fraction, as the product of the ratios of its successive convergents.
fn upper_fraction(shape: f64, x: f64) -> f64 {
    let mut value = x + 1.0 - shape;
    let (mut numerator_ratio, mut denominator_ratio) = (value, f64::INFINITY);
    for k in (1..MAX_TERMS).map(f64::from) {
        let (above, beside) = (k * (shape - k), x + 1.0 - shape + 2.0 * k);
        numerator_ratio = beside + above / numerator_ratio;
        denominator_ratio = beside + above / denominator_ratio;
        let change = numerator_ratio / denominator_ratio;
        value *= change;
        if (change - 1.0).abs() < PRECISION || change.is_nan() {
            break;
        }
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_closed_forms_on_both_sides_of_the_mean() {
        for x in [0.5f64, 3.9, 4.1, 30.0, 900.0] {
            assert!((ln_tail(3.0, x) - ((1.0 + x + x * x / 2.0).ln() - x)).abs() < 1e-10, "{x}");
        }
        for x in [0.2f64, 2.0, 50.0] {
            assert!((ln_tail(0.5, x) - libm::erfc(x.sqrt()).ln()).abs() < 1e-10, "{x}");
        }
    }
}
