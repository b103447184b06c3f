// Spikes and autocorrelations. The transforms have left each spectrum's highest value and its sum, as
// [trial][spectrum]. A thread scores one spectrum, and clears its peak for the next chunk.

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
    }
    offer(search.records, search.gate, record);
}

__global__ void __launch_bounds__(THREADS) find_spikes(PeakSearch search) { find_peaks(search, SPIKE); }

__global__ void __launch_bounds__(THREADS) find_autocorrs(PeakSearch search) { find_peaks(search, AUTOCORR); }
