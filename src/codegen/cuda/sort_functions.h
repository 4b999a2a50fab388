#pragma once

// The merge sorts of a GPU: their device functions, and the launches that run those.

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/cuda/prelude.h"
#include "ir/buffer.h"

namespace texc::codegen::cuda {

/// The threads in a block of each function, and the length of the first sorted runs.
inline constexpr std::int32_t sort_block = 512;

struct SortLaunch {
  Expr when;
  std::string function;
  Expr threads;
  std::vector<ir::BufferPtr> buffers;
  std::vector<Expr> scalars;
};

/// The device functions of a merge sort, which `ir::SortUpdates` stands for. A key is an update's
/// row times the number of updates, plus its own number, so no two are equal.
///
///     sort_runs(rows, keys, count)
///     merge_runs(keys, merged, count, run_length)
///     find_rows(keys, order, starts, count, start_count)
std::string sort_functions(Prelude& prelude);
std::vector<SortLaunch> sort_launches(const std::vector<ir::BufferPtr>& buffers, const Expr& when);

/// Those of `ir::SortRows`, whose names end in `suffix`. They merge the positions within each row.
/// Runs of length 1 are the positions themselves, which are not read.
///
///     merge_rows(rows, positions, merged, elements, row_length, run_length)
///     gather_rows(rows, merged, values, positions, results, row_length, count)
std::string row_sort_functions(Prelude& prelude, DType dtype, bool is_descending,
                               const std::string& suffix);
std::vector<SortLaunch> row_sort_launches(const std::vector<ir::BufferPtr>& buffers,
                                          const std::string& suffix, const Expr& when);

}  // namespace texc::codegen::cuda
