#include "codegen/cuda/sort_functions.h"

#include <fmt/core.h>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "texc/maths.h"

namespace texc::codegen::cuda {

using namespace ir;

namespace {

/// No device holds more elements to sort.
constexpr std::int64_t longest_sort = std::int64_t{1} << 36;

}  // namespace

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

std::vector<SortLaunch> sort_launches(const std::vector<BufferPtr>& buffers, const Expr& when) {
  const BufferPtr& rows = buffers[0];
  const BufferPtr& order = buffers[1];
  const BufferPtr& keys = buffers[2];
  const BufferPtr& starts = buffers[3];
  const Expr& count = order->shape.front();
  const Expr& start_count = starts->shape.front();
  std::vector<SortLaunch> launches;
  launches.push_back({when, "sort_runs", count, {rows, keys}, {count}});
  // Passes go in pairs, so that the result is always in the same buffer.
  for (std::int64_t run = sort_block; run < longest_sort; run *= 4) {
    const Expr is_needed = conjunction({when, count > run});
    launches.push_back({is_needed, "merge_runs", count, {keys, order}, {count, make_index(run)}});
    launches.push_back(
        {is_needed, "merge_runs", count, {order, keys}, {count, make_index(2 * run)}});
  }
  launches.push_back({when,
                      "find_rows",
                      maximum(count, start_count),
                      {keys, order, starts},
                      {count, start_count}});
  return launches;
}

std::string row_sort_functions(Prelude& prelude, DType dtype, bool is_descending,
                               const std::string& suffix) {
  return fmt::format(
      R"(
extern "C" __global__ void __launch_bounds__({block}) merge_rows{suffix}(
    const {type}* __restrict__ rows, const int64* __restrict__ positions,
    int64* __restrict__ merged, int64 elements, int64 row_length, int64 length) {{
  const int64 step = int64(gridDim.x) * {block};
  for (int64 e = int64(blockIdx.x) * {block} + threadIdx.x; e < elements; e += step) {{
    const int64 i = e % row_length;
    const int64 start = e - i;
    const int64 own = length == 1 ? i : positions[e];
    const {type} x = rows[start + own];
    const int64 other = (i ^ length) & -length;
    int64 first = 0;
    int64 end = row_length - other < length ? row_length - other : length;
    while (first < end) {{
      const int64 middle = (first + end) / 2;
      const {type} y = rows[start + (length == 1 ? other : positions[start + other + middle])];
      // In a tie, the earlier run goes first.
      if (other < i ? !{before}(x, y) : {before}(y, x)) {{
        first = middle + 1;
      }} else {{
        end = middle;
      }}
    }}
    merged[start + (i & ~length) + first] = own;
  }}
}}

extern "C" __global__ void __launch_bounds__({block}) gather_rows{suffix}(
    const {type}* __restrict__ rows, const int64* __restrict__ merged, {type}* __restrict__ values,
    int64* __restrict__ positions, int64 results, int64 row_length, int64 count) {{
  const int64 step = int64(gridDim.x) * {block};
  for (int64 e = int64(blockIdx.x) * {block} + threadIdx.x; e < results; e += step) {{
    const int64 start = e / count * row_length;
    const int64 position = merged[start + e % count];
    positions[e] = position;
    values[e] = rows[start + position];
  }}
}}
)",
      fmt::arg("block", sort_block), fmt::arg("suffix", suffix), fmt::arg("type", type_name(dtype)),
      fmt::arg("before", fmt::format("{}<{}>", prelude.use("sorts_before"), is_descending)));
}

std::vector<SortLaunch> row_sort_launches(const std::vector<BufferPtr>& buffers,
                                          const std::string& suffix, const Expr& when) {
  const BufferPtr& rows = buffers[0];
  const BufferPtr& values = buffers[1];
  const BufferPtr& positions = buffers[2];
  const BufferPtr& merged = buffers[3];
  const BufferPtr& spare = buffers[4];
  const Expr& length = rows->shape.back();
  const Expr& count = values->shape.back();
  Expr row_count = make_index(1);
  for (std::size_t d = 0; d + 1 < rows->shape.size(); ++d) row_count = row_count * rows->shape[d];
  const Expr elements = simplify(row_count * length);
  std::vector<SortLaunch> launches;
  for (std::int64_t run = 1; run < longest_sort; run *= 4) {
    const Expr is_needed = conjunction({when, length > (run == 1 ? 0 : run)});
    const auto merge = [&](const BufferPtr& from, const BufferPtr& to, std::int64_t run_length) {
      launches.push_back({is_needed,
                          "merge_rows" + suffix,
                          elements,
                          {rows, from, to},
                          {elements, length, make_index(run_length)}});
    };
    merge(merged, spare, run);
    merge(spare, merged, 2 * run);
  }
  const Expr results = simplify(row_count * count);
  launches.push_back({when,
                      "gather_rows" + suffix,
                      results,
                      {rows, merged, values, positions},
                      {results, length, count}});
  return launches;
}

}  // namespace texc::codegen::cuda
