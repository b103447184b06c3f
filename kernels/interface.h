// What the host and the kernels agree on. `build.rs` turns the constants and structs below into Rust, so keep to
// their form: one declaration a line, and no padding. Each kernel takes one of these structs, and nothing else.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;

/// Threads in a block, unless a kernel says otherwise.
constexpr u32 THREADS = 256;
/// Threads in a block of the Gaussian search.
constexpr u32 GAUSSIAN_THREADS = 128;
/// The complex values that one thread of a transform holds.
constexpr u32 VALUES = 16;
/// A transform in two passes sees a spectrum as rows of this many samples.
constexpr u32 ROW_LEN = 512;
/// The halvings of a fold that are made in registers.
constexpr u32 REGISTER_HALVINGS = 4;
/// How far past its end a fold may read a window.
constexpr u32 WINDOW_OVERRUN = 6;
/// The high powers that one block of the triplet search can list, over all its bins.
constexpr u32 MAX_HIGHS = 4096;
/// The records that one batch can leave.
constexpr u32 MAX_RECORDS = 65536;

constexpr u32 SPIKE = 0;
constexpr u32 AUTOCORR = 1;
constexpr u32 GAUSSIAN = 2;
constexpr u32 TRIPLET = 3;
constexpr u32 PULSE = 4;
constexpr u32 CARRIER = 5;
/// A spectrum whose powers do not have the sum that they must.
constexpr u32 WRONG_SUM = 6;

struct Trial {
    /// Sample j is turned by `rate * j * j / 2^64` of a circle.
    u64 rate;
    /// Its place in the plan.
    u32 index;
    /// Whether it folds for pulses.
    u32 folds;
};

/// The trials of one launch, all of one FFT length.
struct Chunk {
    const Trial* trials;
    u32 count;
    u32 samples;
    u32 log_len;
    u32 spectra;
};

/// The highest power of a spectrum after its first, and the sum of all. Both are 0 between uses.
struct Peak {
    float top;
    float sum;
};

/// A suspect, as a kernel leaves it.
struct Record {
    u32 trial;
    u32 kind;
    /// A spectrum or a bin, by the kind.
    u32 place;
    u32 window;
    /// Which share of a window's periods.
    u32 part;
    /// Infinity where the kernel can say nothing. For a Gaussian, its peak over its base.
    float score;
    float chisqr;
    float null_chisqr;
};

struct Records {
    Record* list;
    /// Over `MAX_RECORDS` where some were lost.
    u32* count;
};

/// Which scores are worth a record. A score is right to within `error * |score| + least_error`.
struct Gate {
    float bar;
    float thresh;
    float error;
    float least_error;
};

/// The arguments of every transform. An output that is not wanted is null.
struct Transform {
    Chunk chunk;
    const float2* samples;
    /// Between the passes of a long transform: `[trial][spectrum][row][column]`.
    float2* middle;
    /// `[trial][spectrum][bin]`.
    float* powers;
    /// `[trial][spectrum]`.
    Peak* spikes;
    /// Between the passes of a long cosine transform: `[trial][spectrum][pair of sequences][frequency]`.
    float2* cosines;
    /// `[trial][spectrum]`.
    Peak* autocorrs;
    /// How many trials a block takes its samples through, where it holds them.
    u64 trials_per_block;
};

struct PeakSearch {
    Chunk chunk;
    Records records;
    Peak* peaks;
    /// `[spectrum]`: what its sum must be. Null where that is not known.
    const float* sums;
    Gate gate;
};

struct CarrierSearch {
    Chunk chunk;
    Records records;
    const float* powers;
    Gate gate;
};

struct GaussianSearch {
    Chunk chunk;
    Records records;
    const float* powers;
    /// End to end: each centre's near share, each centre's filter limit, the taps, and `len` weights. There are
    /// taps out to two half widths at least.
    const float* tables;
    u32 log_bins;
    u32 len;
    u32 spectra_per_element;
    u32 first_centre;
    u32 centres;
    u32 half_width;
    u32 taps;
    float floor;
    float peak_scale;
    /// A bin whose powers sum to less than this is lost in rounding error.
    float faint;
    float least_ratio;
    float most_chisqr;
    /// A fit matters only if null_chisqr is at least `chisqr * gap_slope + least_gap`.
    float gap_slope;
    float least_gap;
};

/// The windows of a chunk's stored powers. A block takes 2^`log_columns` neighbouring bins of one, or pairs of bins.
struct Windows {
    const float* powers;
    /// For each window, the sum of powers under which a bin is lost in rounding error.
    const float* faint;
    u32 len;
    u32 advance;
    u32 count;
    u32 log_columns;
};

struct TripletSearch {
    Chunk chunk;
    Records records;
    Windows windows;
    /// In mean powers. A power from here up may be high.
    float high_from;
    /// A power under this may be a gap.
    float gap_below;
};

/// The periods that share a number of stretches and a fold length. There are up to `adds - 1`.
struct Family {
    u32 adds;
    u32 fold_len;
    /// Bit k is set where the span `fold_len * (adds - 1) + k` is searched.
    u32 members;
    /// Its place in the search's order of periods.
    u32 first_period;
};

struct PulseSearch {
    Chunk chunk;
    Records records;
    Windows windows;
    const Family* families;
    /// `[family][halvings]`: how far the fold's limit is above 1, in mean powers a term.
    const float* rises;
    /// `[block][word]`, for windows too long for shared memory.
    float* workspace;
    Gate gate;
    u32 family_count;
    u32 families_per_part;
    u32 parts;
    u32 depth;
    /// Words from one column's window to the next.
    u32 stride;
    /// Words in which each warp halves its folds.
    u32 scratch;
    /// The number of this launch's first block, where a trial takes several launches.
    u64 first_block;
};
