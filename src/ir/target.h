#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/memory_units.h"
#include "texc/dtype.h"

namespace texc::ir {

/// What scheduling and lowering know of an NVIDIA GPU. The defaults describe an A100.
struct Gpu {
  static constexpr std::int64_t warp = 32;
  static constexpr std::int64_t max_block_threads = 1024;
  static constexpr std::int64_t max_threads_along_z = 64;
  /// The widest load or store.
  static constexpr std::int64_t vector_bytes = 16;
  /// The device's memory is read so many bytes at a time.
  static constexpr std::int64_t sector_bytes = 32;
  /// The width of a bank of shared memory.
  static constexpr std::int64_t bank_bytes = 4;
  /// Tensor cores take the rows and the columns of a tile so many at a time.
  static constexpr std::int64_t fragment_side = 16;
  /// What a block may have on every device, without asking for it.
  static constexpr std::int64_t static_shared_bytes = 48 << 10;

  int architecture = 80;  ///< As in "sm_80".
  int multiprocessors = 108;
  std::int64_t shared_bytes = 163 << 10;  ///< The most that one block may have.
  /// The same inputs must give the same bits, which atomic updates of floats do not.
  bool repeatable = false;
  /// Tensor cores may round `float32` factors to TF32.
  bool allows_tf32 = false;

  bool copies_asynchronously() const { return architecture >= 80; }
};

/// What scheduling and lowering know of a CPU. The defaults describe AVX2.
struct Target {
  std::string cpu;  ///< LLVM's name for it.
  int vector_bytes = 32;
  int vector_registers = 16;
  bool has_fma = true;
  bool converts_float16 = true;  ///< Between float16 and float32, in hardware.
  /// The narrowest element, in bytes, that one instruction loads or stores under a mask.
  int narrowest_masked_element = 4;
  bool has_avx_masks = true;  ///< Masks are plain vectors, where AVX-512 has registers for them.
  /// One masked store takes about as long as storing a vector piece by piece.
  bool has_slow_masked_stores = false;
  /// The names of those that it has at the full width of a vector (dot_products.h).
  std::vector<std::string> dot_instructions = {"vpmaddubsw", "vpmaddwd"};
  std::int64_t l1_bytes = 32 << 10;
  std::int64_t l2_bytes = 512 << 10;
  int threads = 1;
  /// If set, the code is for this device and not for a CPU.
  std::optional<Gpu> gpu = std::nullopt;

  bool can_mask(DType dtype) const {
    return std::cmp_greater_equal(size_of(dtype), narrowest_masked_element);
  }
};

}  // namespace texc::ir
