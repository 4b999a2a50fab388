#pragma once

#include <span>
#include <vector>

#include "fuzz/judge/allowed_total.h"

namespace texc::fuzz {

/// The value and the position at each place of a sorted row. Either may be anything if rounding
/// could change the order.
std::vector<Tuple> allowed_order(DType dtype, std::span<const Allowed> row, bool is_descending);

}  // namespace texc::fuzz
