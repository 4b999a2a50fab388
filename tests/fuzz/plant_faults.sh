#!/usr/bin/env bash
# Plants faults in a copy of the source, one at a time, and shows that the fuzzer finds each.
# `./dev fuzz --plant [NAMES]` runs it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
copy=$PWD/build/planted
wanted=" $* "

mkdir -p "$copy"
git ls-files -z | tar --create --null --files-from - | tar --extract --touch --directory "$copy"
cd "$copy"
cmake --preset default "-DTEXC_WARNINGS_AS_ERRORS=${TEXC_WARNINGS_AS_ERRORS:-OFF}" >/dev/null
export LD_LIBRARY_PATH=$copy/build/sim

missed=0

# plant NAME FILE RIGHT WRONG [OPTIONS OF THE FUZZER]
plant() {
  [[ $wanted == "  " || $wanted == *" $1 "* ]] || return 0
  local source
  source=$(<"$2")
  if [[ $source != *"$3"* ]]; then
    echo "$2 no longer holds: $3" >&2
    exit 2
  fi
  printf '%s\n' "${source/"$3"/"$4"}" >"$2"
  cmake --build build --target texc_fuzz >/dev/null
  printf '\n==> %s\n' "$1"
  rm -rf build/fuzz
  if build/bin/texc_fuzz --seed 0 --count 5000 "${@:5}"; then missed=1; else cat build/fuzz/*.te; fi
  printf '%s\n' "$source" >"$2"
}

plant tail src/lower/nests/loop_nest.cpp \
  'wanted.push_back({tail.condition' 'if (!is_pure) wanted.push_back({tail.condition'
plant identity src/lower/cpu/vectorize_loops.cpp \
  'make_broadcast(store.combiner->identity[i], lanes_)' 'make_const(out.values[i]->type, 0)'
plant barrier src/lower/gpu/insert_barriers.cpp \
  'overlap(written, pending.read) || overlap(written, pending.written)' false --cuda
plant division src/codegen/llvm/arithmetic.cpp \
  'builder.CreateAdd(truncated, builder.CreateSExt(went_up, a->getType()))' truncated
plant region src/lower/nests/infer_regions.cpp \
  'read.highest - read.lowest + 1' 'maximum(read.highest - read.lowest, 1)'
plant reciprocal src/codegen/llvm/arithmetic.cpp \
  'builder.CreateFDiv(a, b)' 'builder.CreateFMul(a, builder.CreateFDiv(llvm::ConstantFP::get(a->getType(), 1), b))'
plant zero src/codegen/llvm/arithmetic.cpp \
  'builder.CreateFNeg(a)' 'builder.CreateFSub(llvm::ConstantFP::get(a->getType(), 0), a)'
plant regrouping src/interpreter/associativity.cpp \
  'if (copy.is_associative()) return combiner;' 'return combiner;'
plant message src/schedule/import/access_checks.cpp \
  '" of dimension {}", d)' '" of dimension {}", d + 1)'
plant recurrence src/lower/nests/kept_steps.cpp 'lag + (is_first ? 0 : 1)' 'lag + (is_first ? -1 : 0)'
plant mask src/schedule/demand.cpp \
  'with_masks_in(i == 1 ? in[0] : !in[0], own)' 'with_masks_in(in[0], own)'
plant dot src/codegen/llvm/dot_products.cpp \
  '(pair + 1) % dot.run != 0 && 2 * pair + 2 < words.size()' '2 * pair + 2 < words.size()'
exit $missed
