#!/usr/bin/env bash
# Compiles the kernels to PTX, in kernels/ptx or in the folder given. Run it after any change to a kernel.
#
# It needs nvcc 12.0, which sets the oldest driver served, as $NVCC or on the PATH. `.ci/kernels` installs one.
set -euo pipefail
export LC_ALL=C
out=$(realpath -m "${1:-$(dirname "$0")/ptx}")
nvcc=$(command -v "${NVCC:-nvcc}") || { echo "no nvcc: set NVCC, as docs/cuda.md describes" >&2; exit 1; }
nvcc=$(realpath -s "$nvcc")
[[ $("$nvcc" --version) == *"release 12.0,"* ]] || { echo "$nvcc is not release 12.0" >&2; exit 1; }
cd "$(dirname "$0")"
mkdir -p "$out"
for source in *.cu; do
    "$nvcc" -ptx -std=c++17 -arch=compute_50 -fmad=false -Werror all-warnings "$source" -o "$out/${source%.cu}.ptx"
done
# build.rs works out the same hash, to know stale PTX.
printf '%s\n' *.cu *.cuh *.h | sort | xargs cat | tr -d '\r' | sha256sum | cut -d ' ' -f 1 >"$out/sources.sha256"
