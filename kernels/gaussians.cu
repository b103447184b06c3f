// Gaussians. A block sums the stored powers of some neighbouring bins into profiles, kept in shared memory as
// [element][bin]. Then a thread takes one bin through three ever dearer tests at each centre: the two of the bound in
// src/screen/bounds/gaussian.rs, and the fit itself. Each fit that might matter is recorded, and the host scores it.

#include "common.cuh"

struct Profile {
    const float* first;
    u32 log_bins;
    int len;

    DEVICE float operator[](int element) const { return first[element << log_bins]; }
    DEVICE float or_zero(int element) const { return u32(element) < u32(len) ? (*this)[element] : 0.0f; }

    /// The sum of the elements from `start` to before `end`, as far as there are any.
    DEVICE float sum(int start, int end) const {
        float total = 0.0f;
        for (int element = max(start, 0); element < min(end, len); ++element) total += (*this)[element];
        return total;
    }

    /// The elements within `count - 1` of a centre, weighed by their distance from it, each less `base`.
    DEVICE float weighed(int centre, const float* weights, int count, float base) const {
        float total = ((*this)[centre] - base) * weights[0];
#pragma unroll 1
        for (int distance = 1; distance < count; ++distance) {
            const float pair = or_zero(centre - distance) + or_zero(centre + distance);
            total = fmaf(pair - 2.0f * base, weights[distance], total);
        }
        return total;
    }
};

/// Sums `count` powers that are `stride` apart, in short runs so that the error does not grow with their number.
DEVICE float sum_powers(const float* powers, u32 count, u32 stride) {
    constexpr u32 RUN = 256;
    float total = 0.0f;
#pragma unroll 1
    for (u32 start = 0; start < count; start += RUN) {
        float run = 0.0f;
#pragma unroll 4
        for (u32 index = start; index < min(start + RUN, count); ++index) run += __ldg(powers + index * stride);
        total += run;
    }
    return total;
}

DEVICE void fit(const GaussianSearch& search, const Profile& profile, const float* weights, int centre, Record record) {
    const int reach = 2 * search.half_width, start = max(centre - reach, 0), end = min(centre + reach + 1, profile.len);
    const float base = (profile.sum(0, start) + profile.sum(end, profile.len)) / float(profile.len - (end - start));
    if (!(base > 0.0f)) return;
    const float per_base = 1.0f / base;
    const float ratio = search.peak_scale * profile.weighed(centre, weights, search.half_width + 1, base) * per_base;
    if (ratio < search.least_ratio) return;
    float misfit = 0.0f, null_misfit = 0.0f;
#pragma unroll 1
    for (int element = 0; element < profile.len; ++element) {
        // Rounded as `detect` rounds it: the root magnifies the last bit.
        const float height = (1.0f + ratio * weights[abs(element - centre)]) - 1.0f;
        const float per_noise = __fdividef(1.0f, 1.0f + 2.0f * sqrtf(fmaxf(height, 0.0f)));
        const float excess = fmaf(profile[element], per_base, -1.0f);
        misfit = fmaf((excess - height) * (excess - height), per_noise, misfit);
        null_misfit = fmaf(excess * excess, per_noise, null_misfit);
    }
    const float scale = float(search.spectra_per_element) / float(profile.len);
    record.score = ratio;
    record.chisqr = scale * misfit;
    record.null_chisqr = scale * null_misfit;
    if (record.chisqr <= search.most_chisqr &&
        record.null_chisqr >= fmaf(record.chisqr, search.gap_slope, search.least_gap)) {
        add_record(search.records, record);
    }
}

__global__ void __launch_bounds__(GAUSSIAN_THREADS, 6) find_gaussians(GaussianSearch search) {
    const Chunk& chunk = search.chunk;
    const u32 bins = 1 << search.log_bins, bin = blockIdx.x * bins + (threadIdx.x & bins - 1);
    const u32 cells = search.len << search.log_bins, per_element = search.spectra_per_element;
    float* const near_shares = shared + cells;
    const float* const filter_limits = near_shares + search.centres;
    const float* const taps = filter_limits + search.centres;
    const float* const weights = taps + search.taps;
#pragma unroll 1
    for (u32 word = threadIdx.x; word < 2 * search.centres + search.taps + search.len; word += GAUSSIAN_THREADS) {
        near_shares[word] = __ldg(search.tables + word);
    }
    const float* const powers = search.powers + u64(blockIdx.y) * chunk.samples + bin;
    const auto powers_of = [&](u32 cell) { return powers + ((cell >> search.log_bins) * per_element << chunk.log_len); };
    if (per_element == 1) {
        // The commonest case, with many loads in flight.
#pragma unroll 16
        for (u32 cell = threadIdx.x; cell < cells; cell += GAUSSIAN_THREADS) shared[cell] = __ldg(powers_of(cell));
    } else {
#pragma unroll 1
        for (u32 cell = threadIdx.x; cell < cells; cell += GAUSSIAN_THREADS) {
            shared[cell] = sum_powers(powers_of(cell), per_element, 1 << chunk.log_len);
        }
    }
    __syncthreads();
    if (threadIdx.x >= bins || bin == 0) return;

    const Profile profile = {shared + threadIdx.x, search.log_bins, int(search.len)};
    const Record record = {chunk.trials[blockIdx.y].index, GAUSSIAN, bin, 0, 0, INFINITY};
    const float total = profile.sum(0, profile.len);
    if (!(total >= search.faint)) return add_record(search.records, record);
    if (total == 0.0f) return;

    const int reach = 2 * search.half_width, first = search.first_centre;
    // Each of at most 256 slides is off by up to 1.2e-7 of the total, so `near` starts that much too high.
    float near = fmaf(total, 4e-5f, profile.sum(first - reach - 1, first + reach));
#pragma unroll 1
    for (u32 start = 0; start < search.centres; start += WARP) {
        // The lanes slide together, and then take their few survivors together.
        u32 survivors = 0;
#pragma unroll 4
        for (u32 index = start; index < min(start + WARP, search.centres); ++index) {
            near += profile.or_zero(first + index + reach) - profile.or_zero(first + index - reach - 1);
            if (near >= near_shares[index] * total) survivors |= 1 << index - start;
        }
#pragma unroll 1
        for (; survivors != 0; survivors &= survivors - 1) {
            const int index = start + __ffs(survivors) - 1, centre = first + index;
            const float filtered = fmaf(search.floor, total, profile.weighed(centre, taps, search.taps, 0.0f));
            if (filtered >= filter_limits[index] * (total - profile.sum(centre - reach, centre + reach + 1))) {
                fit(search, profile, weights, centre, record);
            }
        }
    }
}
