#!/bin/sh
# Installs the Debian or Ubuntu packages that hert lacks or, when not root, prints the command that does.
# With --tests, it does so for the browser that tests the pages.
set -eu

# bpy, Open3D and Open CASCADE link these, although none opens a window.
packages="libegl1 libexpat1 libgl1 libgomp1 libidn2-0 libsm6 libudev1 libusb-1.0-0 libx11-6 libxfixes3 libxi6"
packages="$packages libxkbcommon0 libxrender1"
# Mesa draws the views where there is no GPU.
packages="$packages libegl-mesa0 libgl1-mesa-dri git"
status_if_lacking=1

if [ "${1:-}" = --tests ]; then
    # Without a browser those tests are skipped. Ubuntu has Chromium only as a snap.
    grep -qsx ID=debian /etc/os-release || exit 0
    packages=chromium status_if_lacking=0
elif ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Run \`make install\`, or install the likes of: $packages" >&2
    exit 1
fi

lacking=
for package in $packages; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
        lacking="$lacking $package"
done
[ -n "$lacking" ] || exit 0

install="apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends$lacking"
if [ "$(id -u)" -ne 0 ]; then
    printf 'Some system packages are lacking. This installs them:\n\n    sudo sh -c "%s"\n\n' "$install" >&2
    exit $status_if_lacking
fi
sh -c "$install"
