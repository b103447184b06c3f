// From samples to powers: de-chirp, transform, square, and note each spectrum's peak for the spike search.
//
// A spectrum that fits a block takes one pass, with each spectrum a column of the tile. A block keeps its samples in
// registers and takes them through several trials, so they are read once for all.
//
// A longer one takes two. Its samples are seen as [row][column], in rows of ROW_LEN. The first pass transforms down
// the columns and turns cell (row, column) by row x column / n. The second transforms along the rows, which leaves
// bin `row + rows x column` in that cell. Where autocorrelations are sought, the second pass goes straight on to the
// first pass of the cosine transform (cosine.cu), and the powers need not be stored.

#include "fft.cuh"

constexpr u32 LOG_TILE = log_of(THREADS * VALUES);
constexpr u32 LOG_ROW_LEN = log_of(ROW_LEN);
/// How many rows are in a tile of the second pass.
constexpr u32 LOG_TILE_ROWS = LOG_TILE - LOG_ROW_LEN;

/// De-chirps the samples `first`, `first + step`, and so on. Their phase is a quadratic, whose three terms are exact
/// in 64 bits. Rounded to 32, they are off by at most 2e-7 radians after 16 steps.
template <u32 HELD>
DEVICE void dechirp(float2 (&values)[HELD], const float2 (&samples)[HELD], u64 rate, u32 first, u32 step) {
    const auto rounded = [](u64 phase) { return u32(phase + (1u << 31) >> 32); };
    const u64 slope = rate * first;
    const u32 constant = rounded(slope * first), linear = rounded(slope * (2 * step));
    const u32 square = rounded(rate * step * step);
#pragma unroll
    for (u32 i = 0; i < HELD; ++i) values[i] = samples[i] * turn(constant + i * linear + i * i * square);
}

/// Calls `work(trial, values)` with the transformed tile of each of the block's trials.
template <u32 BLOCK, bool FIXED, u32 HELD, class Work>
DEVICE void for_each_trial(const Transform& job, u32 trials, u32 log_columns, u32 first, u32 step, Work work) {
    float2 samples[HELD], values[HELD];
#pragma unroll
    for (u32 i = 0; i < HELD; ++i) {
        samples[i] = first < job.chunk.samples ? __ldg(job.samples + first + i * step) : float2{};
    }
#pragma unroll 1
    for (u32 done = 0; done < trials; ++done) {
        const u32 trial = blockIdx.y * trials + done;
        if (trial >= job.chunk.count) break;
        dechirp(values, samples, __ldg(&job.chunk.trials[trial].rate), first, step);
        fft<BLOCK, FIXED>(values, log_columns);
        work(trial, values);
    }
}

/// Squares the bins `bin`, `bin + step`, and so on of one spectrum, and hands them to the searches that want them.
template <u32 HELD>
DEVICE void square(float (&powers)[HELD], const float2 (&values)[HELD], const Transform& job, u32 trial, u32 spectrum,
                   u32 bin, u32 step, u32 log_spectra) {
    const bool exists = spectrum < job.chunk.spectra;
    const u64 place = u64(trial) * job.chunk.spectra + spectrum;
    Peak peak = {};
#pragma unroll
    for (u32 i = 0; i < HELD; ++i) raise(peak, powers[i] = power_of(values[i]), i == 0 && bin == 0);
    if (job.spikes) merge_peak(job.spikes + place, peak, log_spectra, exists);
    if (job.powers && exists) {
        float* const target = job.powers + (place << job.chunk.log_len) + bin;
#pragma unroll
        for (u32 i = 0; i < HELD; ++i) target[i * step] = powers[i];
    }
}

template <u32 BLOCK, bool FIXED, u32 HELD>
DEVICE void one_pass(const Transform& job, u32 log_len, u32 trials) {
    const u32 log_columns = log_of(BLOCK * HELD) - log_len;
    const Seat<BLOCK> seat(log_columns);
    const u32 spectrum = (blockIdx.x << log_columns) + seat.column;
    const u32 first = (spectrum << log_len) + seat.position;
    const auto finish = [&](u32 trial, float2(&values)[HELD]) {
        float powers[HELD];
        square(powers, values, job, trial, spectrum, seat.position, afresh(seat.step), log_columns);
    };
    for_each_trial<BLOCK, FIXED, HELD>(job, trials, log_columns, first, seat.step, finish);
}

/// Length 8: a thread takes a whole spectrum.
__global__ void __launch_bounds__(THREADS, 2) transform_tiny(Transform job) {
    one_pass<THREADS, true, 8>(job, 3, job.trials_per_block);
}

/// Lengths from 16 to 4096.
__global__ void __launch_bounds__(THREADS, 2) transform_short(Transform job) {
    one_pass<THREADS, false, VALUES>(job, job.chunk.log_len, job.trials_per_block);
}

__global__ void __launch_bounds__(2 * THREADS, 1) transform_8192(Transform job) {
    one_pass<2 * THREADS, true, VALUES>(job, 13, job.trials_per_block);
}

/// So many threads have no registers to keep samples in, so a block takes one trial.
__global__ void __launch_bounds__(4 * THREADS, 1) transform_16384(Transform job) {
    one_pass<4 * THREADS, true, VALUES>(job, 14, 1);
}

/// The first pass of two. A block takes neighbouring columns of one spectrum.
__global__ void __launch_bounds__(THREADS, 2) transform_columns(Transform job) {
    const u32 log_len = job.chunk.log_len, log_tiles = log_len - LOG_TILE;
    const u32 log_columns = LOG_ROW_LEN - log_tiles;
    const Seat<THREADS> seat(log_columns);
    const u32 column = ((blockIdx.x & (1 << log_tiles) - 1) << log_columns) + seat.column;
    const u32 first = (blockIdx.x >> log_tiles << log_len) + seat.position * ROW_LEN + column;
    const u32 step = seat.step * ROW_LEN, phase_per_row = column << 32 - log_len;
    const auto store = [&](u32 trial, float2(&values)[VALUES]) {
        float2* const target = job.middle + u64(trial) * job.chunk.samples + first;
        const u32 row = afresh(seat.position), rows_apart = afresh(seat.step);
#pragma unroll
        for (u32 i = 0; i < VALUES; ++i) {
            target[i * rows_apart * ROW_LEN] = values[i] * turn((row + i * rows_apart) * phase_per_row);
        }
    };
    for_each_trial<THREADS, false, VALUES>(job, job.trials_per_block, log_columns, first, step, store);
}

/// The second pass, over this thread's share of one row. The trial is the block's y.
DEVICE void finish_row(float (&powers)[VALUES], const Transform& job, u32 spectrum, u32 row) {
    const Seat<THREADS> seat(LOG_TILE_ROWS);
    const u32 log_len = job.chunk.log_len, log_rows = log_len - LOG_ROW_LEN;
    const float2* const source = job.middle + u64(blockIdx.y) * job.chunk.samples + (spectrum << log_len);
    float2 values[VALUES];
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) values[i] = __ldg(source + row * ROW_LEN + seat.position + i * seat.step);
    fft<THREADS, true>(values, LOG_TILE_ROWS);
    square(powers, values, job, blockIdx.y, spectrum, row + (seat.position << log_rows), seat.step << log_rows, 0);
}

/// The second pass of two. A block takes eight neighbouring rows of one spectrum.
__global__ void __launch_bounds__(THREADS, 3) transform_rows(Transform job) {
    const u32 log_tiles = job.chunk.log_len - LOG_TILE;
    const u32 first_row = (blockIdx.x & (1 << log_tiles) - 1) << LOG_TILE_ROWS;
    float powers[VALUES];
    finish_row(powers, job, blockIdx.x >> log_tiles, first_row + Seat<THREADS>(LOG_TILE_ROWS).column);
}

/// The second pass, and then the first pass of the cosine transform.
///
/// That transform reads the even bins upward and then the odd ones downward. Taking every (rows / 2)-th of those from
/// the s-th on gives *sequence* s: the powers of row 2s, then those of row `rows - 1 - 2s` backward. So a tile of
/// eight rows holds four whole sequences. A block works out two such tiles, with sequences rows / 4 apart, and
/// transforms them at once as real and imaginary parts.
__global__ void __launch_bounds__(THREADS, 2) transform_rows_cosine(Transform job) {
    constexpr u32 LOG_SEQUENCES = LOG_TILE_ROWS - 1, SEQUENCES = 1 << LOG_SEQUENCES, SEQUENCE_LEN = 2 * ROW_LEN;
    const u32 log_blocks = job.chunk.log_len - LOG_TILE - 1, rows = 1 << job.chunk.log_len - LOG_ROW_LEN;
    const u32 spectrum = blockIdx.x >> log_blocks;
    const Seat<THREADS> seat(LOG_TILE_ROWS);
    const u32 within = seat.column % SEQUENCES, sequence = (blockIdx.x & (1 << log_blocks) - 1) * SEQUENCES + within;
    const bool backward = seat.column >= SEQUENCES;
    const auto row_of = [&](u32 sequence) { return backward ? rows - 1 - 2 * sequence : 2 * sequence; };
    float real[VALUES], imaginary[VALUES];
    finish_row(real, job, spectrum, row_of(sequence));
    finish_row(imaginary, job, spectrum, row_of(sequence + rows / 4));

    float2* const tile = reinterpret_cast<float2*>(shared);
    __syncthreads();
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) {
        const u32 position = seat.position + i * seat.step;
        tile[(backward ? SEQUENCE_LEN - 1 - position : position) * SEQUENCES + within] = {real[i], imaginary[i]};
    }
    __syncthreads();
    float2 values[VALUES];
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) values[i] = tile[threadIdx.x + i * THREADS];
    fft<THREADS, true>(values, LOG_SEQUENCES);

    const Seat<THREADS> result(LOG_SEQUENCES);
    const u64 place = u64(blockIdx.y) * job.chunk.spectra + spectrum;
    float2* const target = job.cosines + (place << job.chunk.log_len - 1) + sequence * SEQUENCE_LEN + result.position;
#pragma unroll
    for (u32 i = 0; i < VALUES; ++i) target[i * result.step] = values[i];
}
