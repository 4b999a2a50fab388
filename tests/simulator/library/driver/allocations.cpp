// Device memory and pinned host memory, allocated and freed at once.

#include "driver/allocations.h"

#include <algorithm>

#include "driver/queue.h"

namespace texc::sim {
namespace {

std::uint64_t free_bytes(int device) {
  std::uint64_t left = settings().memory_bytes();
  // What waits in a stream to be freed counts as free, since a pool would use it again.
  for (const auto& [base, allocation] : driver().memory.allocations())
    if (allocation->kind == Allocation::Kind::Device && allocation->device == device &&
        !allocation->free_requested)
      left -= std::min(left, allocation->size);
  return left;
}

/// Freeing waits for all work of the memory's context. Memory from a pool has none.
void free_now(DevicePointer address, Allocation::Kind kind) {
  if (address == 0) return;
  const std::shared_ptr<Allocation> allocation = claim_for_freeing(address, kind);
  if (allocation->context != nullptr) run_all(*allocation->context);
  driver().memory.release(*allocation);
  if (allocation->context != nullptr) check_healthy(*allocation->context);
}

}  // namespace

std::shared_ptr<Allocation> allocate_on_device(std::size_t bytes, int device) {
  if (bytes > free_bytes(device))
    fail(Result::OutOfMemory, "device {} has {} bytes left, not {}", device, free_bytes(device),
         bytes);
  return driver().memory.allocate(Allocation::Kind::Device, bytes, device);
}

std::shared_ptr<Allocation> claim_for_freeing(DevicePointer address, Allocation::Kind kind) {
  std::shared_ptr<Allocation> allocation = driver().memory.find(address);
  if (allocation == nullptr || allocation->base != address || allocation->kind != kind)
    fail(Result::InvalidValue, "this call cannot free the address {}",
         driver().memory.locate(address));
  if (allocation->free_requested)
    fail(Result::InvalidValue, "{} is freed twice", allocation->name());
  allocation->free_requested = true;
  return allocation;
}

Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return enter(__func__, [&] {
    non_null(free) = free_bytes(current_context().device);
    non_null(total) = settings().memory_bytes();
  });
}

Result cuMemAlloc_v2(DevicePointer* address, std::size_t bytes) {
  return enter(__func__, [&] {
    Context& context = current_context();
    DevicePointer& result = non_null(address);
    forbid_in_capture(context, "memory is allocated at once");
    if (bytes == 0) fail(Result::InvalidValue, "an allocation cannot be empty");
    const auto allocation = allocate_on_device(bytes, context.device);
    allocation->context = &context;
    result = allocation->base;
  });
}

Result cuMemFree_v2(DevicePointer address) {
  return enter(__func__, [&] { free_now(address, Allocation::Kind::Device); });
}

Result cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return enter(__func__, [&] {
    Context& context = current_context();
    non_null(pointer) = nullptr;
    if (bytes == 0) return;
    const auto allocation =
        driver().memory.allocate(Allocation::Kind::Pinned, bytes, context.device);
    allocation->context = &context;
    *pointer = allocation->bytes;
  });
}

Result cuMemAllocHost_v2(void** pointer, std::size_t bytes) {
  return cuMemHostAlloc(pointer, bytes, 0);
}

Result cuMemFreeHost(void* pointer) {
  return enter(__func__, [&] {
    free_now(reinterpret_cast<DevicePointer>(pointer), Allocation::Kind::Pinned);
  });
}

Result cuMemHostRegister_v2(void* pointer, std::size_t bytes, unsigned /*flags*/) {
  return enter(__func__, [&] {
    Context& context = current_context();
    const auto address = reinterpret_cast<DevicePointer>(pointer);
    if (pointer == nullptr || bytes == 0 || DeviceMemory::is_device_address(address))
      fail(Result::InvalidValue, "that is not a range of host memory");
    for (const auto& [base, allocation] : driver().memory.allocations())
      if (base < address + bytes && address < base + allocation->size)
        fail(Result::HostMemoryAlreadyRegistered, "the range overlaps {}", allocation->name());
    driver().memory.adopt(pointer, bytes, context.device)->context = &context;
  });
}

Result cuMemHostUnregister(void* pointer) {
  return enter(__func__, [&] {
    const auto address = reinterpret_cast<DevicePointer>(pointer);
    if (driver().memory.find(address) == nullptr)
      fail(Result::HostMemoryNotRegistered, "{:#x} is not registered", address);
    free_now(address, Allocation::Kind::Registered);
  });
}

}  // namespace texc::sim
