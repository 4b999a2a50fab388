#pragma once

#include "ir/gradient/reducer_slopes.h"

namespace texc::ir {

/// The slope of a product in one member is the product of the others. It is found in linear time
/// and in any order of the members, so it serves reductions and scatters alike.
Share product_share(const Tally& tally, DType dtype);

}  // namespace texc::ir
