#pragma once

#include "ir/statement.h"

namespace texc::ir {

enum class Level : std::uint8_t {
  /// Scalars only; an index per dimension; loops of every kind.
  Loops,
  /// One offset per access; explicit vectors and masks; no tile loops and no combining stores.
  Flat,
};

/// Throws an `InternalError` unless `function` is well formed at `level`: types agree, and each
/// variable and buffer is in scope where it is used.
void verify(const Function& function, Level level);

}  // namespace texc::ir
