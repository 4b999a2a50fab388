#include "machine/device_memory.h"

#include <cstring>
#include <iterator>
#include <utility>

#include "fault.h"

namespace texc::sim {
namespace {

/// The gap between allocations, wide enough that an offset which wraps at 32 bits lands in it.
constexpr std::uint64_t kGap = std::uint64_t{1} << 36;

/// All that the driver promises. Addresses are odd multiples of it.
constexpr std::uint64_t kAlignment = 256;

constexpr std::byte kUnwritten{0x7b};

}  // namespace

std::string Allocation::name() const {
  return fmt::format("the allocation of {} bytes at {:#x}", size, base);
}

void Allocation::set_range_written(std::uint64_t offset, std::uint64_t count) {
  if (written_ == nullptr) return;
  const std::uint64_t end = offset + count;
  for (; offset < end && offset % 16 != 0; ++offset) set_written(offset, 1);
  for (; offset + 16 <= end; offset += 16) set_written(offset, 16);
  for (; offset < end; ++offset) set_written(offset, 1);
}

template <class Visit>
void Allocation::each_unwritten(std::uint64_t offset, std::uint64_t count, Visit visit) const {
  if (written_ == nullptr) return;
  for (std::uint64_t i = 0; i < count; ++i) {
    if ((offset + i) % 16 == 0 && is_written(offset + i, 16)) {
      i += 15;
    } else if (!is_written(offset + i, 1)) {
      visit(i);
    }
  }
}

void Allocation::copy_from(std::uint64_t offset, const Allocation& source,
                           std::uint64_t source_offset, std::uint64_t count) {
  source.copy_out(bytes + offset, source_offset, count);
  if (written_ == nullptr) return;
  set_range_written(offset, count);
  source.each_unwritten(source_offset, count, [&](std::uint64_t i) {
    written_[(offset + i) / 16] &= ~bits_of(offset + i, 1);
  });
}

void Allocation::copy_out(std::byte* to, std::uint64_t offset, std::uint64_t count) const {
  std::memmove(to, bytes + offset, count);
  each_unwritten(offset, count, [&](std::uint64_t i) { to[i] = kUnwritten; });
}

std::shared_ptr<Allocation> DeviceMemory::allocate(Allocation::Kind kind, std::uint64_t size,
                                                   int device) {
  auto allocation = std::make_shared<Allocation>();
  allocation->kind = kind;
  allocation->size = size;
  allocation->device = device;
  // Large blocks from calloc take no memory until they are touched.
  allocation->storage_.reset(
      static_cast<std::byte*>(std::calloc(size / kAlignment + 2, kAlignment)));
  allocation->bytes = allocation->storage_.get();
  if (allocation->bytes == nullptr) fail(Result::OutOfMemory, "the host lacks {} bytes", size);
  if (allocation->on_host()) {
    allocation->bytes += -reinterpret_cast<std::uintptr_t>(allocation->bytes) % kAlignment;
    allocation->base = reinterpret_cast<std::uintptr_t>(allocation->bytes);
    std::memset(allocation->bytes, std::to_integer<int>(kUnwritten), size);
  } else {
    allocation->written_.reset(static_cast<std::uint16_t*>(std::calloc(size / 16 + 1, 2)));
    if (allocation->written_ == nullptr) fail(Result::OutOfMemory, "the host lacks {} bytes", size);
    allocation->base = next_ + kAlignment;
    next_ += (size / kGap + 2) * kGap;
  }
  return live_[allocation->base] = allocation;
}

std::shared_ptr<Allocation> DeviceMemory::adopt(void* host_memory, std::uint64_t size, int device) {
  auto allocation = std::make_shared<Allocation>();
  allocation->kind = Allocation::Kind::Registered;
  allocation->base = reinterpret_cast<std::uintptr_t>(host_memory);
  allocation->size = size;
  allocation->bytes = static_cast<std::byte*>(host_memory);
  allocation->device = device;
  return live_[allocation->base] = allocation;
}

void DeviceMemory::release(Allocation& allocation) {
  if (std::exchange(allocation.state, Allocation::State::Freed) == Allocation::State::Freed) return;
  allocation.storage_.reset();
  allocation.written_.reset();
  const std::uint64_t base = allocation.base;
  freed_[base] = allocation.size;
  live_.erase(base);
}

std::shared_ptr<Allocation> DeviceMemory::find(std::uint64_t address) const {
  const auto after = live_.upper_bound(address);
  if (after == live_.begin()) return nullptr;
  const std::shared_ptr<Allocation>& allocation = std::prev(after)->second;
  return allocation->holds(address, 1) ? allocation : nullptr;
}

std::string DeviceMemory::locate(std::uint64_t address) const {
  if (const auto allocation = find(address))
    return fmt::format("at offset {} of {}", address - allocation->base, allocation->name());
  if (auto after = freed_.upper_bound(address); after != freed_.begin()) {
    const auto [base, size] = *--after;
    if (address - base < size)
      return fmt::format("in the allocation of {} bytes at {:#x}, which has been freed", size,
                         base);
  }
  const std::uint64_t reach = is_device_address(address) ? kGap / 2 : kAlignment;
  for (const auto& [base, allocation] : live_) {
    const std::uint64_t end = base + allocation->size;
    if (address - end < reach)
      return fmt::format("at offset {} of {}", address - base, allocation->name());
    if (base - address < reach)
      return fmt::format("at offset -{} of {}", base - address, allocation->name());
  }
  return fmt::format("at {:#x}, which is {}", address,
                     is_device_address(address) ? "in no allocation" : "not device memory");
}

}  // namespace texc::sim
