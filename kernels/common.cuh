// What several kernels need: reductions, and the list of records.
#pragma once

#include <cmath>

#include "interface.h"

#define DEVICE __device__ __forceinline__

constexpr u32 WARP = 32;
constexpr u32 WHOLE_WARP = ~0u;

/// All of a block's shared memory. The launch says how much there is.
extern __shared__ __align__(16) float shared[];

/// Hides a value from the compiler, so that it does not work out everything that follows from it ahead of a loop,
/// and run out of registers to keep it in.
DEVICE u32 afresh(u32 value) {
    asm volatile("" : "+r"(value));
    return value;
}

DEVICE void add_record(const Records& records, const Record& record) {
    const u32 slot = atomicAdd(records.count, 1);
    if (slot < MAX_RECORDS) {
        records.list[slot] = record;
    } else {
        // So that the count never wraps.
        atomicMin(records.count, MAX_RECORDS + 1);
    }
}

/// Records a score that might be reported, or that reaches the bar and is not surely beaten by another lane's. So
/// even a bar of 0 lets through only about one cell a warp. The whole warp calls it; idle lanes give minus infinity.
DEVICE void offer(const Records& records, const Gate& gate, const Record& record) {
    const bool idle = record.score == -INFINITY;
    const float margin = fmaf(gate.error, fabsf(record.score), gate.least_error);
    float rival = fabsf(record.score) < INFINITY ? record.score - margin : -INFINITY;
    for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
        rival = fmaxf(rival, __shfl_xor_sync(WHOLE_WARP, rival, distance));
    }
    // Written so that a score that is not a number is recorded.
    if (!idle && !(record.score + margin < fmaxf(gate.bar, fminf(gate.thresh, rival)))) {
        add_record(records, record);
    }
}

/// Combines a value over the threads that share a bin, which are `bins` apart, and gives each of them the result.
/// The whole block calls it. It uses the first `THREADS` words of shared memory.
template <class Combine>
DEVICE float over_bin(float value, u32 bins, Combine combine) {
    __syncthreads();
    shared[threadIdx.x] = value;
    __syncthreads();
    const u32 first = threadIdx.x & (bins - 1);
    float result = shared[first];
#pragma unroll 4
    for (u32 other = first + bins; other < THREADS; other += bins) {
        result = combine(result, shared[other]);
    }
    return result;
}

DEVICE float sum_over_bin(float value, u32 bins) {
    return over_bin(value, bins, [](float one, float other) { return one + other; });
}

DEVICE float max_over_bin(float value, u32 bins) {
    return over_bin(value, bins, [](float one, float other) { return fmaxf(one, other); });
}

/// A thread's share of one bin in one window: the times `slot`, `slot + slots`, and so on.
struct WindowShare {
    u32 bins, bin, slot, slots, window, log_len;
    const float* powers;

    /// `group` counts the groups of bins, then the windows. The trial is the block's y.
    DEVICE WindowShare(const Chunk& chunk, const Windows& windows, u32 group) {
        const u32 log_groups = chunk.log_len - windows.log_bins;
        bins = 1 << windows.log_bins;
        bin = (group & (1 << log_groups) - 1) * bins + (threadIdx.x & bins - 1);
        slot = threadIdx.x >> windows.log_bins;
        slots = THREADS >> windows.log_bins;
        window = group >> log_groups;
        log_len = chunk.log_len;
        const u32 start = min(window * windows.advance, chunk.spectra - windows.len);
        powers = windows.powers + u64(blockIdx.y) * chunk.samples + (start << log_len) + bin;
    }

    DEVICE float operator[](u32 time) const { return __ldg(powers + (time << log_len)); }
};
