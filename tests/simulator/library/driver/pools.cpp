// Stream-ordered allocation. A pool keeps nothing, so that a use after a free always shows.

#include "driver/allocations.h"
#include "driver/queue.h"

namespace texc::sim {
namespace {

void check_pools() {
  if (!settings().pools) fail(Result::NotSupported, "the device has no memory pools");
}

std::uint64_t& attribute_of(Pool* pool, PoolAttribute attribute) {
  if (attribute != PoolAttribute::ReleaseThreshold)
    fail(Result::InvalidValue, "the simulator lacks the attribute {}", static_cast<int>(attribute));
  return driver().pools[pool].release_threshold;
}

void allocate_in(Stream& stream, DevicePointer& address, std::size_t bytes, int device) {
  check_pools();
  address = 0;
  if (bytes == 0) return;
  const auto allocation = allocate_on_device(bytes, device);
  allocation->state = Allocation::State::Promised;
  const auto fulfil = [allocation] {
    if (allocation->state == Allocation::State::Promised)
      allocation->state = Allocation::State::Live;
  };
  enqueue(stream, {.run = fulfil, .survives_fault = true});
  address = allocation->base;
  if (stream.capture == nullptr) return;
  // A graph owns what it allocates, which has the same address at each launch.
  stream.capture->resources.emplace_back(
      nullptr, [allocation](void*) { driver().memory.release(*allocation); });
}

}  // namespace

Result cuDeviceGetDefaultMemPool(Pool** pool, int device) {
  return enter(__func__, [&] {
    check_device(device);
    check_pools();
    Pool*& known = driver().default_pools[device];
    if (known == nullptr) known = driver().pools.add({.device = device, .is_default = true});
    non_null(pool) = known;
  });
}

Result cuMemPoolCreate(Pool** pool, const PoolProperties* properties) {
  return enter(__func__, [&] {
    check_pools();
    if (non_null(properties).allocation_type != 1 || properties->location_type != 1)
      fail(Result::InvalidValue, "a pool must be of pinned memory on a device");
    check_device(properties->device);
    non_null(pool) = driver().pools.add({.device = properties->device});
  });
}

Result cuMemPoolDestroy(Pool* pool) {
  return enter(__func__, [&] {
    if (driver().pools[pool].is_default)
      fail(Result::InvalidValue, "the default pool cannot be destroyed");
    driver().pools.remove(pool);
  });
}

Result cuMemPoolSetAttribute(Pool* pool, PoolAttribute attribute, void* value) {
  return enter(__func__, [&] {
    attribute_of(pool, attribute) = non_null(static_cast<std::uint64_t*>(value));
  });
}

Result cuMemPoolGetAttribute(Pool* pool, PoolAttribute attribute, void* value) {
  return enter(__func__, [&] {
    non_null(static_cast<std::uint64_t*>(value)) = attribute_of(pool, attribute);
  });
}

Result cuMemPoolTrimTo(Pool* pool, std::size_t /*bytes*/) {
  return enter(__func__, [&] { driver().pools[pool]; });
}

Result cuMemAllocAsync(DevicePointer* address, std::size_t bytes, Stream* stream) {
  return enter(__func__, [&] {
    Stream& found = find_stream(stream);
    allocate_in(found, non_null(address), bytes, found.context->device);
  });
}

Result cuMemAllocFromPoolAsync(DevicePointer* address, std::size_t bytes, Pool* pool,
                               Stream* stream) {
  return enter(__func__, [&] {
    allocate_in(find_stream(stream), non_null(address), bytes, driver().pools[pool].device);
  });
}

Result cuMemFreeAsync(DevicePointer address, Stream* stream) {
  return enter(__func__, [&] {
    check_pools();
    Stream& found = find_stream(stream);
    if (address == 0) return;
    const auto allocation = claim_for_freeing(address, Allocation::Kind::Device);
    const auto free = [allocation, is_captured = found.capture != nullptr] {
      if (!is_captured) return driver().memory.release(*allocation);
      allocation->state = Allocation::State::Promised;
    };
    enqueue(found, {.run = free, .survives_fault = true});
  });
}

}  // namespace texc::sim
