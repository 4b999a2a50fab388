#pragma once

#include <cstddef>
#include <cstdint>

namespace texc {

inline constexpr std::int64_t cache_line = 64;
inline constexpr std::int64_t huge_page = std::int64_t{2} << 20;

/// `bytes`, rounded up to a multiple of `unit`.
constexpr std::size_t padded_to(std::size_t unit, std::size_t bytes) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace texc
