#pragma once

#include <cstdint>
#include <string>

#include "codegen/cuda/prelude.h"

namespace texc::codegen::cuda {

/// The threads in a block of each of those functions, and the length of the first sorted runs.
inline constexpr std::int32_t sort_block = 512;

/// The device functions of a merge sort, which `ir::SortUpdates` stands for. A key is an update's
/// row times the number of updates, plus its own number, so no two are equal.
///
///     sort_runs(rows, keys, count)
///     merge_runs(keys, merged, count, run_length)
///     find_rows(keys, order, starts, count, start_count)
std::string sort_functions(Prelude& prelude);

/// Those of `ir::SortRows`, whose names end in `suffix`. They merge the positions within each row.
/// Runs of length 1 are the positions themselves, which are not read.
///
///     merge_rows(rows, positions, merged, elements, row_length, run_length)
///     gather_rows(rows, merged, values, positions, results, row_length, count)
std::string row_sort_functions(Prelude& prelude, DType dtype, bool is_descending,
                               const std::string& suffix);

}  // namespace texc::codegen::cuda
