#!/bin/sh
# conda-create.sh PREFIX PACKAGE...: installs packages from conda-forge, without root.
# It uses the user's conda client. If there is none, it fetches py-rattler, which is one, with pip.
set -eu
prefix=$1
shift

# The variables name the clients that a shell has set up as functions.
for client in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
    if command -v "$client" >/dev/null; then
        exec "$client" create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" "$@"
    fi
done

# Beside the prefix, so that packages are linked from the cache rather than copied.
tools=$prefix-tools
mkdir -p "$tools"
trap 'rm -rf "$tools"' EXIT
export PYTHONPATH="$tools/site" XDG_CACHE_HOME="$tools/cache"

# Debian and Ubuntu come without pip and venv, and some without Python. Anybody may download and unpack them.
unpack_debians_python() {
    mkdir -p "$tools/lists/partial" "$tools/archives/partial"
    : >"$tools/status" # as if nothing were installed, so that the unpacked Python is whole
    for action in update "install --download-only --no-install-recommends python3-pip"; do
        apt-get -qq -o Dir::State::Lists="$tools/lists" -o Dir::State::status="$tools/status" \
            -o Dir::Cache="$tools" -o Debug::NoLocking=true $action
    done
    rm "$tools"/archives/libc6_*.deb # glibc must stay the one that matches the system's loader
    for package in "$tools"/archives/*.deb; do
        dpkg-deb --extract "$package" "$tools"
    done
    export LD_LIBRARY_PATH="$tools/usr/lib/x86_64-linux-gnu:$tools/lib/x86_64-linux-gnu"
}

python=$(command -v python3 || echo /usr/libexec/platform-python) # RHEL 8 may have only the second
if "$python" -m pip --version >/dev/null 2>&1; then
    :
elif "$python" -m venv "$tools/venv" >/dev/null 2>&1; then
    python=$tools/venv/bin/python
elif command -v apt-get >/dev/null; then
    unpack_debians_python
    python=$tools/usr/bin/python3
else
    echo "Found neither a conda client nor a Python 3 with pip. Put one of them on PATH, and try again." >&2
    exit 1
fi

fetch() { "$python" -m pip install --quiet --disable-pip-version-check --target "$tools/site" "$@"; }
rattler=py-rattler==0.25.0 # the last release for Python 3.8
script=$(dirname "$0")/conda_create.py

if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 8))'; then
    fetch "$rattler"
    "$python" "$script" "$prefix" "$@"
else
    # This Python is too old for py-rattler, as RHEL 8's is. uv finds a newer one, or downloads it.
    fetch pip
    fetch --upgrade --ignore-requires-python --python-version 3.8 --only-binary :all: "$rattler" uv
    UV_PYTHON_INSTALL_DIR=$tools/python "$tools/site/bin/uv" run --no-cache --no-project --python '>=3.8' \
        "$script" "$prefix" "$@"
fi
