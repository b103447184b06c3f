// What the searches of windows share: reading one, and combining values over the threads that read it.
#pragma once

#include "common.cuh"

/// Combines a value over the threads that share a column, which are `columns` apart, and gives each of them the result.
/// The whole block calls it. It uses the first `THREADS` words of shared memory.
template <class Combine>
DEVICE float over_column(float value, u32 columns, Combine combine) {
    __syncthreads();
    shared[threadIdx.x] = value;
    __syncthreads();
    const u32 first = threadIdx.x & (columns - 1);
    float result = shared[first];
#pragma unroll 4
    for (u32 other = first + columns; other < THREADS; other += columns) {
        result = combine(result, shared[other]);
    }
    return result;
}

DEVICE float sum_over_column(float value, u32 columns) {
    return over_column(value, columns, [](float one, float other) { return one + other; });
}

DEVICE float max_over_column(float value, u32 columns) {
    return over_column(value, columns, [](float one, float other) { return fmaxf(one, other); });
}

/// A thread's share of one column in one window: the times `slot`, `slot + slots`, and so on. `Powers` holds the
/// column's powers at one time, from `bin` up.
template <class Powers>
struct WindowShare {
    static constexpr u32 LOG_WIDTH = log_of(sizeof(Powers) / sizeof(float));
    /// So many loads are started before the first is used, which hides the memory's delay.
    static constexpr u32 IN_FLIGHT = 16;

    u32 columns, column, bin, slot, slots, window, len, log_step;
    const Powers* powers;

    /// `group` counts the groups of columns, then the windows. The trial is the block's y.
    DEVICE WindowShare(const Chunk& chunk, const Windows& windows, u32 group) {
        log_step = chunk.log_len - LOG_WIDTH;
        const u32 log_groups = log_step - windows.log_columns;
        columns = 1 << windows.log_columns;
        column = threadIdx.x & columns - 1;
        bin = (group & (1 << log_groups) - 1) * columns + column << LOG_WIDTH;
        slot = threadIdx.x >> windows.log_columns;
        slots = THREADS >> windows.log_columns;
        window = group >> log_groups;
        len = windows.len;
        const u32 start = min(window * windows.advance, chunk.spectra - len);
        const float* const first = windows.powers + u64(blockIdx.y) * chunk.samples + (start << chunk.log_len) + bin;
        powers = reinterpret_cast<const Powers*>(first);
    }

    DEVICE Powers operator[](u32 time) const { return __ldg(powers + (time << log_step)); }

    /// Calls `visit(time, powers)` for each of its times before `end`, and maybe some more. Past the window's end the
    /// powers are 0.
    template <class Visit>
    DEVICE void for_each(u32 end, Visit visit) const {
#pragma unroll 1
        for (u32 start = slot; start < end; start += IN_FLIGHT * slots) {
            Powers loaded[IN_FLIGHT];
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; ++i) {
                loaded[i] = start + i * slots < len ? (*this)[start + i * slots] : Powers{};
            }
#pragma unroll
            for (u32 i = 0; i < IN_FLIGHT; ++i) visit(start + i * slots, loaded[i]);
        }
    }
};
