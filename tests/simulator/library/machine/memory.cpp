#include "machine/memory.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "fault.h"
#include "machine/device_memory.h"
#include "machine/races.h"
#include "machine/traffic.h"

namespace texc::sim {
namespace {

/// Half a gigabyte of history. Past it, races on further pages of global memory go unseen.
constexpr std::int64_t kMaxGlobalCells = std::int64_t{1} << 24;

/// What local and shared memory hold at first.
constexpr std::byte kGarbage{0x7b};

const char* noun(Access access) {
  return access >= Access::Update ? "atomic" : writes(access) ? "write" : "read";
}

/// `memcpy` with a size that the compiler knows.
void copy_bytes(std::byte* to, const std::byte* from, int bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    case 8: std::memcpy(to, from, 8); break;
    default: std::memcpy(to, from, kMaxAccessBytes);
  }
}

}  // namespace

Memory::Memory(const Launch& launch, DeviceMemory& device_memory, const Ordering& ordering,
               const ReleaseGraph& releases, Counters& counters)
    : launch_(launch),
      device_memory_(device_memory),
      ordering_(ordering),
      releases_(releases),
      counters_(counters),
      parameters_(launch.parameters),
      local_(launch.block.count() * launch.kernel->local_bytes, kGarbage),
      global_cells_(kMaxGlobalCells),
      shared_cells_(std::numeric_limits<std::int64_t>::max()) {
  for (const SharedVariable& variable : launch.kernel->shared) {
    const std::uint64_t base = window(Space::Shared) + variable.address;
    const std::uint64_t size = variable.dynamic ? launch.dynamic_shared_bytes : variable.bytes;
    std::byte* bytes = shared_storage_.emplace_back(size, kGarbage).data();
    shared_.push_back({base, size, bytes, History(base, size), nullptr, &variable});
  }
}

void Memory::load(const Request& request, Payload& payload) {
  for (const int lane : Each{request.lanes})
    copy_bytes(payload[lane].data(), reach(request, lane), request.bytes);
  count_traffic(request, counters_);
}

void Memory::store(const Request& request, const Payload& payload) {
  for (const int lane : Each{request.lanes})
    copy_bytes(reach(request, lane, payload[lane].data()), payload[lane].data(), request.bytes);
  count_traffic(request, counters_);
}

void Memory::load_part(const Request& request, std::uint16_t used_bytes, Payload& payload) {
  Request one = request;
  one.bytes = 1;
  one.spare_bytes = 0;
  for (const int lane : Each{request.lanes}) {
    check_alignment(request, lane);
    for (int i = 0; i < request.bytes; ++i, ++one.addresses[lane])
      payload[lane][i] = (used_bytes >> i & 1) != 0 ? *reach(one, lane) : peek(one, lane);
  }
  count_traffic(request, counters_);
}

std::byte Memory::peek(const Request& request, int lane) {
  const std::uint64_t address = request.addresses[lane];
  const Space space = space_of(address);
  if (space == Space::Global) {
    const std::shared_ptr<Allocation> allocation = device_memory_.find(address);
    return allocation ? allocation->bytes[address - allocation->base] : kGarbage;
  }
  if (space == Space::Shared) {
    for (const Region& region : shared_)
      if (address - region.base < region.size) return region.bytes[address - region.base];
    return kGarbage;
  }
  return address - window(space) < size_of(space) ? *reach(request, lane) : kGarbage;
}

std::uint64_t Memory::size_of(Space space) const {
  return space == Space::Local ? launch_.kernel->local_bytes : parameters_.size();
}

void Memory::check_alignment(const Request& request, int lane) const {
  if ((request.addresses[lane] & (request.bytes - 1)) != 0)
    refuse(request, lane, Result::MisalignedAddress, "misaligned");
}

std::byte* Memory::reach(const Request& request, int lane, const std::byte* value) {
  check_alignment(request, lane);
  const std::uint64_t address = request.addresses[lane];
  const Space space = space_of(address);
  if (space != request.space && request.space != Space::Generic &&
      !(space == Space::Global && request.space == Space::Constant))
    refuse(request, lane, Result::IllegalAddress, "out-of-range",
           "the instruction names another space");
  if (space == Space::Shared) return reach_shared(request, lane, value);
  if (space == Space::Global) return reach_global(request, lane, value);

  const std::uint64_t offset = address - window(space);
  const std::uint64_t size = size_of(space);
  if (offset + request.bytes > size) refuse(request, lane, Result::IllegalAddress, "out-of-range");
  if (space == Space::Local) return &local_[(request.first_thread + lane) * size + offset];
  if (writes(request.access)) refuse(request, lane, Result::IllegalAddress, "illegal");
  return &parameters_[offset];
}

void Memory::check_shared_address(const Request& request, int lane) {
  check_alignment(request, lane);
  shared_region(request, lane);
}

Memory::Region& Memory::shared_region(const Request& request, int lane) {
  const std::uint64_t address = request.addresses[lane];
  const std::uint64_t index = (address - window(Space::Shared)) / kSharedSpacing;
  if (index >= shared_.size()) refuse(request, lane, Result::IllegalAddress, "out-of-range");
  Region& region = shared_[index];
  if (address < region.base || address + request.bytes > region.base + region.size)
    refuse(request, lane, Result::IllegalAddress, "out-of-range");
  return region;
}

std::byte* Memory::reach_shared(const Request& request, int lane, const std::byte* value) {
  const std::uint64_t address = request.addresses[lane];
  Region& region = shared_region(request, lane);
  std::byte* bytes = region.bytes + (address - region.base);
  const std::span<Cell> cells = region.history.cells(address, request.bytes, shared_cells_);
  const auto is_quiet = [&](const Cell& cell) { return is_widely_read(cell, ordering_); };
  if (request.access == Access::Read && std::ranges::all_of(cells, is_quiet)) return bytes;
  const std::size_t spare_cells = launch_.may_read_unwritten
                                      ? cells.size()
                                      : cells.size() * request.spare_bytes / request.bytes;
  for (const Cell& cell : cells.first(cells.size() - spare_cells))
    if (cell.writes[0].time() < ordering_.block_start() && reads(request.access))
      refuse(request, lane, Result::LaunchFailed, "uninitialised");
  record(cells, request, lane, ordering_.block_start(), bytes, value);
  return bytes;
}

std::byte* Memory::reach_global(const Request& request, int lane, const std::byte* value) {
  const std::uint64_t address = request.addresses[lane];
  if (latest_ == nullptr || address - latest_->base >= latest_->size)
    latest_ = &global_region(request, lane);
  Region& region = *latest_;
  Allocation& allocation = *region.allocation;
  const std::uint64_t offset = address - region.base;
  int inside = request.bytes;
  if (offset + inside > region.size) {
    // There are no atomics on bytes, so the word that holds the last ones may be swapped whole.
    const bool whole_word = request.bytes <= 4 && request.access >= Access::StrongRead &&
                            request.access != Access::StrongWrite && !allocation.on_host();
    inside = static_cast<int>(region.size - offset);
    const bool is_widened = request.bytes - inside == request.spare_bytes && !allocation.on_host();
    if (!whole_word && !is_widened) refuse(request, lane, Result::IllegalAddress, "out-of-range");
    // Whoever uses that element gets a wrong answer.
    if (is_widened) std::fill_n(region.bytes + region.size, request.spare_bytes, kGarbage);
  }
  if (reads(request.access) && !launch_.may_read_unwritten &&
      !allocation.is_written(offset, inside))
    refuse(request, lane, Result::LaunchFailed, "uninitialised");
  if (writes(request.access)) {
    if (allocation.kind == Allocation::Kind::Constant)
      refuse(request, lane, Result::IllegalAddress, "illegal", "the memory is constant");
    allocation.set_written(offset, inside);
  }
  record(region.history.cells(address, request.bytes, global_cells_), request, lane, 1,
         region.bytes + offset, value);
  return region.bytes + offset;
}

Memory::Region& Memory::global_region(const Request& request, int lane) {
  const std::uint64_t address = request.addresses[lane];
  for (Region& region : global_)
    if (address - region.base < region.size) return region;
  Allocation* allocation = device_memory_.find(address).get();
  if (allocation == nullptr) refuse(request, lane, Result::IllegalAddress, "out-of-range");
  if (allocation->state == Allocation::State::Promised)
    refuse(request, lane, Result::IllegalAddress, "early", "its stream has not allocated it yet");
  if (!allocation->on_host() && allocation->device != launch_.device) {
    refuse(request, lane, Result::IllegalAddress, "illegal",
           fmt::format("that is on device {}, and the kernel on device {}", allocation->device,
                       launch_.device));
  }
  return global_.emplace_back(Region{allocation->base, allocation->size, allocation->bytes,
                                     History(allocation->base, allocation->size), allocation});
}

void Memory::record(std::span<Cell> cells, const Request& request, int lane, std::uint64_t since,
                    const std::byte* old, const std::byte* value) {
  const std::uint64_t time = request.in_flight ? Stamp::kInFlight : ordering_.now();
  const Access access = request.access;
  const Newcomer newcomer(ordering_, releases_,
                          {time, request.line, access, request.first_thread + lane}, since);
  const auto keeps_value = [&](const Cell& cell) {
    const std::size_t bytes = request.bytes / cells.size();
    const std::size_t start = (&cell - cells.data()) * bytes;
    return value != nullptr && std::memcmp(value + start, old + start, bytes) == 0;
  };
  for (Cell& cell : cells) {
    if (newcomer.exists(cell.writes[0])) {
      if (access == Access::CachedRead) refuse_stale(request, lane, cell.writes[0]);
      for (const Stamp write : cell.writes)
        if (newcomer.races_with(write) && (reads(write.access()) || !keeps_value(cell)))
          refuse_race(request, lane, write);
    }
    if (writes(access)) {
      for (const Stamp read : cell.reads)
        if (newcomer.races_with(read)) refuse_race(request, lane, read);
    }
    newcomer.join(writes(access) ? cell.writes : cell.reads);
  }
}

void Memory::check_overhang(const Request& request, int lane, std::uint64_t changed_bits) {
  const std::uint64_t address = request.addresses[lane];
  if (space_of(address) != Space::Global) return;
  const std::uint64_t inside = latest_->base + latest_->size - address;
  if (inside < static_cast<std::uint64_t>(request.bytes) && changed_bits >> 8 * inside != 0)
    refuse(request, lane, Result::IllegalAddress, "out-of-range");
}

void Memory::finish_copy(std::uint64_t address, int bytes, int thread) {
  Region& region = shared_[(address - window(Space::Shared)) / kSharedSpacing];
  for (Cell& cell : region.history.cells(address, bytes, shared_cells_))
    for (Stamp& write : cell.writes)
      if (write.time() == Stamp::kInFlight && write.thread() == thread)
        write = Stamp(ordering_.now(), write.line(), Access::Write, thread);
}

std::string Memory::locate(std::uint64_t address) const {
  const Space space = space_of(address);
  const auto offset = static_cast<std::int64_t>(address - window(space));
  if (space == Space::Global) return device_memory_.locate(address);
  if (space == Space::Local)
    return fmt::format("at offset {} of {} bytes of local memory", offset,
                       launch_.kernel->local_bytes);
  if (space == Space::Parameter)
    return fmt::format("at offset {} of {} bytes of parameters", offset, parameters_.size());
  if (static_cast<std::size_t>(offset / kSharedSpacing) >= shared_.size())
    return fmt::format("at shared address {:#x}, which is in no variable", offset);
  const Region& region = shared_[offset / kSharedSpacing];
  return fmt::format("at offset {} of the shared variable {} of {} bytes",
                     offset - region.variable->address, region.variable->name, region.size);
}

void Memory::refuse(const Request& request, int lane, Result result, const char* fault,
                    std::string_view detail) const {
  fail_in_thread(request.first_thread + lane, result, "{} {}-byte {} {}{}{}", fault, request.bytes,
                 noun(request.access), locate(request.addresses[lane]), detail.empty() ? "" : ": ",
                 detail);
}

void Memory::refuse_stale(const Request& request, int lane, Stamp write) const {
  refuse(request, lane, Result::LaunchFailed, "non-coherent",
         ordering_.author(write) + " wrote there in the same launch");
}

void Memory::refuse_race(const Request& request, int lane, Stamp other) const {
  const bool in_flight = other.time() == Stamp::kInFlight;
  const char* lack = in_flight ? "has not been waited for"
                     : other.time() < ordering_.block_start()
                         ? "has not been released and then acquired"
                         : "has no barrier after it";
  refuse(request, lane, Result::LaunchFailed, "racing",
         fmt::format("the {} by {} at line {} {}", in_flight ? "cp.async" : noun(other.access()),
                     ordering_.author(other), other.line(), lack));
}

}  // namespace texc::sim
