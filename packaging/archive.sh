#!/bin/sh
# Builds the archive that a volunteer unpacks into a BOINC project folder, and prints its path.
#
#   packaging/archive.sh [FOLDER [BINARY]]
#
# It goes into FOLDER (default: target). Without BINARY, a release binary is built for this machine.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
folder=${1:-$root/target}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

if [ $# -ge 2 ]; then
    cp "$2" "$stage/starsift"
else
    cargo install --path "$root" --locked --no-track --root "$stage" >&2
    mv "$stage/bin/starsift" "$stage"
fi
"$stage/starsift" app-info >"$stage/app_info.xml"
# The project folder is shared with other applications, so these files carry the program's name.
cp "$root/packaging/README.txt" "$stage/starsift-README.txt"
cat "$root"/LICENSE* >"$stage/starsift-LICENSE.txt"

version=$("$stage/starsift" --version | cut -d ' ' -f 2)
archive=$folder/starsift-$version-$(uname -m)-$(uname -s | tr '[:upper:]' '[:lower:]').tar.gz
mkdir -p "$folder"
# The client's own account must be able to run it, whoever unpacks it.
tar -C "$stage" --owner=0 --group=0 --numeric-owner --mode=a+rX,go-w -czf "$archive" \
    starsift app_info.xml starsift-README.txt starsift-LICENSE.txt
echo "$archive"
