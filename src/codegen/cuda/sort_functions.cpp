#include "codegen/cuda/sort_functions.h"

#include <fmt/core.h>

namespace texc::codegen::cuda {

// To merge two runs, each key counts how many of the other run are below it.
std::string sort_functions(Prelude& prelude) {
  return fmt::format("\nconstexpr int sort_block = {};\nusing {};\n", sort_block,
                     prelude.use("count_below")) +
         R"(
extern "C" __global__ void __launch_bounds__(sort_block) sort_runs(
    const int64* __restrict__ rows, int64* __restrict__ keys, int64 count) {
  __shared__ int64 runs[2][sort_block];
  int half = 0;
  for (int64 block = blockIdx.x; block * sort_block < count; block += gridDim.x) {
    int place = threadIdx.x;
    const int64 own = block * sort_block + place;
    const int64 key = own < count ? rows[own] * count + own : (1LL << 62) + place;
    for (int length = 1; length < sort_block; length *= 2, half ^= 1) {
      runs[half][place] = key;
      __syncthreads();
      const int other = (place ^ length) & -length;
      place = (place & ~length) + count_below(key, runs[half] + other, length);
    }
    if (own < count) keys[block * sort_block + place] = key;
  }
}

extern "C" __global__ void __launch_bounds__(sort_block) merge_runs(
    const int64* __restrict__ keys, int64* __restrict__ merged, int64 count, int64 length) {
  const int64 step = int64(gridDim.x) * sort_block;
  for (int64 i = int64(blockIdx.x) * sort_block + threadIdx.x; i < count; i += step) {
    const int64 other = (i ^ length) & -length;
    const int64 others = count - other < length ? count - other : length;
    merged[(i & ~length) + count_below(keys[i], keys + other, others)] = keys[i];
  }
}

extern "C" __global__ void __launch_bounds__(sort_block) find_rows(
    const int64* __restrict__ keys, int64* __restrict__ order, int64* __restrict__ starts,
    int64 count, int64 start_count) {
  const int64 first = int64(blockIdx.x) * sort_block + threadIdx.x;
  const int64 step = int64(gridDim.x) * sort_block;
  for (int64 i = first; i < count; i += step) order[i] = keys[i] % count;
  for (int64 i = first; i < start_count; i += step) starts[i] = count_below(i * count, keys, count);
}
)";
}

}  // namespace texc::codegen::cuda
