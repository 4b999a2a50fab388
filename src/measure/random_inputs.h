#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "texc/program.h"

namespace texc::measure {

/// An array for each input: the one in `given`, or else a random one that depends only on `seed`.
/// Floats are uniform between -1 and 1. Integers are small, and those that serve as indices or as
/// bounds keep each access in range (index_ranges.h).
std::vector<Array> random_inputs(const Program& program, const Sizes& sizes, std::uint64_t seed,
                                 const std::vector<std::optional<Array>>& given = {});

}  // namespace texc::measure
