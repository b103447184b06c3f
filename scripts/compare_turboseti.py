"""Measures the strength at which Starsift and turboSETI each find half of some planted carriers.

    pip install turbo_seti==2.3.2 blimpy==2.1.4 numpy==2.3.5 setuptools==65.5.0 scipy
    python scripts/compare_turboseti.py target/release/starsift

docs/sensitivity.md gives the method and the figures.
"""

import argparse
import contextlib
import csv
import io
import logging
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats
from turbo_seti.find_doppler import find_doppler

SAMPLES = 1 << 20
SAMPLE_RATE = 9765.625
SECONDS = SAMPLES / SAMPLE_RATE
CENTRE_MHZ = 1420.0
MAX_DRIFT = 10.0
# What Starsift allows its carrier search at the longest spectra, counting every bin and drift rate as a chance.
FALSE_ALARMS = 0.3
SPACING_HZ = 45.0
# For each planted drift rate: the range of strengths in dB a sample, and the FFT lengths that turboSETI is tried at.
CASES = {
    0.0: ((-47.5, -41.5), (131072, 65536)),
    0.5: ((-47.0, -38.0), (32768, 16384, 8192)),
    5.0: ((-47.0, -35.5), (8192, 4096, 2048)),
}

Samples = NDArray[np.complex64]


@dataclass(frozen=True)
class Track:
    start_hz: float
    drift: float

    def is_near(self, other: "Track", tolerance_hz: float) -> bool:
        gaps = [self.start_hz - other.start_hz + (self.drift - other.drift) * time_s for time_s in (0, SECONDS)]
        return max(map(abs, gaps)) < tolerance_hz


def noise(random: np.random.Generator) -> Samples:
    return random.normal(0, 0.5**0.5, 2 * SAMPLES).astype(np.float32).view(np.complex64)


def plant(random: np.random.Generator, drift: float) -> tuple[Samples, dict[Track, float]]:
    """Noise of power 1 with parallel carriers across the band, and each one's strength in dB a sample."""
    starts_hz = np.arange(-4400, 3900, SPACING_HZ) + 20
    starts_hz += random.uniform(-2, 2, len(starts_hz))
    strengths = random.permutation(np.linspace(*CASES[drift][0], len(starts_hz)))
    # On the grid of one long transform, whose steps are an eighth of the finest bin that either program uses.
    steps = np.round(starts_hz * SECONDS).astype(int)
    spectrum = np.zeros(SAMPLES, complex)
    spectrum[steps] = 10 ** (strengths / 20) * np.exp(2j * np.pi * random.random(len(steps)))
    chirp = np.exp(1j * np.pi * drift * (np.arange(SAMPLES) / SAMPLE_RATE) ** 2)
    samples = noise(random) + np.fft.ifft(spectrum, norm="forward") * chirp
    tracks = {Track(step / SECONDS, drift): float(db) for step, db in zip(steps, strengths, strict=True)}
    return samples.astype(np.complex64), tracks


def starsift(binary: Path, samples: Samples, folder: Path) -> list[Track]:
    samples.tofile(folder / "a.cf32")
    flags = ["--sample-rate", str(SAMPLE_RATE), "--kinds", "carrier", "--backend", "cpu", "-o", "a.csv"]
    subprocess.run([binary, "run", "a.cf32", *flags], cwd=folder, check=True, capture_output=True)
    with open(folder / "a.csv", newline="") as file:
        rows = [
            [float(row[name]) for name in ("frequency_hz", "offset_s", "drift_hz_per_s")]
            for row in csv.DictReader(file)
        ]
    return [Track(hz - drift * offset_s, drift) for hz, offset_s, drift in rows]


def matched_snr(fft_len: int) -> float:
    """The threshold at which turboSETI has FALSE_ALARMS over the whole drift range, in its own measure."""
    spectra = SAMPLES // fft_len
    drift_step = (SAMPLE_RATE / fft_len) ** 2 / (spectra - 1)
    sums = stats.gamma(spectra)
    level = sums.isf(FALSE_ALARMS / (fft_len * 2 * MAX_DRIFT / drift_step))
    # It measures the noise's spread between the 5th and 95th percentiles.
    return float((level - sums.median()) / sums.ppf(np.linspace(0.05, 0.95, 10001)).std())


def turboseti(samples: Samples, fft_len: int, max_drift: float, parent: Path) -> list[Track]:
    # It leaves its input open, so each search needs a new one.
    folder = Path(tempfile.mkdtemp(dir=parent))
    powers = np.abs(np.fft.fftshift(np.fft.fft(samples.reshape(-1, fft_len)), axes=1)) ** 2
    bin_mhz, spectrum_s = SAMPLE_RATE / fft_len / 1e6, fft_len / SAMPLE_RATE
    with h5py.File(folder / "a.h5", "w") as file:
        file.attrs.update(CLASS="FILTERBANK", VERSION="1.0")
        data = file.create_dataset("data", data=powers[:, None, ::-1].astype(np.float32))
        data.attrs.update(fch1=CENTRE_MHZ + (fft_len // 2 - 1) * bin_mhz, foff=-bin_mhz, nchans=fft_len, nifs=1)
        data.attrs.update(tsamp=spectrum_s, tstart=60000.0, nbits=32, source_name="a", src_raj=0.0, src_dej=0.0)
    top_hits = find_doppler.tophitsearch

    def close_top_hits(*arguments: Any, **named: Any) -> Any:
        """It keeps only the best hit within twice the fastest sweep, which would hide the planted neighbours."""
        return top_hits(*arguments[:7], SPACING_HZ / 5 / SECONDS, *arguments[8:], **named)

    with contextlib.redirect_stdout(io.StringIO()), mock.patch.object(find_doppler, "tophitsearch", close_top_hits):
        settings = {"snr": matched_snr(fft_len), "n_coarse_chan": 1, "log_level_int": logging.ERROR}
        finder = find_doppler.FindDoppler(str(folder / "a.h5"), max_drift, out_dir=str(folder), **settings)
        # Its least drift is exclusive, and may not be given as negative. This lets it report 0 Hz/s.
        finder.min_drift = -1
        finder.search()
    rows = [line.split() for line in (folder / "a.dat").read_text().splitlines() if not line.startswith("#")]
    return [Track((float(row[3]) - CENTRE_MHZ) * 1e6 - float(row[1]) * spectrum_s / 2, float(row[1])) for row in rows]


def half_found(outcomes: list[tuple[float, bool]]) -> str:
    """The middle of a probit curve that is fitted to (strength, found), with its standard error."""
    strengths, found = np.array(outcomes).T

    def misfit(middle: float, width: float) -> float:
        return -float(special.log_ndtr((2 * found - 1) * (strengths - middle) / width).sum())

    middle, width = optimize.minimize(lambda at: misfit(*at), [strengths.mean(), 1.0], method="Nelder-Mead").x
    curvature = (misfit(middle + 0.05, width) + misfit(middle - 0.05, width) - 2 * misfit(middle, width)) / 0.05**2
    return f"{middle:.2f} ± {curvature**-0.5:.2f} dB"


@contextlib.contextmanager
def timed(label: str) -> Iterator[None]:
    def cpu_s() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start_s = cpu_s()
    yield
    print(f"{label}: {cpu_s() - start_s:.1f} CPU s", flush=True)


def measure(binary: Path, drift: float, files: int, random: np.random.Generator, folder: Path) -> None:
    outcomes: dict[str, list[tuple[float, bool]]] = {}
    strays: dict[str, int] = {}
    for _ in range(files):
        samples, planted = plant(random, drift)
        results = {"Starsift": (starsift(binary, samples, folder), 131072)}
        for fft_len in CASES[drift][1]:
            # Rates far from the planted one cannot find it. The threshold is still that of the whole range.
            results[f"turboSETI at {fft_len}"] = (turboseti(samples, fft_len, 1.25 * drift + 0.1, folder), fft_len)
        for name, (tracks, fft_len) in results.items():
            tolerance_hz = 1.0 + 3 * SAMPLE_RATE / fft_len + (name != "Starsift") * drift * fft_len / SAMPLE_RATE
            for own, db in planted.items():
                outcomes.setdefault(name, []).append((db, any(own.is_near(track, tolerance_hz) for track in tracks)))
            lost = sum(not any(own.is_near(track, tolerance_hz) for own in planted) for track in tracks)
            strays[name] = strays.get(name, 0) + lost
    for name, pairs in outcomes.items():
        print(
            f"{drift} Hz/s, {name}: half of {len(pairs)} found at {half_found(pairs)}; {strays[name]} other hits",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="the starsift program")
    parser.add_argument("--files", type=int, default=2, help="stretches at each drift rate, of 185 carriers each")
    parser.add_argument("--no-times", action="store_true", help="leave out the timed searches of pure noise")
    arguments = parser.parse_args()
    binary, random = arguments.binary.resolve(), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for drift in CASES:
            measure(binary, drift, arguments.files, random, folder)
        if not arguments.no_times:
            samples = noise(random)
            with timed("Starsift"):
                print(len(starsift(binary, samples, folder)), "hits in noise")
            for fft_len in (4096, 16384, 131072):
                with timed(f"turboSETI at {fft_len}"):
                    print(len(turboseti(samples, fft_len, MAX_DRIFT, folder)), "hits in noise")


if __name__ == "__main__":
    main()
