#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/allocator.h"

namespace texc::runtime {

/// A thread's scratch memory. It keeps what it has had from the system, up to a limit, so a warm
/// call allocates nothing. It hands out the lowest gap that fits, so reused memory is likely to be
/// in the cache. Where the host has an allocator, each request goes to that instead, and nothing is
/// kept.
class Scratch {
 public:
  /// The most that is kept between calls. A call that needs more runs for many milliseconds, and
  /// so can afford to ask the system each time.
  static constexpr std::size_t max_kept_bytes = std::size_t{128} << 20U;

  static Scratch& of_this_thread();

  Scratch() = default;
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Aligned to a cache line; null if the system has no more.
  void* allocate(std::size_t bytes);
  void release(void* memory);

  /// `release_since(mark())` later releases all that was allocated in between.
  std::uint64_t mark() const { return allocations_; }
  void release_since(std::uint64_t mark);

  /// The bytes that it has from the system.
  std::size_t reserved() const { return reserved_; }
  /// If nothing is in use, gives the system back what is over the limit.
  void trim() {
    if (reserved_ > max_kept_bytes && in_use_.empty()) keep_at_most(max_kept_bytes);
  }

 private:
  struct Span {
    std::byte* begin;
    std::byte* end;
    std::uint64_t number = 0;
  };

  struct HostBlock {
    HostMemory memory;
    std::uint64_t number;
  };

  /// Frees each block from the host that `is_unused`; tells whether there was any.
  template <typename Predicate>
  bool free_host_blocks(Predicate is_unused);
  std::byte* find_gap(const Span& chunk, std::size_t bytes) const;
  std::byte* add_chunk(std::size_t bytes);
  /// Frees the chunks that stand empty, but for some of up to `bytes` in all.
  void keep_at_most(std::size_t bytes);

  std::vector<Span> chunks_;
  std::vector<Span> in_use_;  ///< By address.
  std::vector<HostBlock> host_blocks_;
  std::uint64_t allocations_ = 0;
  std::size_t reserved_ = 0;
};

}  // namespace texc::runtime
