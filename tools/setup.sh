# shellcheck shell=bash
# Sourced by the other scripts: stops at the first error, moves to the project's root, and installs what they ask for.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export TERCEL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tercel
# With paths relative to the root, every clone shares one compiler cache.
export CCACHE_BASEDIR=$PWD
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

heading() { printf '\n== %s\n' "$*" >&2; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

# need_packages NAME... installs those of the Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "$0: this system has no apt, so nothing is installed. If a step fails, install your equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null) == *'ok installed'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  heading "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${as_root[@]}" apt-get update -qq >&2 || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# use_python NAME REQUIREMENTS puts the cached virtual environment NAME first on the PATH, filling it if need be.
use_python() {
  local environment=$TERCEL_CACHE/$1
  local install=("$environment/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$2")
  if ! "${install[@]}" --no-index &>/dev/null; then
    need_packages python3-venv
    heading "Installing $2 into $environment"
    [[ -x $environment/bin/pip && -x $environment/bin/python ]] || python3 -m venv --clear "$environment"
    "${install[@]}" >&2
  fi
  PATH=$environment/bin:$PATH
}

# use_conda NAME PACKAGE... puts the cached conda-forge environment NAME first on the PATH, making it if need be.
use_conda() {
  local environment=$TERCEL_CACHE/$1
  shift
  if [[ ! -d $environment/conda-meta ]]; then
    command -v micromamba >/dev/null || fail "install micromamba, which fetches $* from conda-forge"
    heading "Installing $* into $environment"
    micromamba create --yes --quiet --prefix "$environment" --override-channels --channel conda-forge "$@" >&2
  fi
  PATH=$environment/bin:$PATH
}

# use_sysroot ARCHITECTURE RELEASE PACKAGE... unpacks Debian's packages for another processor into the cache, unless
# they are there already, and names that folder in TERCEL_SYSROOT. The system's own packages are left alone.
use_sysroot() {
  export TERCEL_SYSROOT=$TERCEL_CACHE/sysroot-$1-$2
  local architecture=$1 release=$2 mode=chrootless link
  shift 2
  [[ $(cat "$TERCEL_SYSROOT/packages" 2>/dev/null) != "$*" ]] || return 0
  need_packages mmdebstrap debian-archive-keyring
  heading "Unpacking Debian $release's $architecture libraries into $TERCEL_SYSROOT"
  rm -rf "$TERCEL_SYSROOT"
  mkdir -p "$TERCEL_CACHE"
  # Either mode leaves the files to this user, and extracting runs none of the packages' scripts.
  ((EUID != 0)) || mode=root
  mmdebstrap --quiet --mode=$mode --variant=extract --architectures="$architecture" --include="$*" \
    "$release" "$TERCEL_SYSROOT" >&2
  # Installing would have made this link, and absolute ones would lead out to the host's files.
  [[ -e $TERCEL_SYSROOT/lib ]] || ln -s usr/lib "$TERCEL_SYSROOT/lib"
  find "$TERCEL_SYSROOT" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$TERCEL_SYSROOT$(readlink "$link")" "$link"
  done
  echo "$*" >"$TERCEL_SYSROOT/packages"
}

use_peers() { use_python peers tools/bench/requirements.txt; }

# cmake_build FOLDER [OPTION...] configures and builds.
cmake_build() {
  heading "Building $1/"
  cmake -G Ninja --log-level=WARNING -B "$@" >&2
  cmake --build "$1" >&2
}
