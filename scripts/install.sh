#!/bin/sh
# Installs hert and its locked dependencies into .venv. docs/install.md says what comes from where.
#   PYTHON  the Python 3.11 to try first
#   TORCH   cpu or cuda; by default cuda if this machine has an NVIDIA card
set -eu
cd "$(dirname "$0")/.."

: "${PYTHON:=python3.11}"
: "${TORCH:=$(nvidia-smi --list-gpus >/dev/null 2>&1 && echo cuda || echo cpu)}"
torch_version=$(sed -n 's/^torch==//p' requirements.lock)
conda=$PWD/.venv/conda
packages=lib/python3.11/site-packages

fail() { echo "$1" >&2 && exit 1; }
pip_install() {
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock "$@"
}

is_usable() {
    .venv/bin/python -m pip show torch 2>/dev/null | grep -qE "^Version: $torch_version(\+|$)" &&
        { [ -d "$conda" ] || scripts/system-packages.sh; }
}

# A Python from the user's own conda will not do, as its C++ library may be too old for the system's Mesa.
# On Linux, plain "torch" is the CUDA build. Only some of pip's sources also have the one labelled +cpu.
from_system() {
    base=$("$PYTHON" -c 'import sys; assert sys.version_info[:2] == (3, 11); print(sys.base_prefix)' 2>/dev/null) &&
        [ ! -d "$base/conda-meta" ] &&
        "$PYTHON" -m venv --clear .venv >/dev/null 2>&1 &&
        { [ "$TORCH" = cuda ] || pip_install --no-deps "torch==$torch_version+cpu" 2>/dev/null; } &&
        scripts/system-packages.sh 2>/dev/null
}

from_conda_forge() {
    echo "Bringing Python 3.11, Mesa and other libraries from conda-forge into .venv/conda"
    rm -rf .venv
    set -- $(sed 's/#.*//' scripts/conda-packages.txt)
    [ "$TORCH" = cuda ] || set -- "$@" "pytorch $torch_version.* cpu_mkl*"
    scripts/conda-create.sh "$conda" "$@"
    "$conda/bin/python" -m venv .venv

    cp scripts/conda_libraries.py ".venv/$packages"
    echo "import conda_libraries" >".venv/$packages/conda_libraries.pth"
    command -v git >/dev/null || ln -s "$conda/bin/git" .venv/bin
    # EGL looks for drivers here first. NVIDIA's sorts before Mesa's, and counts on the machines that have it.
    drivers=$conda/etc/glvnd/egl_vendor.d
    mkdir -p "$drivers"
    ln -sf /usr/share/glvnd/egl_vendor.d/10_nvidia.json "$conda/share/glvnd/egl_vendor.d/50_mesa.json" "$drivers"
    # Of conda's Python packages only torch is used, so that the others are those of the lock file.
    [ "$TORCH" = cuda ] || ln -s "$conda/$packages"/*torch* ".venv/$packages"
}

case $TORCH in cpu | cuda) ;; *) fail "TORCH must be cpu or cuda, not $TORCH" ;; esac
if [ "$(uname -s)" != Linux ]; then
    "$PYTHON" -m venv .venv
elif [ "$(uname -m)" != x86_64 ] || ! getconf GNU_LIBC_VERSION | grep -qE ' 2\.(2[89]|[3-9][0-9])'; then
    fail "On Linux, Blender's bpy is built only for x86-64 with glibc 2.28 or later"
elif ! is_usable >/dev/null 2>&1; then
    echo "Setting up .venv with the $TORCH build of torch (TORCH=cpu or TORCH=cuda chooses)"
    from_system || from_conda_forge
fi
echo "Installing the Python packages"
pip_install --editable '.[dev]'
