#pragma once

// The order in which `einsum` multiplies its operands, two at a time.

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

namespace texc::ops {

/// A label for each dimension: a letter, or -1, -2 and so on for those of `...`, from its end.
using Labels = std::vector<int>;

/// The labels of the product of two operands: those of theirs that the `result` or any other
/// operand has.
Labels labels_of_product(const std::vector<Labels>& operands, std::size_t first, std::size_t second,
                         const Labels& result);

/// The positions of the two operands to multiply next, the lower first, for the fewest
/// multiplications in all. Where the order makes no difference, those are the first two.
std::pair<std::size_t, std::size_t> next_pair(const std::vector<Labels>& operands,
                                              const Labels& result,
                                              const std::map<int, double>& extents);

}  // namespace texc::ops
