#pragma once

#include <optional>

#include "schedule/nest.h"

namespace texc::schedule {

/// Whether `e` grows by 1 with each step of `axis`, as `j + 2` and `start[i] + j` do with `j`.
bool has_unit_stride(const Expr& e, const Expr& axis);

/// What a load that clamps or wraps an index does away from the borders.
struct Interior {
  Expr load;       ///< It is in range only where it is the same as the original.
  Expr condition;  ///< Where that is.
};

/// Nothing unless the load has such an index along `axis`, as in `A[minimum(j + 1, n - 1)]` or
/// `A[(j + 1) % n]`.
std::optional<Interior> interior_of(const Expr& load, const Nest& nest, const Expr& axis);

}  // namespace texc::schedule
