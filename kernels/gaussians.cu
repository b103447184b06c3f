// Gaussians. A block sums the stored powers of some neighbouring bins into profiles, kept in shared memory as
// [element][bin]. Then a thread takes one bin through three ever dearer tests at each centre: the two of the bound in
// src/screen/bounds/gaussian.rs, and the fit itself. Each fit that might matter is recorded, and the host scores it.

#include "common.cuh"

/// One bin's profile. It has an element of 0 before its first and after its last.
struct Profile {
    const float* first;
    u32 log_bins;
    int len;

    DEVICE float operator[](int element) const { return first[element << log_bins]; }
    /// An element that may be anywhere before the first, or anywhere after the last.
    DEVICE float early(int element) const { return (*this)[max(element, -1)]; }
    DEVICE float late(int element) const { return (*this)[min(element, len)]; }
    DEVICE float pair(int centre, int distance) const { return early(centre - distance) + late(centre + distance); }

    /// The sum of the elements from `start` to before `end`, as far as there are any.
    DEVICE float sum(int start, int end) const {
        float total = 0.0f;
#pragma unroll 8
        for (int element = max(start, 0); element < min(end, len); ++element) total += (*this)[element];
        return total;
    }
};

/// Sums the stored powers of a block's bins into its profiles, four bins at a time. A thread works on `CELLS` sums at
/// once and loads `STEPS` spectra for each, so that many loads are in flight.
template <u32 CELLS, u32 STEPS>
DEVICE void sum_powers(const GaussianSearch& search, float4* profiles) {
    // Long sums are made in runs, so that the error does not grow with the number of spectra.
    constexpr u32 RUN = 256;
    const Chunk& chunk = search.chunk;
    const u32 log_quads = search.log_bins - 2, cells = search.len << log_quads;
    const u32 per_element = search.spectra_per_element;
    const float* const first = search.powers + u64(blockIdx.y) * chunk.samples + (blockIdx.x << search.log_bins);
    const float4* const powers = reinterpret_cast<const float4*>(first) + (threadIdx.x & (1 << log_quads) - 1);
    const auto add = [](float4& sum, float4 term) {
        sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
    };
#pragma unroll 1
    for (u32 cell = threadIdx.x; cell < cells; cell += CELLS * GAUSSIAN_THREADS) {
        float4 earlier = {}, runs[CELLS] = {};
#pragma unroll 1
        for (u32 start = 0; start < per_element; start += STEPS) {
            float4 loaded[CELLS * STEPS];
#pragma unroll
            for (u32 i = 0; i < CELLS * STEPS; ++i) {
                const u32 own = cell + i / STEPS * GAUSSIAN_THREADS, step = start + i % STEPS;
                const u32 spectrum = (own >> log_quads) * per_element + step;
                const bool exists = own < cells && step < per_element;
                loaded[i] = exists ? __ldg(powers + (spectrum << chunk.log_len - 2)) : float4{};
            }
#pragma unroll
            for (u32 i = 0; i < CELLS * STEPS; ++i) add(runs[i / STEPS], loaded[i]);
            if (CELLS == 1 && (start + STEPS) % RUN == 0) {
                add(earlier, runs[0]);
                runs[0] = {};
            }
        }
        if (CELLS == 1) add(runs[0], earlier);
#pragma unroll
        for (u32 i = 0; i < CELLS; ++i) {
            if (cell + i * GAUSSIAN_THREADS < cells) profiles[cell + i * GAUSSIAN_THREADS] = runs[i];
        }
    }
}

DEVICE void fit(const GaussianSearch& search, const Profile& profile, const float* weights, int centre, Record record) {
    const int reach = 2 * search.half_width, start = max(centre - reach, 0), end = min(centre + reach + 1, profile.len);
    const float base = (profile.sum(0, start) + profile.sum(end, profile.len)) / float(profile.len - (end - start));
    if (!(base > 0.0f)) return;
    const float per_base = 1.0f / base;
    float peak = profile[centre] - base;
#pragma unroll 1
    for (int distance = 1; distance <= int(search.half_width); ++distance) {
        peak = fmaf(profile.pair(centre, distance) - 2.0f * base, weights[distance], peak);
    }
    const float ratio = search.peak_scale * peak * per_base;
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
    float* const profiles = shared + bins;
    float* const near_shares = profiles + (search.len + 1 << search.log_bins);
    const float* const filter_limits = near_shares + search.centres;
    const float* const taps = filter_limits + search.centres;
    const float* const weights = taps + search.taps;
    if (search.spectra_per_element < 8) {
        sum_powers<8, 1>(search, reinterpret_cast<float4*>(profiles));
    } else {
        sum_powers<1, 8>(search, reinterpret_cast<float4*>(profiles));
    }
#pragma unroll 1
    for (u32 word = threadIdx.x; word < 2 * search.centres + search.taps + search.len; word += GAUSSIAN_THREADS) {
        near_shares[word] = __ldg(search.tables + word);
    }
    if (threadIdx.x < bins) shared[threadIdx.x] = profiles[(search.len << search.log_bins) + threadIdx.x] = 0.0f;
    __syncthreads();
    if (threadIdx.x >= bins || bin == 0) return;

    const Profile profile = {profiles + threadIdx.x, search.log_bins, int(search.len)};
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
#pragma unroll 8
        for (u32 index = start; index < min(start + WARP, search.centres); ++index) {
            near += profile.late(first + index + reach) - profile.early(first + index - reach - 1);
            if (near >= near_shares[index] * total) survivors |= 1 << index - start;
        }
#pragma unroll 1
        for (; survivors != 0; survivors &= survivors - 1) {
            const int index = start + __ffs(survivors) - 1, centre = first + index;
            float under_peak = profile[centre], filtered = fmaf(under_peak, taps[0], search.floor * total);
#pragma unroll 4
            for (int distance = 1; distance < int(search.taps); ++distance) {
                const float pair = profile.pair(centre, distance);
                filtered = fmaf(pair, taps[distance], filtered);
                if (distance <= reach) under_peak += pair;
            }
            if (filtered >= filter_limits[index] * (total - under_peak)) fit(search, profile, weights, centre, record);
        }
    }
}
