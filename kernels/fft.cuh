// The one Fourier transform, with the sign exp(+2 pi i jk / n), on a tile that a block holds in registers.
//
// A tile is a table [position][column]: its columns are transformed side by side, each along its positions. Value i
// of thread t is cell t + i * threads of that table, before the transform and after it.
//
// This is Stockham's algorithm. Cells a `stride` apart already belong to one short transform; at first the stride is
// the number of columns. Each stage joins 16 such transforms, within one thread, and the threads then trade values
// through shared memory. A last stage of radix 2, 4 or 8 makes up the length. The lengths are ordinary arguments, so
// one kernel can serve many, and where they are constants the compiler folds them in.
//
// Every sine comes from the card's special-function unit, good to about 5e-7, so no table is read. That makes a
// transform's error about 1e-6 of the spectrum's mean amplitude.
#pragma once

#include "common.cuh"

constexpr float TAU = 6.28318530717958648f;

DEVICE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
DEVICE float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
DEVICE float2 operator*(float2 a, float2 b) { return {fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x)}; }
DEVICE float power_of(float2 a) { return fmaf(a.x, a.x, a.y * a.y); }

/// exp(i `angle`), within one turn of 0.
DEVICE float2 phasor(float angle) {
    float2 result;
    asm("cos.approx.ftz.f32 %0, %1;" : "=f"(result.x) : "f"(angle));
    asm("sin.approx.ftz.f32 %0, %1;" : "=f"(result.y) : "f"(angle));
    return result;
}

/// exp(2 pi i `phase` / 2^32).
DEVICE float2 turn(u32 phase) { return phasor(float(int(phase)) * (TAU / 4294967296.0f)); }

/// A transform of 2, 4, 8 or 16 values within one thread. Where they are `TWIDDLED`, value k is first turned by k times
/// (`angle` and so many `sixteenths` of a turn). Those turns are folded into the transform's own, which takes half the
/// sines and no more multiplications.
template <bool TWIDDLED, u32 LEN>
DEVICE void butterfly(float2 (&values)[LEN], float angle, u32 sixteenths) {
    if constexpr (LEN > 1) {
        // cos(2 pi k / 16).
        constexpr float COSINE[5] = {1.0f, 0.92387953f, 0.70710678f, 0.38268343f, 0.0f};
        float2 even[LEN / 2], odd[LEN / 2];
#pragma unroll
        for (u32 k = 0; k < LEN / 2; ++k) {
            even[k] = values[2 * k];
            odd[k] = values[2 * k + 1];
        }
        butterfly<TWIDDLED>(even, 2.0f * angle, 2 * sixteenths);
        butterfly<TWIDDLED>(odd, 2.0f * angle, 2 * sixteenths);
#pragma unroll
        for (u32 k = 0; k < LEN / 2; ++k) {
            const u32 turns = sixteenths + k * 16 / LEN, within = turns % 4;
            const float2 a = even[k], b = turns < 4 ? odd[k] : float2{-odd[k].y, odd[k].x};
            if (!TWIDDLED && within == 0) {
                values[k] = a + b;
                values[k + LEN / 2] = a - b;
            } else {
                const float2 by = !TWIDDLED ? float2{COSINE[within], COSINE[4 - within]}
                                            : phasor(within == 0 ? angle : angle + within * (TAU / 16));
                const float2 sum = {fmaf(b.x, by.x, fmaf(b.y, -by.y, a.x)), fmaf(b.x, by.y, fmaf(b.y, by.x, a.y))};
                values[k] = sum;
                values[k + LEN / 2] = {fmaf(a.x, 2.0f, -sum.x), fmaf(a.y, 2.0f, -sum.y)};
            }
        }
    }
}

template <bool TWIDDLED, u32 RADIX, u32 HELD>
DEVICE void butterflies(float2 (&values)[HELD], float angle) {
    constexpr u32 GROUPS = HELD / RADIX;
#pragma unroll
    for (u32 group = 0; group < GROUPS; ++group) {
        float2 joined[RADIX];
#pragma unroll
        for (u32 k = 0; k < RADIX; ++k) joined[k] = values[group + k * GROUPS];
        // Only a last stage has several groups, and they lie a sixteenth of the transform apart.
        butterfly<TWIDDLED>(joined, angle, TWIDDLED ? group : 0);
#pragma unroll
        for (u32 k = 0; k < RADIX; ++k) values[group + k * GROUPS] = joined[k];
    }
}

/// Joins each `RADIX` transforms of length stride / columns into one.
template <u32 RADIX, u32 HELD>
DEVICE void stage(float2 (&values)[HELD], u32 log_stride, u32 log_columns) {
    if (log_stride == log_columns) return butterflies<false, RADIX>(values, 0.0f);
    // 2 pi / (the joined length), by its exponent.
    const float unit = __uint_as_float(__float_as_uint(TAU / RADIX) - (log_stride - log_columns << 23));
    butterflies<true, RADIX>(values, float((afresh(threadIdx.x) & (1 << log_stride) - 1) >> log_columns) * unit);
}

/// Passes one word of each value to the thread that needs it after a stage. `WRITERS` threads store at a time, and take
/// 17 / 16 of their words: where the stride is short, gaps keep the lanes of a store in different banks.
template <u32 BLOCK, u32 WRITERS, class Word, class Select>
DEVICE void trade(float2 (&values)[VALUES], u32 log_stride, Select word_of) {
    constexpr u32 LOG_LANES = log_of(4 * WARP / sizeof(Word)), ROUNDS = BLOCK / WRITERS;
    const auto spaced = [=](u32 cell) {
        return log_stride < LOG_LANES ? cell + (cell >> max(log_stride + 4, LOG_LANES) << log_stride) : cell;
    };
    Word* const tile = reinterpret_cast<Word*>(shared);
    const u32 writer = ROUNDS > 1 ? threadIdx.x % WRITERS : threadIdx.x, within = writer & (1 << log_stride) - 1;
    Word* const target = tile + spaced((writer - within) * VALUES + within);
    Word received[VALUES];
#pragma unroll
    for (u32 round = 0; round < ROUNDS; ++round) {
        __syncthreads();
        if (ROUNDS == 1 || threadIdx.x / WRITERS == round) {
#pragma unroll
            for (u32 i = 0; i < VALUES; ++i) target[i << log_stride] = word_of(values[i]);
        }
        __syncthreads();
#pragma unroll
        for (u32 i = 0; i < VALUES / ROUNDS; ++i) {
            received[round * VALUES / ROUNDS + i] = tile[spaced(threadIdx.x) + i * spaced(BLOCK)];
        }
    }
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) word_of(values[i]) = received[i];
}

/// Transforms each of a tile's 2^`log_columns` columns. The whole block calls it. Where their number is `FIXED` at
/// compile time, the stages are written out.
template <u32 BLOCK, bool FIXED, u32 HELD>
DEVICE void fft(float2 (&values)[HELD], u32 log_columns) {
    constexpr u32 LOG_TILE = log_of(BLOCK * HELD);
    u32 log_stride = log_columns;
    if constexpr (HELD == VALUES) {
#pragma unroll(FIXED ? 3 : 1)
        for (; log_stride + 4 <= LOG_TILE; log_stride += 4) {
            stage<16>(values, log_stride, log_columns);
            if (log_stride + 4 == LOG_TILE) continue;
            if constexpr (BLOCK <= THREADS) {
                trade<BLOCK, BLOCK, float2>(values, log_stride, [](float2& value) -> float2& { return value; });
            } else {
                // A large tile goes through the same shared memory in parts, so that it fits every card.
                trade<BLOCK, 2 * THREADS, float>(values, log_stride, [](float2& value) -> float& { return value.x; });
                trade<BLOCK, 2 * THREADS, float>(values, log_stride, [](float2& value) -> float& { return value.y; });
            }
        }
    }
    if (log_stride + 3 == LOG_TILE) stage<8>(values, log_stride, log_columns);
    if (log_stride + 2 == LOG_TILE) stage<4>(values, log_stride, log_columns);
    if (log_stride + 1 == LOG_TILE) stage<2>(values, log_stride, log_columns);
}

/// Where a thread's values lie in a tile with no more columns than threads: in one column, `step` positions apart.
template <u32 BLOCK>
struct Seat {
    u32 column, position, step;

    DEVICE explicit Seat(u32 log_columns)
        : column(threadIdx.x & (1 << log_columns) - 1), position(threadIdx.x >> log_columns),
          step(BLOCK >> log_columns) {}
};

DEVICE void raise(Peak& peak, float power, bool is_first) {
    peak.sum += power;
    if (!is_first) peak.top = fmaxf(peak.top, power);
}

/// Merges each thread's peak into its spectrum's. Lanes 2^`log_spectra` apart share a spectrum. The whole warp calls.
DEVICE void merge_peak(Peak* target, Peak peak, u32 log_spectra, bool wanted) {
    for (u32 distance = WARP / 2; distance >> log_spectra > 0; distance /= 2) {
        peak.top = fmaxf(peak.top, __shfl_xor_sync(WHOLE_WARP, peak.top, distance));
        peak.sum += __shfl_xor_sync(WHOLE_WARP, peak.sum, distance);
    }
    if (wanted && threadIdx.x % WARP >> log_spectra == 0) {
        // Powers are never negative, so they sort as their bits do.
        atomicMax(reinterpret_cast<u32*>(&target->top), __float_as_uint(peak.top));
        atomicAdd(&target->sum, peak.sum);
    }
}
