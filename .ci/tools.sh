# What the scripts here share. Whatever they need is installed once, outside the checkout.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/starsift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# need_conda NAME PACKAGE... puts conda-forge's packages in $tools/NAME.
need_conda() {
    local prefix=$tools/$1
    shift
    [[ -d $prefix/bin ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
}

# Sets $python to an interpreter with the linters and pandas.
need_python() {
    python=$tools/python/bin/python
    [[ -x $python ]] || python3 -m venv "$tools/python"
    "$python" -m pip install --quiet --disable-pip-version-check mypy==2.5.0 ruff==0.17.8 numpy==2.4.6 pandas
}

need_boinc_client() {
    command -v boinc > /dev/null && return
    local as_root=()
    [[ $(id -u) == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends boinc-client
}

# Sets $crate to a folder outside the checkout that holds what `cargo package` makes.
unpack_crate() {
    cargo package --package starsift --locked --no-verify --allow-dirty --quiet --target-dir "$scratch"
    tar -C "$scratch" -xzf "$scratch"/package/starsift-*.crate
    crate=$(echo "$scratch"/starsift-*/)
}

# Puts the stand-in driver that `cargo test` built in $scratch, for LD_LIBRARY_PATH.
need_standin() {
    cp target/debug/deps/libcuda_standin.so "$scratch/libcuda.so"
}
