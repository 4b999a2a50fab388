#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schedule/plan.h"

namespace texc::schedule {

/// A sum of `data * weight` in which windows of three taps slide over the data.
struct Convolution {
  /// The data depends on both only through their sum, and the weight on the tap alone.
  struct Window {
    Axis position;
    Axis tap;
  };
  std::vector<Window> windows;
  Expr data;
  Expr weight;
};

/// What `winograd` on this axis of a nest would work on, or else in `obstacle` why it cannot.
std::optional<Convolution> convolution_along(const Nest& nest, std::size_t axis,
                                             std::string& obstacle);

/// The stages that `winograd` has just put before a nest.
struct WinogradStages {
  NestId data_size;
  NestId weight_size;
  NestId plain;
  NestId weights;
  NestId data;
  NestId products;

  WinogradStages(const Plan& plan, NestId id);
};

}  // namespace texc::schedule
