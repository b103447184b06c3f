// Pulses. A block takes one window of some neighbouring bins, and one share of the periods. A column is a pair of bins.
//
// It first copies the window into shared memory as [column][time], with a pair's powers in the two halves of a word,
// and *sieves* it: folds of those are upper bounds. Nearly always no fold reaches the bar, and the block is done.
// Otherwise it copies each bin of the pairs again in f32, scores the families that passed, and records each bin's best.

#include "fold.cuh"
#include "windows.cuh"

/// Finds whether any fold might reach the bar, in two bins at once.
///
/// Powers are rounded up to whole parts of their mean, and clipped to a `CEILING` that passes any first fold. An
/// element carries a bias that sets its top bit when it reaches its limit. Limits are lowered where need be, so that
/// nothing overflows 16 bits before some element has passed. An element that is not real can only pass needlessly.
struct Sieve {
    using Word = u32;
    static constexpr u32 RUN = WINDOW_OVERRUN - 3;
    static constexpr u32 TOP_BIT = 1 << 15, BOTH = 1 << 16 | 1;
    static constexpr float PARTS = 160.0f, CEILING = TOP_BIT / 5;

    /// A term's share of a limit is `at_mean + at_bar * rise`.
    float at_mean, at_bar;
    u32 seen, bias;
    /// What each level adds to its terms' biases to make its own.
    u32 steps[DEEP];

    static DEVICE u32 pack(float2 powers, float2 per_mean) {
        const auto rounded = [](float power) { return __float2uint_ru(fminf(power, CEILING)); };
        return rounded(powers.x * (PARTS * per_mean.x)) | rounded(powers.y * (PARTS * per_mean.y)) << 16;
    }

    DEVICE void enter(u32 level, u32 terms, const float* rise) {
        const float most = level == 0 ? CEILING : level < REGISTER_HALVINGS ? TOP_BIT / 2 : TOP_BIT;
        const u32 limit = __float2uint_rd(fminf(fmaf(at_bar, __ldg(rise), at_mean) * float(terms), most));
        const u32 carried = level == 0 ? 0 : 2 * bias;
        bias = (TOP_BIT - limit) * BOTH;
        if (level < DEEP) steps[level] = afresh(bias - carried);
    }
    DEVICE void leave(u32, u32, const float*) {}
    DEVICE u32 first(u32 powers, bool) const { return powers + steps[0]; }
    /// The scratch holds means, rounded up, and no bias.
    DEVICE u32 join(u32 level, u32 front, u32 back) const {
        return level < DEEP ? front + back + steps[level] : front + back + BOTH >> 1 & (TOP_BIT - 1) * BOTH;
    }
    DEVICE void see(u32 level, u32 element) { seen |= level < DEEP ? element : element + bias; }
    DEVICE u32 to_keep(u32 element) const { return element - bias; }

    /// Whether a family passes in any lane. With fewer halvings than `FEWEST`, all do. The whole warp calls it.
    template <u32 FEWEST, u32 HALVINGS = REGISTER_HALVINGS>
    DEVICE bool passes(const Folder& folder, const Family& family, const float* rises) {
        if (folder.depth > HALVINGS) {
            seen = 0;
            folder.fold<HALVINGS>(*this, family, rises);
            return __any_sync(WHOLE_WARP, seen & TOP_BIT * BOTH);
        }
        if constexpr (HALVINGS > FEWEST) return passes<FEWEST, HALVINGS - 1>(folder, family, rises);
        return true;
    }
};

/// Finds the highest score of any fold, in one bin. Elements that are not real are minus infinity.
struct Scorer {
    using Word = float;
    static constexpr u32 RUN = 1;

    float per_mean, best;
    float tops[DEEP + 1];

    DEVICE void enter(u32 level, u32, const float*) { tops[level] = 0.0f; }
    DEVICE void leave(u32 level, u32 terms, const float* rise) {
        best = fmaxf(best, __fdividef(fmaf(tops[level], per_mean * (1.0f / terms), -1.0f), __ldg(rise)));
    }
    DEVICE float first(float power, bool is_real) const { return is_real ? power : -INFINITY; }
    /// The scratch holds means.
    DEVICE float join(u32 level, float front, float back) const {
        return level < DEEP ? front + back : 0.5f * (front + back);
    }
    DEVICE void see(u32 level, float element) { tops[level] = fmaxf(tops[level], element); }
    DEVICE float to_keep(float element) const { return element; }
};

/// `memory` holds the windows, and then each warp's scratch.
template <u32 FEWEST_SIEVED_HALVINGS>
DEVICE void fold_window(const PulseSearch& search, float* memory) {
    const Trial& trial = search.chunk.trials[blockIdx.y];
    if (!trial.folds) return;
    const Windows& windows = search.windows;
    const u32 block = search.first_block + blockIdx.x, part = block % search.parts;
    const WindowShare<float2> share(search.chunk, windows, block / search.parts);

    float2 total = {};
    share.for_each(windows.len, [&](u32, float2 powers) { total = {total.x + powers.x, total.y + powers.y}; });
    total = {sum_over_column(total.x, share.columns), sum_over_column(total.y, share.columns)};
    const auto per_mean = [&](float total) { return total > 0.0f ? __fdividef(float(windows.len), total) : 0.0f; };
    const auto is_faint = [&](float total) { return !(total >= __ldg(windows.faint + share.window)); };

    // A team of one or more warps holds every column, and takes a family at a time.
    const u32 log_columns = min(windows.log_columns, log_of(WARP)), slots = WARP >> log_columns;
    const u32 log_team = max(windows.log_columns, log_of(WARP));
    const u32 team = __shfl_sync(WHOLE_WARP, threadIdx.x >> log_team, 0);
    float* const window = memory + share.column * search.stride;
    float* const warp_scratch = memory + share.columns * search.stride + threadIdx.x / WARP * search.scratch;
    float* const scratch = warp_scratch + share.column % WARP;
    const Folder folder = {window, scratch, log_columns, share.slot & slots - 1, slots, search.depth};
    const auto fill = [&](auto word_of) {
        const u32 end = windows.len + WINDOW_OVERRUN;
        share.for_each(end, [&](u32 time, float2 powers) {
            if (time < end) reinterpret_cast<decltype(word_of(powers))*>(window)[time] = word_of(powers);
        });
    };
    // Each family comes with a bit, which it shares with every 32nd.
    const auto for_each_family = [&](auto work) {
        const u32 first = part * search.families_per_part;
        const u32 end = min(first + search.families_per_part, search.family_count);
#pragma unroll 1
        for (u32 index = first + team, turn = 0; index < end; index += THREADS >> log_team, ++turn) {
            const uint4 words = __ldg(reinterpret_cast<const uint4*>(search.families + index));
            work(Family{words.x, words.y, words.z, words.w}, search.rises + index * search.depth, 1u << turn % 32);
        }
    };

    const float2 per_means = {share.bin == 0 ? 0.0f : per_mean(total.x), per_mean(total.y)};
    fill([&](float2 powers) { return Sieve::pack(powers, per_means); });
    __syncthreads();
    const float at_mean = Sieve::PARTS * (1.0f - search.gate.error);
    Sieve sieve = {at_mean, at_mean * search.gate.bar};
    u32 passed = 0;
    for_each_family([&](const Family& family, const float* rises, u32 bit) {
        if (sieve.passes<FEWEST_SIEVED_HALVINGS>(folder, family, rises)) passed |= bit;
    });
    if (!__syncthreads_or(passed != 0 || is_faint(total.x) || is_faint(total.y))) return;

#pragma unroll 1
    for (u32 half = 0; half < 2; ++half) {
        const auto own = [=](float2 pair) { return half == 0 ? pair.x : pair.y; };
        fill(own);
        __syncthreads();
        Scorer scorer = {per_mean(own(total)), -INFINITY};
        for_each_family([&](const Family& family, const float* rises, u32 bit) {
            if (passed & bit) folder.fold<REGISTER_HALVINGS>(scorer, family, rises);
        });
        float best = max_over_column(scorer.best, share.columns);
        if (own(total) == 0.0f) best = -INFINITY;
        if (is_faint(own(total))) best = INFINITY;
        if (share.slot != 0 || share.bin + half == 0) best = -INFINITY;
        offer(search.records, search.gate, {trial.index, PULSE, share.bin + half, share.window, part, best});
    }
}

__global__ void __launch_bounds__(THREADS, 2) find_pulses(PulseSearch search) {
    fold_window<0>(search, shared + THREADS);
}

/// The same for a window that is too long for shared memory. A launch takes one trial.
__global__ void __launch_bounds__(THREADS, 1) find_pulses_long(PulseSearch search) {
    const u64 words = (search.stride << search.windows.log_columns) + THREADS / WARP * search.scratch;
    fold_window<REGISTER_HALVINGS>(search, search.workspace + blockIdx.x * words);
}
