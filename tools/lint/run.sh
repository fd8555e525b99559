#!/usr/bin/env bash
# Checks the format and the style of all C++, CUDA, Python and shell. It needs build/ to be configured.
# With --all, clang-tidy also takes the files that have not changed since the commit in tools/lint/clean-commit.

source "$(dirname "$0")/../setup.sh"

# clang-tidy needs LLVM's own omp.h.
need_packages clang-format-22 clang-tidy-22 git libomp-22-dev shellcheck
use_python lint tools/lint/requirements.txt

# check PATHSPEC... -- COMMAND... runs the command on the matching files that git tracks or would add.
check() {
  local pathspecs=() files=() file
  while [[ $1 != -- ]]; do pathspecs+=("$1") && shift; done
  shift
  while IFS= read -rd '' file; do
    [[ ! -e $file ]] || files+=("$file")
  done < <(git ls-files -z --cached --others --exclude-standard -- "${pathspecs[@]}")
  ((${#files[@]})) || fail "git lists no files for ${pathspecs[*]}"
  heading "$*"
  "$@" "${files[@]}" || failed+=("$1")
}

failed=()
check '*.h' '*.cpp' '*.cu' '*.cuh' -- clang-format-22 --dry-run -Werror
check '*.sh' .ci/run -- shellcheck --external-sources --source-path=SCRIPTDIR
check '*.py' -- ruff check
check '*.py' -- ruff format --check
check '*.py' ':!tests/' -- mypy
# emulated_kernels.cpp poses as another processor, which Clang's own headers do not allow.
since=(--since "$(<tools/lint/clean-commit)")
[[ ${1-} != --all ]] || since=()
check '*.cpp' ':!*/emulated_kernels.cpp' -- tools/lint/tidy.py --build build --cache "$TERCEL_CACHE/clang-tidy" "${since[@]}"
((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
