#pragma once

#include <array>
#include <optional>

#include "ir/node.h"
#include "schedule/nest.h"

namespace texc::schedule {

/// The two loads of which `e` is the product, widened or not, if that is all that it is.
std::optional<std::array<Expr, 2>> factors_in(const Expr& e);

/// Those of a nest that sums such a product.
std::optional<std::array<Expr, 2>> summed_factors(const Nest& nest);

/// Whether the nest sums a product that tensor cores of this architecture can compute.
bool suits_tensor_cores(const Nest& nest, int architecture);

}  // namespace texc::schedule
