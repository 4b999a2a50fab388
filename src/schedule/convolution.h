#pragma once

// Convolutions of three taps, as Winograd's forms need them.

#include <vector>

#include "schedule/nest.h"

namespace texc::schedule {

/// A sum of `data * weight` in which windows of three taps slide over the data.
struct Convolution {
  static constexpr std::int64_t taps = 3;

  /// The data depends on both only through their sum, and the weight on the tap alone.
  struct Window {
    Axis position;
    Axis tap;
  };
  std::vector<Window> windows;
  Expr data;
  Expr weight;

  /// The windows along `first`, which is an axis of the nest, and along up to two later ones. There
  /// are none if none slides along `first`. `factors` are the two of the nest's terms.
  static Convolution along(const Nest& nest, const Expr& first, const std::vector<Expr>& factors);
};

}  // namespace texc::schedule
