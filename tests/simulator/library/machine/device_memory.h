#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

#include "simulator/driver_types.h"

namespace texc::sim {

/// A piece of memory that kernels can reach, and which of its bytes have been written.
class Allocation {
 public:
  enum class Kind : std::uint8_t { Device, Variable, Constant, Pinned, Registered };

  /// Stream-ordered memory has an address before its stream comes to allocate it.
  enum class State : std::uint8_t { Promised, Live, Freed };

  Kind kind = Kind::Device;
  State state = State::Live;
  std::uint64_t base = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;
  int device = 0;
  Context* context = nullptr;  ///< Null for memory from a pool, and for variables.
  bool free_requested = false;

  bool on_host() const { return kind == Kind::Pinned || kind == Kind::Registered; }
  bool holds(std::uint64_t address, std::uint64_t count) const {
    return address - base < size && count <= size - (address - base);
  }
  /// As in "the allocation of 64 bytes at 0x10000000100100".
  std::string name() const;

  /// For an aligned access of up to 16 bytes.
  bool is_written(std::uint64_t offset, int count) const {
    return written_ == nullptr || (~written_[offset / 16] & bits_of(offset, count)) == 0;
  }
  void set_written(std::uint64_t offset, int count) {
    if (written_ != nullptr) written_[offset / 16] |= bits_of(offset, count);
  }
  void set_range_written(std::uint64_t offset, std::uint64_t count);

  /// Copies a range of `source`; what was not written there is not written here.
  void copy_from(std::uint64_t offset, const Allocation& source, std::uint64_t source_offset,
                 std::uint64_t count);
  /// Bytes that were never written come out as a pattern that is a huge number in every type.
  void copy_out(std::byte* to, std::uint64_t offset, std::uint64_t count) const;

 private:
  friend class DeviceMemory;

  struct Free {
    void operator()(void* pointer) const { std::free(pointer); }
  };

  static unsigned bits_of(std::uint64_t offset, int count) {
    return ((1U << count) - 1) << offset % 16;
  }
  /// Calls `visit` with the distance from `offset` of each byte that was never written.
  template <class Visit>
  void each_unwritten(std::uint64_t offset, std::uint64_t count, Visit visit) const;

  std::unique_ptr<std::byte[], Free> storage_;
  /// A bit for each byte. Host memory has none, as the host's writes cannot be seen.
  std::unique_ptr<std::uint16_t[], Free> written_;
};

/// The address space of all devices. No address of device memory is valid on the host, or is ever
/// given out twice.
class DeviceMemory {
 public:
  std::shared_ptr<Allocation> allocate(Allocation::Kind kind, std::uint64_t size, int device);
  std::shared_ptr<Allocation> adopt(void* host_memory, std::uint64_t size, int device);
  void release(Allocation& allocation);

  /// The allocation that has not been freed and holds `address`, or null.
  std::shared_ptr<Allocation> find(std::uint64_t address) const;
  const std::map<std::uint64_t, std::shared_ptr<Allocation>>& allocations() const { return live_; }

  static bool is_device_address(std::uint64_t address) { return address >= kFirstAddress / 2; }
  /// Says where a bad address lies, as in "at offset 68 of the allocation of 64 bytes at ...".
  std::string locate(std::uint64_t address) const;

 private:
  /// Beyond the 48 bits that a process can map.
  static constexpr std::uint64_t kFirstAddress = std::uint64_t{1} << 52;

  std::map<std::uint64_t, std::shared_ptr<Allocation>> live_;
  std::map<std::uint64_t, std::uint64_t> freed_;  ///< Sizes by address.
  std::uint64_t next_ = kFirstAddress;
};

}  // namespace texc::sim
