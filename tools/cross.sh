#!/usr/bin/env bash
# Cross-compiles the runtime for a Raspberry Pi, after fetching a compiler and the Pi's libraries. See docs/pi.md.

source "$(dirname "$0")/setup.sh"

usage() {
  cat <<END
Usage: tools/cross.sh aarch64 [CMAKE_OPTION...]    build build-aarch64/tercel, for 64-bit Raspberry Pi OS
       tools/cross.sh armhf [CMAKE_OPTION...]      build build-armhf/tercel, for 32-bit
END
}

# Raspberry Pi OS follows this Debian release.
release=trixie
libraries=(
  libc6-dev libcli11-dev libcsv-dev libexif-dev libfmt-dev libgmock-dev libgtest-dev libjpeg62-turbo-dev libspng-dev
  libstb-dev libxxhash-dev nlohmann-json3-dev
)

target=${1-}
case $target in
  aarch64)
    use_conda aarch64 gxx_impl_linux-aarch64=15
    use_sysroot arm64 $release "${libraries[@]}" libgomp1
    toolchain=aarch64-linux-gnu
    ;;
  armhf)
    need_packages clang-22 lld-22
    use_sysroot armhf $release "${libraries[@]}" libomp-19-dev libstdc++-14-dev
    toolchain=arm-linux-gnueabihf
    ;;
  -h | --help) usage && exit ;;
  *) usage >&2 && exit 2 ;;
esac
shift
need_packages ninja-build ccache pkg-config
cmake_build "build-$target" --toolchain "$PWD/cmake/$toolchain.cmake" -DTERCEL_RUNTIME_ONLY=ON -DTERCEL_TESTS=OFF "$@"
