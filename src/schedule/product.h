#pragma once

#include <array>
#include <optional>

#include "ir/matrix_instructions.h"
#include "ir/node.h"
#include "schedule/plan.h"

namespace texc::schedule {

/// The two factors of which `e` is the product, as they are before they are widened.
std::optional<std::array<Expr, 2>> factors_in(const Expr& e);

/// Those of a nest that sums such a product.
std::optional<std::array<Expr, 2>> summed_factors(const Nest& nest);

/// The parts of a reduction's condition.
struct SumConditions {
  std::vector<Expr> on_terms;
  /// These are the same for all terms of a result, which can all be computed even where they fail.
  std::vector<Expr> on_results;

  SumConditions(const Plan& plan, NestId id);
};

/// The instruction by which tensor cores could take the nest's sum, or null.
const ir::MatrixInstruction* matrix_instruction_for(const Nest& nest, const ir::Gpu& gpu);

}  // namespace texc::schedule
