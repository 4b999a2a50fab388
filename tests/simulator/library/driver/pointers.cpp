// Questions about addresses. Callers ask them about any pointer, so a "no" is not reported.

#include "driver/state.h"

namespace texc::sim {
namespace {

/// `allocation` is null for memory that the driver does not know, which gives empty values.
void describe(const Allocation* allocation, DevicePointer address, PointerAttribute attribute,
              void* value) {
  const bool known = allocation != nullptr;
  const auto give = [&]<class T>(T answer) { non_null(static_cast<T*>(value)) = answer; };
  constexpr int kNoDevice = -2;
  switch (attribute) {
    case PointerAttribute::Context: return give(known ? allocation->context : nullptr);
    case PointerAttribute::MemoryType:
      return give(!known                  ? MemoryType::Unknown
                  : allocation->on_host() ? MemoryType::Host
                                          : MemoryType::Device);
    case PointerAttribute::DevicePointer: return give(known ? address : 0);
    case PointerAttribute::HostPointer: return give(known && allocation->on_host() ? address : 0);
    case PointerAttribute::IsManaged: return give(0);
    case PointerAttribute::DeviceOrdinal: return give(known ? allocation->device : kNoDevice);
    case PointerAttribute::RangeStartAddr: return give(known ? allocation->base : 0);
    case PointerAttribute::RangeSize: return give(known ? allocation->size : 0);
  }
  fail(Result::InvalidValue, "the simulator lacks the attribute {}", static_cast<int>(attribute));
}

}  // namespace

Result cuMemHostGetDevicePointer_v2(DevicePointer* address, void* pointer, unsigned flags) {
  return enter(__func__, [&] {
    current_context();
    const auto allocation = driver().memory.find(reinterpret_cast<DevicePointer>(pointer));
    if (flags != 0 || allocation == nullptr || !allocation->on_host()) return Result::InvalidValue;
    non_null(address) = reinterpret_cast<DevicePointer>(pointer);
    return Result::Success;
  });
}

Result cuMemGetAddressRange_v2(DevicePointer* base, std::size_t* bytes, DevicePointer address) {
  return enter(__func__, [&] {
    current_context();
    const auto allocation = driver().memory.find(address);
    if (allocation == nullptr) return Result::NotFound;
    if (base != nullptr) *base = allocation->base;
    if (bytes != nullptr) *bytes = allocation->size;
    return Result::Success;
  });
}

Result cuPointerGetAttribute(void* value, PointerAttribute attribute, DevicePointer address) {
  return enter(__func__, [&] {
    const auto allocation = driver().memory.find(address);
    if (allocation == nullptr ||
        (attribute == PointerAttribute::HostPointer && !allocation->on_host()))
      return Result::InvalidValue;
    describe(allocation.get(), address, attribute, value);
    return Result::Success;
  });
}

Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** values,
                              DevicePointer address) {
  return enter(__func__, [&] {
    const auto allocation = driver().memory.find(address);
    for (unsigned i = 0; i < count; ++i)
      describe(allocation.get(), address, (&non_null(attributes))[i], (&non_null(values))[i]);
  });
}

}  // namespace texc::sim
