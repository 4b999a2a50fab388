#pragma once

#include <cstdint>

namespace texc {

inline constexpr std::int64_t cache_line = 64;
inline constexpr std::int64_t huge_page = std::int64_t{2} << 20;

}  // namespace texc
