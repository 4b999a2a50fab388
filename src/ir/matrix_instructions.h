#pragma once

// The instructions by which a warp multiplies matrices on a GPU's tensor cores. Each adds a product
// to 16 rows and 8 columns of totals, and takes its factors in 32-bit words of neighbouring steps.

#include <cstdint>
#include <string_view>

#include "ir/target.h"
#include "texc/dtype.h"

namespace texc::ir {

struct MatrixInstruction {
  static constexpr std::int64_t rows = 16;
  static constexpr std::int64_t columns = 8;

  std::string_view name;  ///< In PTX.
  DType left;
  DType right;
  DType total;
  std::int64_t depth;  ///< The steps of the sum.
  int first_architecture;

  /// Whether its factors are `float32`, of which it takes just the bits of a TF32.
  bool rounds_factors() const { return left == Float32; }
  std::int64_t steps_per_word() const { return static_cast<std::int64_t>(4 / size_of(left)); }
};

/// The fastest that the GPU has for factors of these types, and may use. Null if there is none.
const MatrixInstruction* matrix_instruction(const Gpu& gpu, DType left, DType right);

}  // namespace texc::ir
