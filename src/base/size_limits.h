#pragma once

// The compiler's algebra takes it that arithmetic on sizes does not wrap, so calls are held to
// these.

#include <cstdint>

namespace texc {

inline constexpr std::int64_t max_size = std::int64_t{1} << 40;
inline constexpr std::int64_t max_product_of_sizes = std::int64_t{1} << 48;
/// Of a tensor. It is small enough that a count of bytes cannot overflow either.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 58;

}  // namespace texc
