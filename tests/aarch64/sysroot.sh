#!/bin/sh
# Unpacks arm64 packages, and all that they need, into a folder: sysroot.sh FOLDER PACKAGE...
# apt gets lists and a state of its own there, so the machine's packages stay as they are.
set -eu

mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
root=$(realpath "$1")
shift
touch "$root/apt/status"
apt_get() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt" "$@"
}
echo "Unpacking arm64 packages into $root"
apt_get update
apt_get install --yes --download-only --no-install-recommends "$@"
for package in "$root"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
rm -rf "$root/apt"

# A link to an absolute path would lead out of the folder.
find "$root" -type l -lname '/*' | while read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
done
