#!/bin/sh
# Installs the Debian or Ubuntu packages that are lacking or, when not root, prints the command that does.
set -eu

# bpy and Open3D link these, although neither opens a window.
packages="git libegl1 libgl1 libgomp1 libsm6 libudev1 libusb-1.0-0 libx11-6 libxfixes3 libxi6 libxkbcommon0 libxrender1"
# Mesa, which draws the views where there is no GPU.
packages="$packages libegl-mesa0 libgl1-mesa-dri"

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Make sure that it has the likes of: $packages" >&2
    exit 0
fi
# Ubuntu has Chromium only as a snap; without a browser, the tests of pages are skipped.
if [ "${1:-}" = --tests ] && grep -qx ID=debian /etc/os-release; then
    packages="$packages chromium"
fi

lacking=
for package in $packages; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        lacking="$lacking $package"
done
[ -n "$lacking" ] || exit 0

install="apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends$lacking"
if [ "$(id -u)" -ne 0 ]; then
    printf 'Some system packages are lacking. Run this, then try again:\n\n    sudo sh -c "%s"\n\n' "$install" >&2
    exit 1
fi
sh -c "$install"
