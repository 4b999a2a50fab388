#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace texc::sim {

inline constexpr int kMaxDevices = 8;
inline constexpr unsigned kMaxThreadsPerBlock = 1024;
inline constexpr std::array<unsigned, 3> kMaxBlock = {1024, 1024, 64};
inline constexpr std::array<unsigned, 3> kMaxGrid = {0x7fffffff, 65535, 65535};
/// A block may have more only as dynamic shared memory, and only if its kernel opts in.
inline constexpr unsigned kSharedBytesPerBlock = 48 * 1024;

/// The limits of an architecture, and the size of a well-known card that has it.
struct Architecture {
  int number;  ///< 80 for sm_80.
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_kib_per_multiprocessor;
  int shared_kib_per_block;  ///< After opting in.
  int l2_mib;
  int memory_gib;
};

/// What the TEXC_SIM_ variables of the environment choose.
struct Settings {
  Architecture architecture{};
  int devices = 0;
  std::uint64_t memory_limit = 0;  ///< Of each device, in bytes; 0 for the card's own.
  bool pools = false;
  std::array<unsigned, 3> max_grid{};
  bool reversed = false;
  bool may_read_unwritten = false;
  std::uint64_t watchdog = 0;  ///< The most instructions that one block may run.

  std::uint64_t memory_bytes() const;

  /// A null `value` stands for the environment's, or else the default.
  void set(std::string_view name, const char* value);
  static Settings from_environment();
};

}  // namespace texc::sim
