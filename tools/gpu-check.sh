#!/usr/bin/env bash
# Checks the CUDA back end on a machine that has a GPU, CUDA and PyTorch, but no network and none of Tercel's packages.

set -euo pipefail

usage() {
  cat <<END
Usage: tools/gpu-check.sh bundle [FOLDER]   build, and gather all that the stages need in FOLDER (build-gpu)
       FOLDER/gpu-check.sh STAGE...         run stages, on the machine with the GPU

Stages: ops        every op against its reference, and the behaviour of programs
        sanitize   our kernels under compute-sanitizer
        steps      ten training steps of each network against the CPU
        train      a real run: it learns, resumes exactly, moves to the CPU, and shows whether the host keeps up
        time       the training speed of each network beside eager PyTorch
        compiled   that of PMTD-Net and LR-ASPP Large beside torch.compile with CUDA graphs
END
}

bundle() {
  local folder programs=(tercel gpu_tests gpu_network_tests) library
  folder=$(realpath -m "${1:-$(dirname "$0")/../build-gpu}")
  cd "$(dirname "$0")/.."
  cmake -G Ninja --log-level=WARNING -B build -DTERCEL_TESTS=ON -DTERCEL_CUDA=ON
  cmake --build build --target "${programs[@]}"
  mkdir -p "$folder/lib"
  install --strip -t "$folder" "${programs[@]/#/build/}" build/libtercel_cuda.so
  cp -r configs tools/gpu-check.sh tools/gpu/*.py tools/bench/*.py "$folder"
  # The C library, CUDA's and cuDNN's are the other machine's own.
  ldd "${programs[@]/#/build/}" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ {print $3}' | sort -u |
    while read -r library; do install --strip -t "$folder/lib" "$library"; done
  du -sh "$folder"
}

# The folders of cuDNN and cuBLAS among PyTorch's wheels, if it came with any.
wheel_libraries() {
  python3 -c 'import glob, sys; print(*(d for p in sys.path for d in glob.glob(p + "/nvidia/*/lib")), sep=":", end="")'
}

sanitize() {
  local tool cases='*MatchesTheReference/*stem:*Reference/wide_block:*Reference/long_sum:*Reference/narrow_head'
  cases+=':*Reference/odd_views:*Reference/residual_block:*Reference/max_pool_3d:*Reference/long_formula:*Tf32*'
  cases+=':*Reference/*depthwise*:*Reference/inverted_residual:*Reference/resized_cross_entropy:*Reference/conv_2d'
  for tool in memcheck racecheck synccheck; do
    compute-sanitizer --tool "$tool" --kernel-name kns=tercel --error-exitcode 1 \
      ./gpu_tests --gtest_brief=1 --gtest_filter="$cases"
  done
}

run_stages() {
  cd "$(dirname "$0")"
  [[ -x gpu_tests ]] || { echo "$0: stages run from a bundle; make one with: $0 bundle" >&2 && exit 2; }
  local stage wheels
  wheels=$(wheel_libraries)
  LD_LIBRARY_PATH=$PWD/lib${wheels:+:$wheels}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LD_LIBRARY_PATH TERCEL_EXPECT_GPU=1 PYTHONUNBUFFERED=1
  # Without a GPU to use, this says why, once.
  ./tercel bench fcnn --runs 1 --device cuda >/dev/null
  for stage; do
    echo "== $stage"
    SECONDS=0
    case $stage in
      ops) ./gpu_tests --gtest_brief=1 ;;
      sanitize) sanitize ;;
      steps) ./gpu_network_tests --gtest_brief=1 ;;
      train) python3 real_run.py ./tercel ;;
      time) python3 beside_pytorch.py ./tercel ;;
      compiled) python3 beside_pytorch.py ./tercel --compile ;;
      *) usage >&2 && exit 2 ;;
    esac
    echo "== $stage passed in $SECONDS s"
  done
}

case ${1:-} in
  "") usage >&2 && exit 2 ;;
  -h | --help) usage ;;
  bundle) bundle "${2:-}" ;;
  *) run_stages "$@" ;;
esac
