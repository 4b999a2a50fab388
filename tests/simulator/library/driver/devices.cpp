// Initialisation, and what the devices say of themselves.

#include <cstdio>

#include "driver/state.h"

namespace texc::sim {
namespace {

constexpr int kDriverVersion = 13000;

int value_of(DeviceAttribute attribute) {
  const Architecture& card = settings().architecture;
  switch (attribute) {
    using enum DeviceAttribute;
    case MaxThreadsPerBlock: return kMaxThreadsPerBlock;
    case MaxBlockDimX: return kMaxBlock[0];
    case MaxBlockDimY: return kMaxBlock[1];
    case MaxBlockDimZ: return kMaxBlock[2];
    case MaxGridDimX: return static_cast<int>(settings().max_grid[0]);
    case MaxGridDimY: return static_cast<int>(settings().max_grid[1]);
    case MaxGridDimZ: return static_cast<int>(settings().max_grid[2]);
    case MaxSharedMemoryPerBlock: return kSharedBytesPerBlock;
    case MaxSharedMemoryPerBlockOptin: return card.shared_kib_per_block * 1024;
    case MaxSharedMemoryPerMultiprocessor: return card.shared_kib_per_multiprocessor * 1024;
    case MaxThreadsPerMultiprocessor: return card.threads_per_multiprocessor;
    case MaxBlocksPerMultiprocessor: return card.blocks_per_multiprocessor;
    case MultiprocessorCount: return card.multiprocessors;
    case L2CacheSize: return card.l2_mib << 20;
    case WarpSize: return kWarpSize;
    case ComputeCapabilityMajor: return card.number / 10;
    case ComputeCapabilityMinor: return card.number % 10;
    case MemoryPoolsSupported: return settings().pools ? 1 : 0;
    case TotalConstantMemory:
    case MaxRegistersPerBlock:
    case MaxRegistersPerMultiprocessor: return 65536;
    case CanMapHostMemory:
    case UnifiedAddressing: return 1;
    // With no clocks or bus, no speed can be worked out for the simulator.
    case ClockRate:
    case MemoryClockRate:
    case GlobalMemoryBusWidth:
    case Integrated:
    case ComputeMode:
    case ManagedMemory:
    case PageableMemoryAccess:
    case CooperativeLaunch: return 0;
  }
  fail(Result::InvalidValue, "the simulator lacks the attribute {}", static_cast<int>(attribute));
}

}  // namespace

Result cuInit(unsigned flags) {
  return enter_unchecked(__func__, [&] {
    if (flags != 0) fail(Result::InvalidValue, "the flags must be 0");
    if (settings().devices == 0) return Result::NoDevice;
    driver().initialised = true;
    return Result::Success;
  });
}

Result cuDriverGetVersion(int* version) {
  if (version == nullptr) return Result::InvalidValue;
  *version = kDriverVersion;
  return Result::Success;
}

/// NVRTC asks any driver that it finds for its private functions, to use the driver's cache.
Result cuGetExportTable(const void** table, const void* /*identifier*/) {
  if (table != nullptr) *table = nullptr;
  return Result::InvalidValue;
}

Result cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { non_null(count) = settings().devices; });
}

Result cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] {
    check_device(ordinal);
    non_null(device) = ordinal;
  });
}

Result cuDeviceGetName(char* name, int capacity, int device) {
  return enter(__func__, [&] {
    check_device(device);
    if (capacity <= 0) fail(Result::InvalidValue, "there is no room for the name");
    std::snprintf(&non_null(name), capacity, "texc simulator of sm_%d (not a GPU)",
                  settings().architecture.number);
  });
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int device) {
  return enter(__func__, [&] {
    check_device(device);
    non_null(value) = value_of(attribute);
  });
}

Result cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return enter(__func__, [&] {
    check_device(device);
    non_null(bytes) = settings().memory_bytes();
  });
}

}  // namespace texc::sim
