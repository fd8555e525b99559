#!/usr/bin/env bash
# Times Tercel beside PyTorch and ONNX Runtime, after installing them. See --help.

source "$(dirname "$0")/../setup.sh"

tools/run.sh build
# torch.compile builds against Python's headers.
need_packages libtcmalloc-minimal4 python3-dev
use_peers
exec python tools/bench/compare.py "$@"
