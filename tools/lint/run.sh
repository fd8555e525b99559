#!/usr/bin/env bash
# Checks the format and the style of all C++, CUDA, Python and shell. It needs build/ to be configured.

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
check '*.cpp' -- tools/lint/tidy.py --build build --cache "$TERCEL_CACHE/clang-tidy"
((${#failed[@]} == 0)) || fail "findings from: ${failed[*]}"
