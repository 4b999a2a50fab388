#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "machine/history.h"
#include "machine/launch.h"
#include "machine/ordering.h"
#include "machine/releases.h"
#include "machine/request.h"
#include "simulator/driver_types.h"

namespace texc::sim {

class Allocation;

/// Memory as the threads of a launch see it. Every access is checked and counted here.
class Memory {
 public:
  Memory(const Launch& launch, DeviceMemory& device_memory, const Ordering& ordering,
         const ReleaseGraph& releases, Counters& counters);

  // Most of a run is spent in these two, so they inline what they call for each lane.
  [[gnu::flatten]] void load(const Request& request, Payload& payload);
  [[gnu::flatten]] void store(const Request& request, const Payload& payload);

  /// Checks and records only the bytes that have a bit in `used_bytes`. NVRTC may use the others
  /// after all, and `ptxas` then loads them, so they too get their values.
  void load_part(const Request& request, std::uint16_t used_bytes, Payload& payload);

  /// Checks and records one lane's access, and returns the bytes for the caller to use. It counts
  /// no traffic. `value` is what a plain store will write.
  std::byte* reach(const Request& request, int lane, const std::byte* value = nullptr);

  /// Faults unless a lane could make its access to shared memory, which it does not make.
  void check_shared_address(const Request& request, int lane);

  /// Faults if an atomic, which may overhang the end of its allocation, has changed bytes there.
  void check_overhang(const Request& request, int lane, std::uint64_t changed_bits);

  /// Ends the flight of a `cp.async`, which becomes a plain write that `thread` makes now.
  void finish_copy(std::uint64_t address, int bytes, int thread);

 private:
  /// A shared variable, or an allocation that the launch has touched.
  struct Region {
    std::uint64_t base;
    std::uint64_t size;
    std::byte* bytes;
    History history;
    Allocation* allocation = nullptr;
    const SharedVariable* variable = nullptr;
  };

  /// What one byte holds, without a check or a record; garbage if there is no such byte.
  std::byte peek(const Request& request, int lane);
  /// Of a thread's local memory, or of the parameters.
  std::uint64_t size_of(Space space) const;
  void check_alignment(const Request& request, int lane) const;
  Region& shared_region(const Request& request, int lane);
  std::byte* reach_shared(const Request& request, int lane, const std::byte* value);
  std::byte* reach_global(const Request& request, int lane, const std::byte* value);
  [[gnu::noinline]] Region& global_region(const Request& request, int lane);
  /// Compares an access with the earlier ones in its cells, and adds it to them. `old` is what
  /// the memory holds.
  void record(std::span<Cell> cells, const Request& request, int lane, std::uint64_t since,
              const std::byte* old, const std::byte* value);

  std::string locate(std::uint64_t address) const;
  [[noreturn, gnu::noinline]] void refuse(const Request& request, int lane, Result result,
                                          const char* fault, std::string_view detail = {}) const;
  [[noreturn, gnu::noinline]] void refuse_stale(const Request& request, int lane,
                                                Stamp write) const;
  [[noreturn, gnu::noinline]] void refuse_race(const Request& request, int lane, Stamp other) const;

  const Launch& launch_;
  DeviceMemory& device_memory_;
  const Ordering& ordering_;
  const ReleaseGraph& releases_;
  Counters& counters_;

  std::vector<std::byte> parameters_;
  std::vector<std::byte> local_;
  std::vector<std::vector<std::byte>> shared_storage_;
  std::vector<Region> shared_;
  std::deque<Region> global_;
  Region* latest_ = nullptr;
  std::int64_t global_cells_;
  std::int64_t shared_cells_;
};

}  // namespace texc::sim
