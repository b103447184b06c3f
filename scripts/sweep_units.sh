#!/usr/bin/env bash
# Writes real-sized work units of every shape that should be fast, for timing: scripts/sweep_units.sh STARSIFT FOLDER
set -euo pipefail
starsift=$1 folder=$2
mkdir -p "$folder"

# unit NAME FLAG... has a 128th of a real unit's drift rates.
unit() {
    "$starsift" synth -o "$folder/$1.wu" --samples 1048576 --drift-limit 0.78125 "${@:2}" > /dev/null
}

for angle in 0 0.01 0.07 0.23 0.44 1.1 2.7 12; do
    unit "angle-$angle" --noise-only --angle-range "$angle"
done

sed 's|<autocorr_fftlen>[0-9]*|<autocorr_fftlen>8|' "$folder/angle-0.44.wu" > "$folder/autocorr-8.wu"
# Generated units have 4 bits a sample. This one is a quarter of the size.
sed 's|<chirp_limit>[0-9]*|&0|; s|<max_signals>[0-9]*|&000|' "$(dirname "$0")/../testdata/2-bit.wu" > "$folder/2-bit.wu"

# Tones and bursts throughout, each at about four times its threshold. They make thousands of reports.
signals=()
for time in 10 30 50 70 90; do
    signals+=(--signal "spike,time=$time,freq=$((40 * time)),drift=0,strength=100")
    signals+=(--signal "gaussian,time=$time,freq=-$((40 * time)),drift=0,strength=16")
    signals+=(--signal "pulse,time=$time,freq=$((45 * time)),drift=0,strength=32")
done
unit interference --max-signals 1000000 "${signals[@]}"
