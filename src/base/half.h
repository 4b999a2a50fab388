#pragma once

#include <cstdint>

#include "texc/dtype.h"

namespace texc {

constexpr bool is_half(DType dtype) { return dtype == Float16 || dtype == BFloat16; }

/// The nearest value of the float type `dtype`, with ties to even.
double round_to(DType dtype, double value);

/// Between a value and its bits as `float16` or `bfloat16`. Encoding rounds.
std::uint16_t encode_half(DType dtype, double value);
double decode_half(DType dtype, std::uint16_t bits);

}  // namespace texc
