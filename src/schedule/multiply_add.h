#pragma once

#include <cstddef>
#include <vector>

#include "ir/reduction.h"

namespace texc::schedule {

/// `a + b` as one multiply-add, if `b` is a product of floats.
Expr add_fused(const Expr& a, const Expr& b);

/// Whether result `i` of the combiner is a sum of floats that has nothing to do with the others.
bool is_float_sum(const ir::Combiner& combiner, std::size_t i);

/// One step of a reduction: `combiner(accumulators, operands)`, with a multiply-add for each
/// product that is summed. No other product in a program is fused. The rounding of a sum depends on
/// its grouping anyway, but `a * a - b * b` must be 0 where `a` equals `b`.
std::vector<Expr> accumulate(const ir::Combiner& combiner, const std::vector<Expr>& accumulators,
                             const std::vector<Expr>& operands);

}  // namespace texc::schedule
