#!/usr/bin/env bash
# Checks that one x86-64 binary suits every x86-64 processor, and that core/ compiles for AArch64.
# With --emulate it also runs core's tests on both. It needs the tests in build/.

source "$(dirname "$0")/../../tools/setup.sh"

if [[ $(uname -m) != x86_64 ]]; then
  heading "Skipping the portability checks, which start from x86-64"
  exit
fi

# The linker keeps one copy of an inline function. If a kernel object gave it one with AVX in it, such as of std::min,
# the rest of the program would crash on a processor without AVX.
check_kernel_symbols() {
  heading "Checking that each instruction set's code stays in its namespace"
  local folder space symbols strays
  for folder in build/core/CMakeFiles/tercel_kernels_*.dir; do
    space=$(basename "${folder##*tercel_kernels_}" .dir)
    [[ $space != baseline ]] || continue
    symbols=$(find "$folder" -name '*.o' -exec nm --defined-only --extern-only --just-symbols {} +)
    [[ $symbols ]] || fail "$folder holds no compiled kernels"
    # Mangled names begin with their scope, whereas readable ones may begin with a return type.
    # DW.ref is a pointer for the unwinder, and no code.
    strays=$(grep -Ev "^_Z+N[KRO]*6tercel3cpu${#space}$space|^DW\.ref\." <<<"$symbols" | c++filt) || true
    [[ ! $strays ]] || fail "the $space kernels define symbols outside tercel::cpu::$space:"$'\n'"$strays"
    echo "$space: $(wc -l <<<"$symbols") symbols, all its own"
  done
}

build_for_aarch64() {
  use_conda aarch64 gxx_impl_linux-aarch64=15
  cmake_build build-aarch64 -S tests/portability --toolchain "$PWD/cmake/aarch64-linux-gnu.cmake" "$@"
}

check_kernel_symbols
if [[ ${1-} == --emulate ]]; then
  need_packages googletest qemu-user
  build_for_aarch64 -DTERCEL_TESTS=ON
  heading "Testing core on an emulated Cortex-A53"
  ctest --test-dir build-aarch64 --output-on-failure --no-tests=error --parallel "$CMAKE_BUILD_PARALLEL_LEVEL"
  heading "Testing the kernels on an emulated x86-64 without AVX"
  qemu-x86_64 -cpu qemu64 build/core_tests --gtest_brief=1 --gtest_filter='*Kernel*'
else
  build_for_aarch64
fi
