// The cosine transform of each power spectrum, whose squares are the autocorrelations. Only their peak is kept.
//
// List a spectrum's even bins upward and then its odd ones downward, as v (Makhoul, 1980). With
//
//     G[d] = sum over m of v[m] exp(2 pi i d (m + 1/4) / n)
//
// the cosine transform at delay d is the real part of G[d], and also the imaginary part of G[n - d]. So it is one
// Fourier transform and a turn. Short spectra are read back from the stored powers. For long ones,
// `transform_rows_cosine` has made the first of two passes.

#include "fft.cuh"

/// G[delay], from the plain transform of v.
DEVICE float2 shifted(float2 value, u32 delay, u32 log_len) { return value * turn(delay << 30 - log_len); }

template <u32 HELD>
DEVICE void one_pass(const Transform& job, u32 log_len) {
    const u32 log_columns = log_of(THREADS * HELD) - log_len;
    const Seat<THREADS> seat(log_columns);
    const u32 spectrum = (blockIdx.x << log_columns) + seat.column;
    const bool exists = spectrum < job.chunk.spectra;
    const u64 place = u64(blockIdx.y) * job.chunk.spectra + spectrum;
    float2 values[HELD];
#pragma unroll
    for (u32 i = 0; i < HELD; ++i) {
        const u32 twice = 2 * (seat.position + i * seat.step), bin = i < HELD / 2 ? twice : (2 << log_len) - 1 - twice;
        values[i] = {exists ? __ldg(job.powers + (place << log_len) + bin) : 0.0f, 0.0f};
    }
    fft<THREADS, false>(values, log_columns);
    Peak peak = {};
#pragma unroll
    for (u32 i = 0; i < HELD / 2; ++i) {
        const u32 delay = seat.position + i * seat.step;
        const float cosine = shifted(values[i], delay, log_len).x;
        raise(peak, cosine * cosine, delay == 0);
    }
    merge_peak(job.autocorrs + place, peak, log_columns, exists);
}

/// Length 8: a thread takes a whole spectrum.
__global__ void __launch_bounds__(THREADS, 3) cosine_tiny(Transform job) { one_pass<8>(job, 3); }

/// Lengths from 16 to 4096.
__global__ void __launch_bounds__(THREADS, 3) cosine_short(Transform job) { one_pass<VALUES>(job, job.chunk.log_len); }

/// The second pass of two, which transforms across the sequences. A column of the tile is one frequency f of the
/// first pass, and gives G at f, f + 2 ROW_LEN, and so on. The sequences are real, so the frequencies from 0 to
/// ROW_LEN tell everything. The last of them has a tile to itself.
__global__ void __launch_bounds__(THREADS, 2) cosine_columns(Transform job) {
    constexpr u32 SEQUENCE_LEN = 2 * ROW_LEN;
    const u32 log_len = job.chunk.log_len, log_columns = log_of(THREADS * VALUES * SEQUENCE_LEN) - log_len;
    const u32 tiles = (ROW_LEN >> log_columns) + 1, first_frequency = blockIdx.x % tiles << log_columns;
    const u64 place = u64(blockIdx.y) * job.chunk.spectra + blockIdx.x / tiles;
    const float2* const source = job.cosines + (place << log_len - 1);
    const u32 last_column = (1 << log_columns) - 1;
    const auto frequency_of = [&](u32 i) { return first_frequency + (threadIdx.x + i * THREADS & last_column); };
    const auto position_of = [&](u32 i) { return threadIdx.x + i * THREADS >> log_columns; };

    float2 values[VALUES];
#pragma unroll
    for (u32 i = 0; i < VALUES / 2; ++i) {
        // Two sequences were transformed as one. They are its parts that are even and odd in frequency.
        const float2* const pair = source + position_of(i) * SEQUENCE_LEN;
        const u32 frequency = min(frequency_of(i), ROW_LEN);
        const float2 up = __ldg(pair + frequency), down = __ldg(pair + (SEQUENCE_LEN - frequency) % SEQUENCE_LEN);
        values[i] = {up.x + down.x, up.y - down.y};
        values[i + VALUES / 2] = {up.y + down.y, down.x - up.x};
    }
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) values[i] = values[i] * turn(frequency_of(i) * position_of(i) << 32 - log_len);
    fft<THREADS, false>(values, log_columns);

    Peak peak = {};
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) {
        const u32 frequency = frequency_of(i), delay = frequency + position_of(i) * SEQUENCE_LEN;
        const float2 both = shifted(values[i], delay, log_len);
        // The upper half gives the delays of the frequencies that were left out.
        if (i < VALUES / 2 ? frequency <= ROW_LEN : 0 < frequency && frequency < ROW_LEN) {
            raise(peak, i < VALUES / 2 ? both.x * both.x : both.y * both.y, i == 0 && delay == 0);
        }
    }
    merge_peak(job.autocorrs + place, peak, 0, true);
}
