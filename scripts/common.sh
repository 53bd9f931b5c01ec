# Shared by the scripts, which source it from the project's root.
# shellcheck shell=bash

BUILD=${BUILD:-build}
VENV=${VENV:-.venv}
# shellcheck disable=SC2034  # for the scripts
build_packages=(gcc make libc6-dev cmake libpng-dev libjpeg-dev libtiff-dev libdeflate-dev libsndfile1-dev
    libexif-dev libexpat1-dev libjansson-dev libblosc-dev libzstd-dev)

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Installs those of the Debian or Ubuntu packages that are missing, and says so.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that the equivalents of these are installed: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Activates the project's own environment, if there is one.
use_python() {
    [[ -x $VENV/bin/python ]] || return 0
    VIRTUAL_ENV=$(realpath "$VENV")
    export VIRTUAL_ENV PATH=$VIRTUAL_ENV/bin:$PATH
}

# Creates the project's own environment if it is missing, and activates it.
need_environment() {
    if [[ ! -x $VENV/bin/pip ]]; then
        need_packages python3 python3-venv
        echo "Creating a Python environment in $VENV"
        python3 -m venv "$VENV"
    fi
    use_python
}

# Installs Python packages (pip's arguments) into that environment, and activates it.
need_python() {
    need_environment
    echo "Installing Python packages, if missing: $*"
    pip install -q --disable-pip-version-check "$@"
}

# Without a CUDA toolkit, NVRTC comes from NVIDIA's Python package, which vastpix finds in an active environment.
# A second version there would take the place of the one that CuPy, PyTorch or JAX came with.
need_nvrtc() {
    compgen -G "$VENV/lib/python3*/site-packages/nvidia/*/lib/libnvrtc.so.1[23]" >/dev/null ||
        [[ -n ${VASTPIX_NVRTC:-} || $(/sbin/ldconfig -p) == *libnvrtc.so.1[23]* ]] || need_python nvidia-cuda-nvrtc-cu12
}

# Arguments go to CMake. TARGET names the one thing to build.
build() {
    echo "Building in $BUILD; the first time takes a few minutes"
    cmake -S . -B "$BUILD" --log-level=WARNING "$@" >/dev/null
    cmake --build "$BUILD" --target "${TARGET:-all}" --parallel "$(nproc)" >/dev/null
}

python_headers() {
    python -c 'import sysconfig; print(sysconfig.get_path("include"))'
}

need_python_headers() {
    [[ -f $(python_headers)/Python.h ]] || need_packages python3-dev
}

# Needs the Python environment. Arguments go to CMake.
build_for_tests() {
    need_python_headers
    build -DVASTPIX_TESTS=ON -DVASTPIX_PYTHON=ON -DPython_EXECUTABLE="$(command -v python)" "$@"
}

# in_shards COMMAND... -- GROUP...: runs the C suite as SHARDS processes that divide its cases between them.
# With SLICE=N they do only one case in N. Prints the first one's output, and that of any that fails.
in_shards() {
    local count=${SHARDS:-$(($(nproc) < 16 ? $(nproc) : 16))} command=() processes=() logs shard failed=0
    while [[ $1 != -- ]]; do
        command+=("$1")
        shift
    done
    shift
    logs=$(mktemp -d)
    for ((shard = 0; shard < count; shard++)); do
        "${command[@]}" --shard "$shard/$((count * ${SLICE:-1}))" "$@" >"$logs/$shard" 2>&1 &
        processes+=($!)
    done
    for ((shard = 0; shard < count; shard++)); do
        if ! wait "${processes[shard]}"; then
            failed=1
            echo "Shard $shard/$count failed:"
            cat "$logs/$shard"
        elif ((shard == 0)) || grep -q SKIPPED "$logs/$shard"; then
            cat "$logs/$shard"
        fi
    done
    rm -r "$logs"
    return $failed
}
