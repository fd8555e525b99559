#!/usr/bin/env bash
# Builds, tests or shows Tercel, after installing any packages that are missing.

caller=$PWD
source "$(dirname "$0")/setup.sh"

usage() {
  cat <<END
Usage: tools/run.sh demo           build, then simulate, train and fly
       tools/run.sh build          build build/tercel
       tools/run.sh test           also run the tests, the linters and the portability checks
       tools/run.sh test --full    also run under sanitizers and emulators, and compare with PyTorch
END
}

# GCC and CMake are left to the user, since few systems package releases as new as Tercel needs.
build_packages=(
  ninja-build ccache pkg-config
  libcli11-dev libcsv-dev libexif-dev libfmt-dev libgif-dev libjpeg-dev libspng-dev libstb-dev libxxhash-dev
  libonnx-dev libprotobuf-dev nlohmann-json3-dev
)

build() {
  need_packages "${build_packages[@]}"
  # A first build does without GoogleTest. A folder that is already configured keeps its settings.
  if [[ -e build/CMakeCache.txt ]]; then cmake_build build; else cmake_build build -DTERCEL_TESTS=OFF; fi
}

# build_and_test FOLDER [OPTION...]
build_and_test() {
  need_packages "${build_packages[@]}" libgmock-dev libgtest-dev libsimde-dev libonnx-testdata libopenmpi-dev openmpi-bin
  cmake_build "$@" -DTERCEL_TESTS=ON
  heading "Testing $1/"
  ctest --test-dir "$1" --output-on-failure --no-tests=error --timeout 600
}

quick_tests() {
  # One GPU architecture builds quickest. This one runs on every card since Ampere.
  export CUDAARCHS=${CUDAARCHS:-80}
  build_and_test build -DTERCEL_WERROR=ON ${TERCEL_CUDA:+"-DTERCEL_CUDA=$TERCEL_CUDA"}
  tools/lint/run.sh ${1:+--all}
  tests/portability/run.sh "$@"
}

full_tests() {
  quick_tests --emulate
  build_and_test build-sanitize -DTERCEL_SANITIZE=ON
  use_peers
  heading "Comparing with PyTorch and ONNX Runtime"
  python -m pytest
}

case "$*" in
  demo | "demo "*) build && env --chdir="$caller" "$PWD/build/tercel" "$@" ;;
  build) build ;;
  test) quick_tests ;;
  "test --full") full_tests ;;
  -h | --help) usage && exit ;;
  *) usage >&2 && exit 2 ;;
esac
heading "Done in $((SECONDS / 60)) min $((SECONDS % 60)) s"
