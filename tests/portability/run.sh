#!/usr/bin/env bash
# Checks that one x86-64 binary suits every x86-64 processor, that the Arm runtime is small and says what it
# lacks, and that the kernels are right on an emulated Cortex-A53. With --emulate it also runs the rest of the engine's
# tests there, and the kernels and whole models on more processors. It needs the program and the tests in build/.

source "$(dirname "$0")/../../tools/setup.sh"

if [[ $(uname -m) != x86_64 ]]; then
  heading "Skipping the portability checks, which start from x86-64"
  exit
fi

models=$(mktemp -d)
trap 'rm -rf "$models"' EXIT

# The linker keeps one copy of an inline function. If a kernel object gave it one with AVX in it, such as of std::min,
# the rest of the program would crash on a processor without AVX.
check_kernel_symbols() {
  heading "Checking that each instruction set's code stays in its namespace"
  local folder part space symbols strays
  for folder in build/{core,data}/CMakeFiles/tercel_kernels_*.dir; do
    space=$(basename "${folder##*tercel_kernels_}" .dir)
    part=cpu
    [[ $space != frame_* ]] || part=frame space=${space#frame_}
    [[ $space != *baseline ]] || continue
    symbols=$(find "$folder" -name '*.o' -exec nm --defined-only --extern-only --just-symbols {} +)
    [[ $symbols ]] || fail "$folder holds no compiled kernels"
    # Mangled names begin with their scope, whereas readable ones may begin with a return type.
    # DW.ref is a pointer for the unwinder, and no code.
    strays=$(grep -Ev "^_Z+N[KRO]*6tercel${#part}$part${#space}$space|^DW\.ref\." <<<"$symbols" | c++filt) || true
    [[ ! $strays ]] || fail "the $space kernels define symbols outside tercel::$part::$space:"$'\n'"$strays"
    echo "$part::$space: $(wc -l <<<"$symbols") symbols, all its own"
  done
}

# check_size FOLDER
check_size() {
  cmake --install "$1" --strip --prefix "$1/installed" >/dev/null
  local bytes
  bytes=$(stat --format %s "$1/installed/bin/tercel")
  echo "$1/tercel, stripped: $bytes bytes"
  ((bytes < 3000000)) || fail "the runtime should be under 3 MB"
}

# expect_left_out WHAT ARGUMENT...
expect_left_out() {
  local message status=0
  message=$("${runtime[@]}" "${@:2}" 2>&1) || status=$?
  [[ $status == 2 && $message == *"runtime-only"*"leaves out $1"* ]] || fail "tercel ${*:2} gave $status: $message"
}

# check_runtime COMMAND...
check_runtime() {
  local runtime=("$@")
  expect_left_out "'tercel train'" train steering --data somewhere
  expect_left_out "'tercel export'" export --help
  expect_left_out training bench "$models/pmtd.tercel" --train
  expect_left_out quantising bench "$models/pmtd.tercel" --int8
  expect_left_out CUDA bench "$models/pmtd.tercel" --device cuda
  expect_left_out "building networks" inspect pmtd
  expect_left_out ONNX predict model.onnx docs/corridor.jpg
  expect_left_out "the simulator" fly corridor --drone sim
  compare_models "$@"
}

quietly() { "$@" &>"$models/log" || fail "$(<"$models/log")"; }

# With random weights its outputs would hardly depend on its input.
train_pmtd() {
  quietly build/tercel sim corridor --out "$models/frames" --frames 60
  quietly build/tercel train pmtd --data "$models/frames" --out "$models/run" --set train.epochs=4 --set train.batch=4
  quietly build/tercel export "$models/run" --out "$models/pmtd.tercel"
  quietly build/tercel export "$models/run" --int8 --data "$models/frames" --max-loss 100 --out "$models/pmtd-int8.tercel"
}

export_more_models() {
  local name file public=${TERCEL_DATA:-../shared/data}/models
  for name in gru lraspp-small mavnet; do quietly build/tercel export $name --out "$models/$name.tercel"; done
  for name in pulp_dronet:pulp-dronet mobilenetv2_imagenet:mobilenet-imagenet \
    deeplabv3_mobilenetv2_half_voc:deeplab-voc; do
    file=$public/${name%:*}.onnx
    if [[ -e $file ]]; then
      quietly build/tercel export "$file" --config "${name#*:}" --out "$models/${name#*:}.tercel"
    else
      echo "left out $file, which is not there"
    fi
  done
}

# compare_models COMMAND...
compare_models() {
  heading "Comparing the results of $* with build/tercel's"
  tests/portability/compare_models.py "$models" "$@"
}

# run_tests FOLDER FILTER EMULATOR... runs a share on each core. ctest would start the emulator again for each test.
run_tests() {
  heading "Running the tests $2 of $1/ under ${*:3:3}"
  local program
  for program in core frame; do
    seq 0 $((CMAKE_BUILD_PARALLEL_LEVEL - 1)) |
      xargs --max-procs 0 -I {} env GTEST_TOTAL_SHARDS="$CMAKE_BUILD_PARALLEL_LEVEL" GTEST_SHARD_INDEX={} \
        OMP_WAIT_POLICY=passive "${@:3}" "$1/${program}_tests" --gtest_brief=1 --gtest_filter="$2"
  done
}

# cross_build TARGET
cross_build() {
  tools/cross.sh "$1" -DTERCEL_TESTS=ON -DTERCEL_WERROR=ON
  check_size "build-$1"
  sysroot=$(sed -n 's/^TERCEL_SYSROOT:PATH=//p' "build-$1/CMakeCache.txt")
}

need_packages python3 qemu-user
check_kernel_symbols
train_pmtd
cross_build aarch64
if [[ ${1-} != --emulate ]]; then
  run_tests build-aarch64 '*Kernel*' qemu-aarch64 -cpu cortex-a53 -L "$sysroot"
  check_runtime qemu-aarch64 -cpu cortex-a53 -L "$sysroot" build-aarch64/tercel
  exit
fi

export_more_models
cmake_build build-runtime -DTERCEL_RUNTIME_ONLY=ON -DTERCEL_TESTS=OFF -DTERCEL_WERROR=ON
check_runtime build-runtime/tercel

run_tests build-aarch64 '*' qemu-aarch64 -cpu cortex-a53 -L "$sysroot"
run_tests build-aarch64 '*Kernel*' qemu-aarch64 -cpu cortex-a76 -L "$sysroot"
for core in a53 a76; do compare_models qemu-aarch64 -cpu cortex-$core -L "$sysroot" build-aarch64/tercel; done

run_tests build '*Kernel*' qemu-x86_64 -cpu qemu64
compare_models qemu-x86_64 -cpu qemu64 build/tercel

cross_build armhf
run_tests build-armhf '*' qemu-arm -cpu cortex-a7 -L "$sysroot"
compare_models qemu-arm -cpu cortex-a7 -L "$sysroot" build-armhf/tercel
