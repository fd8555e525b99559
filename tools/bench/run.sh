#!/usr/bin/env bash
# Times Tercel beside PyTorch and the inference runtimes, after installing them. See --help.

source "$(dirname "$0")/../setup.sh"

[[ $* == *--tercel* ]] || tools/run.sh build
# torch.compile builds against Python's headers.
need_packages libtcmalloc-minimal4 python3-dev
# These two take gigabytes, which training alone can do without.
if [[ $* =~ inference|frame || ! $* =~ training|--quick|--help ]]; then
  for name in runtimes litert; do (use_python "$name" "tools/bench/requirements-$name.txt"); done
fi
use_peers
exec python tools/bench/compare.py "$@"
