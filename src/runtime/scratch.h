#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/allocator.h"

namespace texc::runtime {

/// A thread's scratch memory. It keeps what it has had from the system, so a warm call allocates
/// nothing, and hands out the lowest gap that fits, so reused memory is likely to be in the cache.
/// Where the host has an allocator, each request goes to that instead, and nothing is kept.
class Scratch {
 public:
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

 private:
  struct Span {
    std::byte* begin;
    std::byte* end;
    std::uint64_t number = 0;
  };

  struct Loan {
    HostMemory memory;
    std::uint64_t number;
  };

  /// Gives the host back each loan that `is_due`; tells whether there was any.
  template <typename Predicate>
  bool repay(Predicate is_due);
  std::byte* find_gap(const Span& chunk, std::size_t bytes) const;
  std::byte* add_chunk(std::size_t bytes);

  std::vector<Span> chunks_;
  std::vector<Span> in_use_;  ///< By address.
  std::vector<Loan> loans_;
  std::uint64_t allocations_ = 0;
};

}  // namespace texc::runtime
