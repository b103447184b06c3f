// Triplets. A block takes one window of some neighbouring bins from the stored powers, and several threads share a bin.
//
// One pass finds each bin's mean. High powers are rare, so only a thread that met one reads its share again, and
// lists their times in shared memory as [rank][bin]. Then every pair of a bin's highs is tried.

#include "common.cuh"

/// A bin with more is a suspect untried, since the work grows as the cube of their number.
constexpr u32 MAX_HIGHS_OF_BIN = 256;

__global__ void __launch_bounds__(THREADS, 4) find_triplets(TripletSearch search) {
    const Windows& windows = search.windows;
    const WindowShare share(search.chunk, windows, blockIdx.x);
    const u32 column = threadIdx.x & share.bins - 1, room = min(MAX_HIGHS >> windows.log_bins, MAX_HIGHS_OF_BIN);
    u32* const counts = reinterpret_cast<u32*>(shared + THREADS);
    u32* const highs = counts + THREADS + column;

    float sum = 0.0f, top = 0.0f;
#pragma unroll 8
    for (u32 time = share.slot; time < windows.len; time += share.slots) {
        const float power = share[time];
        sum += power;
        top = fmaxf(top, power);
    }
    counts[threadIdx.x] = 0;
    const float total = sum_over_bin(sum, share.bins), mean = __fdividef(total, float(windows.len));
    const float high_from = search.high_from * mean, gap_below = search.gap_below * mean;
    if (top >= high_from && total > 0.0f) {
#pragma unroll 8
        for (u32 time = share.slot; time < windows.len; time += share.slots) {
            if (share[time] >= high_from) {
                const u32 rank = atomicAdd(counts + column, 1);
                if (rank < room) highs[rank << windows.log_bins] = time;
            }
        }
    }
    __syncthreads();

    const auto has_gap = [&](u32 after, u32 before) {
        u32 time = after + 1;
        while (time < before && share[time] >= gap_below) ++time;
        return time < before;
    };
    const u32 count = counts[column];
    bool suspect = count > room || !(total >= __ldg(windows.faint + share.window));
#pragma unroll 1
    for (u32 pair = share.slot; !suspect && count >= 3 && pair < count * count; pair += share.slots) {
        const u32 first = highs[pair / count << windows.log_bins], last = highs[pair % count << windows.log_bins];
        const u32 middle = (first + last) / 2;
        suspect = first + 4 <= last && fmaxf(share[middle], share[(first + last + 1) / 2]) >= high_from &&
                  has_gap(first, middle) && has_gap(middle, last);
    }
    if (!__syncthreads_or(suspect)) return;
    if (max_over_bin(suspect, share.bins) > 0.0f && share.slot == 0 && share.bin != 0) {
        const u32 trial = search.chunk.trials[blockIdx.y].index;
        add_record(search.records, {trial, TRIPLET, share.bin, share.window, 0, INFINITY});
    }
}
