# Installs what the checks need, once, outside the checkout. The other scripts here read this file in.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/starsift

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
