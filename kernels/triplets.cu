// Triplets. A block takes one window of some neighbouring bins from the stored powers, and several threads share a bin.
//
// One pass finds each bin's mean, and each thread's two highest powers. Bins with three highs are rare, so only their
// threads read again, and list the highs' times in shared memory as [rank][bin]. Then every pair of them is tried.

#include "windows.cuh"

/// A bin with more is a suspect untried, since the work grows as the cube of their number.
constexpr u32 MAX_HIGHS_OF_BIN = 256;

__global__ void __launch_bounds__(THREADS, 4) find_triplets(TripletSearch search) {
    const Windows& windows = search.windows;
    const WindowShare<float> share(search.chunk, windows, blockIdx.x);
    const u32 column = share.column, room = min(MAX_HIGHS >> windows.log_columns, MAX_HIGHS_OF_BIN);
    u32* const counts = reinterpret_cast<u32*>(shared + THREADS);
    u32* const highs = counts + THREADS + column;

    float sum = 0.0f, top = 0.0f, second = 0.0f;
    share.for_each(windows.len, [&](u32, float power) {
        sum += power;
        second = fmaxf(second, fminf(top, power));
        top = fmaxf(top, power);
    });
    counts[threadIdx.x] = 0;
    const float total = sum_over_column(sum, share.columns), mean = __fdividef(total, float(windows.len));
    const float high_from = search.high_from * mean, gap_below = search.gap_below * mean;
    // A thread with two highs may have three.
    const float most_highs = second >= high_from ? 3.0f : top >= high_from ? 1.0f : 0.0f;
    if (sum_over_column(most_highs, share.columns) >= 3.0f && top >= high_from && total > 0.0f) {
        share.for_each(windows.len, [&](u32 time, float power) {
            if (power >= high_from && time < windows.len) {
                const u32 rank = atomicAdd(counts + column, 1);
                if (rank < room) highs[rank << windows.log_columns] = time;
            }
        });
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
        const u32 first = highs[pair / count << windows.log_columns], last = highs[pair % count << windows.log_columns];
        const u32 middle = (first + last) / 2;
        suspect = first + 4 <= last && fmaxf(share[middle], share[(first + last + 1) / 2]) >= high_from &&
                  has_gap(first, middle) && has_gap(middle, last);
    }
    if (!__syncthreads_or(suspect)) return;
    if (max_over_column(suspect, share.columns) > 0.0f && share.slot == 0 && share.bin != 0) {
        const u32 trial = search.chunk.trials[blockIdx.y].index;
        add_record(search.records, {trial, TRIPLET, share.bin, share.window, 0, INFINITY});
    }
}
