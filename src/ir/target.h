#pragma once

#include <cstdint>
#include <string>

namespace texc::ir {

inline constexpr std::int64_t cache_line = 64;

/// What scheduling and lowering know of a CPU. The defaults describe AVX2.
struct Target {
  std::string cpu;  ///< LLVM's name for it.
  int vector_bytes = 32;
  int vector_registers = 16;
  bool has_fma = true;
  bool converts_float16 = true;  ///< Between float16 and float32, in hardware.
  /// The narrowest element, in bytes, that one instruction loads or stores under a mask.
  int narrowest_masked_element = 4;
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  int threads = 1;
};

}  // namespace texc::ir
