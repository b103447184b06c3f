// Pulses. A block copies one window of some neighbouring bins into shared memory, as [bin][time], and folds it at one
// share of the periods. It records each bin's highest score. A warp takes one family of periods at a time, since
// periods with the same fold length read mostly the same powers. Its lanes are the bins and, where those are fewer
// than 32, neighbouring elements of the fold; the stride between bins keeps them all in different banks.
//
// An element of a halved fold is the sum of two elements of the fold before. So a thread works down from one element
// of the fourth halving to its 16 elements of the first fold, and keeps only each level's maximum: nothing is stored.
// Halving a fold of odd length drops its middle element. To reach those too, the fourth halving is given one element
// too many. Its tree holds every dropped element, and one past the first fold's end, which counts as minus infinity.
//
// Long windows have more halvings. Those are made in the warp's own scratch, as [period][element][bin].

#include "common.cuh"

/// One element of a fold, at each period of a family.
template <u32 ADDS>
struct Elements {
    float at[ADDS - 1];
};

/// The word so many bytes on. Counting in bytes saves a multiplication for each address.
DEVICE float* bytes_after(float* word, u32 bytes) { return reinterpret_cast<float*>(reinterpret_cast<char*>(word) + bytes); }

template <u32 ADDS>
struct Tree {
    /// Just past the first fold's last element, in the first stretch.
    const float* end;
    u32 fold_bytes;
    /// For each halving, from one of the two elements that it sums to the other.
    u32 half_bytes[REGISTER_HALVINGS];
    Elements<ADDS> tops[REGISTER_HALVINGS + 1];

    template <u32 HALVINGS, bool MAY_BE_PAST_END>
    DEVICE Elements<ADDS> element(float* place) {
        Elements<ADDS> sums;
        if constexpr (HALVINGS == 0) {
            const float loaded = *place, first = MAY_BE_PAST_END && place == end ? -INFINITY : loaded;
#pragma unroll
            for (u32 member = 0; member < ADDS - 1; ++member) {
                sums.at[member] = first;
#pragma unroll
                for (u32 stretch = 1; stretch < ADDS; ++stretch) {
                    const float* const start = bytes_after(place, stretch * fold_bytes);
                    sums.at[member] += start[(2 * stretch * member + ADDS - 1) / (2 * (ADDS - 1))];
                }
            }
        } else {
            const auto front = element<HALVINGS - 1, false>(place);
            const auto back = element<HALVINGS - 1, true>(bytes_after(place, half_bytes[HALVINGS - 1]));
#pragma unroll
            for (u32 member = 0; member < ADDS - 1; ++member) sums.at[member] = front.at[member] + back.at[member];
        }
#pragma unroll
        for (u32 member = 0; member < ADDS - 1; ++member) {
            tops[HALVINGS].at[member] = fmaxf(tops[HALVINGS].at[member], sums.at[member]);
        }
        return sums;
    }
};

/// What one lane folds.
struct Folder {
    float* window;
    float* scratch;
    u32 log_bins, slot, slots, depth;
    float per_mean;

    /// The highest score among this lane's elements of a family's folds. The whole warp calls it.
    template <u32 ADDS>
    DEVICE float fold(const Family& family, const float* gains) const {
        float best = -INFINITY, scale = per_mean * (1.0f / ADDS);
        const auto score = [&](u32 halvings, float top) {
            best = fmaxf(best, fmaf(top, scale, -1.0f) * __ldg(gains + halvings));
            scale *= 0.5f;
        };
        const u32 stored_len = family.fold_len >> REGISTER_HALVINGS;
        const u32 member_bytes = afresh(4 * stored_len << log_bins);
        const auto half_of = [&](u32 halvings) { return ((family.fold_len >> halvings) + 1) / 2; };
        const bool goes_on = depth > REGISTER_HALVINGS + 1;

        Tree<ADDS> tree = {window + family.fold_len, afresh(4 * family.fold_len)};
#pragma unroll
        for (u32 halvings = 0; halvings < REGISTER_HALVINGS; ++halvings) {
            tree.half_bytes[halvings] = afresh(4 * half_of(halvings));
        }
        // A lane's elements are `slots` apart, which is a warp of words in the scratch.
        float* stored = scratch;
#pragma unroll 1
        for (u32 index = slot; index <= stored_len; index += slots, stored += WARP) {
            const auto sums = tree.template element<REGISTER_HALVINGS, true>(window + afresh(index));
            if (goes_on && index < stored_len) {
#pragma unroll
                for (u32 member = 0; member < ADDS - 1; ++member) {
                    *bytes_after(stored, member * member_bytes) = sums.at[member];
                }
            }
        }
#pragma unroll
        for (u32 halvings = 0; halvings <= REGISTER_HALVINGS; ++halvings) {
            float top = 0.0f;
#pragma unroll
            for (u32 member = 0; member < ADDS - 1; ++member) {
                if (family.members >> member & 1) top = fmaxf(top, tree.tops[halvings].at[member]);
            }
            if (halvings < depth) score(halvings, top);
        }
#pragma unroll 1
        for (u32 halvings = REGISTER_HALVINGS + 1; halvings < depth; ++halvings) {
            const u32 len = family.fold_len >> halvings, half_bytes = 4 * half_of(halvings - 1) << log_bins;
            float top = 0.0f;
            stored = scratch;
            __syncwarp();
#pragma unroll 1
            for (u32 index = slot; index < len; index += slots, stored += WARP) {
#pragma unroll
                for (u32 member = 0; member < ADDS - 1; ++member) {
                    float* const front = bytes_after(stored, member * member_bytes);
                    const float sum = *front += *bytes_after(front, half_bytes);
                    if (family.members >> member & 1) top = fmaxf(top, sum);
                }
            }
            score(halvings, top);
        }
        __syncwarp();
        return best;
    }
};

/// `memory` holds the windows, and then each warp's scratch.
DEVICE void fold_window(const PulseSearch& search, float* memory) {
    const Trial& trial = search.chunk.trials[blockIdx.y];
    if (!trial.folds) return;
    const Windows& windows = search.windows;
    const u32 block = search.first_block + blockIdx.x, part = block % search.parts;
    const WindowShare share(search.chunk, windows, block / search.parts);
    const u32 column = threadIdx.x & share.bins - 1, warp = threadIdx.x / WARP;

    float* const window = memory + column * search.stride;
    float sum = 0.0f;
#pragma unroll 8
    for (u32 time = share.slot; time < windows.len + WINDOW_OVERRUN; time += share.slots) {
        sum += window[time] = time < windows.len ? share[time] : 0.0f;
    }
    const float total = sum_over_bin(sum, share.bins);

    float* const scratch = memory + share.bins * search.stride + warp * search.scratch + threadIdx.x % WARP;
    const u32 slots = WARP >> windows.log_bins;
    const float per_mean = total > 0.0f ? float(windows.len) / total : 0.0f;
    const Folder folder = {window, scratch, windows.log_bins, share.slot & slots - 1, slots, search.depth, per_mean};
    const u32 first = part * search.families_per_part, end = min(first + search.families_per_part, search.family_count);
    float best = -INFINITY;
#pragma unroll 1
    for (u32 index = first + warp; index < end; index += THREADS / WARP) {
        const uint4 words = __ldg(reinterpret_cast<const uint4*>(search.families + index));
        const Family family = {words.x, words.y, words.z, words.w};
        const float* const gains = search.gains + index * search.depth;
        best = fmaxf(best, family.adds == 3   ? folder.fold<3>(family, gains)
                           : family.adds == 4 ? folder.fold<4>(family, gains)
                                              : folder.fold<5>(family, gains));
    }

    best = max_over_bin(best, share.bins);
    if (warp != 0) return;
    if (total == 0.0f) best = -INFINITY;
    if (!(total >= __ldg(windows.faint + share.window))) best = INFINITY;
    if (share.slot != 0 || share.bin == 0) best = -INFINITY;
    offer(search.records, search.gate, {trial.index, PULSE, share.bin, share.window, part, best});
}

__global__ void __launch_bounds__(THREADS, 2) find_pulses(PulseSearch search) { fold_window(search, shared + THREADS); }

/// The same for a window that is too long for shared memory. A launch takes one trial.
__global__ void __launch_bounds__(THREADS, 1) find_pulses_long(PulseSearch search) {
    const u64 words = (search.stride << search.windows.log_bins) + THREADS / WARP * search.scratch;
    fold_window(search, search.workspace + blockIdx.x * words);
}
