#!/usr/bin/env bash
# Writes real-sized work units of every shape that should be fast, for timing: scripts/sweep_units.sh STARSIFT FOLDER
set -euo pipefail
starsift=$1 folder=$2
mkdir -p "$folder"

# unit NAME FLAG... has a 64th of a real unit's drift rates.
unit() {
    "$starsift" synth -o "$folder/$1.wu" --samples 1048576 --drift-limit 1.5625 "${@:2}" > /dev/null
}

for angle in 0 0.01 0.07 0.23 0.44 1.1 2.7 12; do
    unit "angle-$angle" --noise-only --angle-range "$angle"
done

sed 's|<autocorr_fftlen>[0-9]*|<autocorr_fftlen>8|' "$folder/angle-0.44.wu" > "$folder/autocorr-8.wu"

# interference NAME GAIN has tones and bursts throughout. A gain of 1 puts each at about twice its threshold.
interference() {
    local signals=() time
    for time in 10 30 50 70 90; do
        signals+=(--signal "spike,time=$time,freq=$((40 * time)),drift=0,strength=$((50 * $2))")
        signals+=(--signal "gaussian,time=$time,freq=-$((40 * time)),drift=0,strength=$((8 * $2))")
        signals+=(--signal "pulse,time=$time,freq=$((45 * time)),drift=0,strength=$((16 * $2))")
    done
    unit "$1" --max-signals 1000000 "${signals[@]}"
}
interference interference 2
interference swamped 16
