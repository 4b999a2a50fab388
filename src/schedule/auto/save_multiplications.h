#pragma once

#include <cstddef>
#include <optional>

#include "schedule/auto/draft.h"

namespace texc::schedule {

/// If the nest is a convolution that gains from Winograd's form though its weights change from call
/// to call: the axis that only they follow, which should be stored last.
std::optional<std::size_t> axis_of_changing_weights(Draft& draft, NestId id);

/// Schedules such a nest, once it has that form, with its transforms and products
/// (tile_winograd.cpp). `windows` are its axes along which windows slide.
void tile_winograd(Draft& draft, NestId id, const std::vector<Expr>& windows);

}  // namespace texc::schedule
