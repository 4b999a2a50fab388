#!/usr/bin/env bash
# fuzz.sh BUILD READER SECONDS runs libFuzzer on one reader. The corpus stays in BUILD/readers/READER
# for the next run, and an input that fails is left beside it.
set -euo pipefail
build=$(realpath "$1") reader=$2 seconds=$3
cd "$(dirname "${BASH_SOURCE[0]}")/../../src"

case $reader in
  te) sources=(frontend/text ops schedule/primitives ir/maths.cpp base/dtype.cpp) ;;
  npy | npz | safetensors | pb) sources=(frontend/arrays base/dtype.cpp) ;;
  onnx) sources=(frontend/onnx/load) ;;
  saved) sources=(driver/stored schedule/primitives ir/maths.cpp base/dtype.cpp) ;;
  *)
    echo "the readers are te, npy, npz, safetensors, pb, onnx and saved" >&2
    exit 2
    ;;
esac

folder=$build/readers/$reader
fuzzer=("$build/bin/texc_fuzz_readers" "--reader=$reader")
mkdir -p "$folder/corpus"
"${fuzzer[@]}" "--samples=$folder/corpus"
# The dictionary is the words that the reader's own source quotes.
grep -rhoE '"[A-Za-z_][A-Za-z0-9_]*"' "${sources[@]}" | sort -u >"$folder/words"
# Few changes at a time leave more inputs valid.
"${fuzzer[@]}" "$folder/corpus" "-dict=$folder/words" "-artifact_prefix=$folder/" -max_len=8192 \
  -mutate_depth=3 -timeout=120 -rss_limit_mb=4096 "-max_total_time=$seconds" -print_final_stats=1
