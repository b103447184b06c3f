// Spikes and autocorrelations. The transforms have left each spectrum's highest value and its sum, as
// [trial][spectrum]. A thread scores one spectrum, and clears its peak for the next chunk.
//
// A power spectrum's sum is known beforehand, at any drift rate (Parseval). Checking it costs nothing, and catches a
// card that goes wrong in mid-search in a way that would hide signals.

#include "common.cuh"

DEVICE void find_peaks(const PeakSearch& search, u32 kind) {
    const Chunk& chunk = search.chunk;
    const u32 spectrum = blockIdx.x * THREADS + threadIdx.x;
    Record record = {chunk.trials[blockIdx.y].index, kind, spectrum, 0, 0, -INFINITY};
    if (spectrum < chunk.spectra) {
        float2& place = reinterpret_cast<float2*>(search.peaks)[u64(blockIdx.y) * chunk.spectra + spectrum];
        const float2 both = place;
        const Peak peak = {both.x, both.y};
        place = {};
        if (peak.sum != 0.0f) record.score = peak.top / peak.sum * float(1 << chunk.log_len);
        // The last term allows for powers too small for an f32.
        const float expected = search.sums ? search.sums[spectrum] : INFINITY;
        if (expected < INFINITY && !(fabsf(peak.sum - expected) <= fmaf(search.gate.error, expected, 1e-25f))) {
            add_record(search.records, {record.trial, WRONG_SUM, spectrum, 0, 0, peak.sum / expected});
        }
    }
    offer(search.records, search.gate, record);
}

__global__ void __launch_bounds__(THREADS) find_spikes(PeakSearch search) { find_peaks(search, SPIKE); }

__global__ void __launch_bounds__(THREADS) find_autocorrs(PeakSearch search) { find_peaks(search, AUTOCORR); }
