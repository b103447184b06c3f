// What every kernel needs: shared memory, and the list of records.
#pragma once

#include <cmath>

#include "interface.h"

#define DEVICE __device__ __forceinline__

constexpr u32 WARP = 32;
constexpr u32 WHOLE_WARP = ~0u;

/// All of a block's shared memory. The launch says how much there is.
extern __shared__ __align__(16) float shared[];

__host__ __device__ constexpr u32 log_of(u32 power) { return power > 1 ? 1 + log_of(power / 2) : 0; }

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
