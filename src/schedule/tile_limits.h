#pragma once

#include <cstdint>

namespace texc::schedule {

// Past these, a tile would be too large to compile in good time.
inline constexpr std::int64_t max_lanes = 256;
inline constexpr std::int64_t max_unrolled_steps = 1024;
inline constexpr std::int64_t max_tile_elements = 16384;

}  // namespace texc::schedule
