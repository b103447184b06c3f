// Carriers, in recordings: a bin whose power is high on average, over all of a trial's spectra.
//
// The transforms have left the powers as [trial][spectrum][bin]. A thread adds up one bin, so a warp reads a run of
// neighbouring powers from each spectrum. The samples' noise has a power of 1, which makes a bin's mean power over
// the noise's simply its sum over the number of samples. All of a trial's bins are one cell, and the host takes the
// highest of its records.

#include "common.cuh"

__global__ void __launch_bounds__(THREADS) find_carriers(CarrierSearch search) {
    const Chunk& chunk = search.chunk;
    const u32 bin = blockIdx.x * THREADS + threadIdx.x;
    Record record = {chunk.trials[blockIdx.y].index, CARRIER, 0, 0, 0, -INFINITY};
    if (bin < 1u << chunk.log_len) {
        const float* const powers = search.powers + u64(blockIdx.y) * chunk.samples + bin;
        float sum = 0.0f;
#pragma unroll 8
        for (u32 spectrum = 0; spectrum < chunk.spectra; ++spectrum) sum += __ldg(powers + (spectrum << chunk.log_len));
        record.score = sum / float(chunk.samples);
    }
    offer(search.records, search.gate, record);
}
