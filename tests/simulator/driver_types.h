#pragma once

// The types and constants of NVIDIA's cuda.h that the simulator uses, so that it builds with no
// toolkit. Where there is one, a test compares the values.

#include <cstddef>
#include <cstdint>

namespace texc::sim {

struct Context;
struct Event;
struct Function;
struct Graph;
struct LoadedModule;
struct Pool;
struct Stream;
struct UserObject;

using DevicePointer = std::uint64_t;

// NOLINTBEGIN(performance-enum-size): these are passed as C enums.

enum class Result {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoBinaryForGpu = 209,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  IllegalState = 401,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchTimeout = 702,
  ContextIsDestroyed = 709,
  Assert = 710,
  HostMemoryAlreadyRegistered = 712,
  HostMemoryNotRegistered = 713,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  NotSupported = 801,
  StreamCaptureUnsupported = 900,
  StreamCaptureInvalidated = 901,
  Unknown = 999,
};

enum class DeviceAttribute {
  MaxThreadsPerBlock = 1,
  MaxBlockDimX = 2,
  MaxBlockDimY = 3,
  MaxBlockDimZ = 4,
  MaxGridDimX = 5,
  MaxGridDimY = 6,
  MaxGridDimZ = 7,
  MaxSharedMemoryPerBlock = 8,
  TotalConstantMemory = 9,
  WarpSize = 10,
  MaxRegistersPerBlock = 12,
  ClockRate = 13,
  MultiprocessorCount = 16,
  Integrated = 18,
  CanMapHostMemory = 19,
  ComputeMode = 20,
  MemoryClockRate = 36,
  GlobalMemoryBusWidth = 37,
  L2CacheSize = 38,
  MaxThreadsPerMultiprocessor = 39,
  UnifiedAddressing = 41,
  ComputeCapabilityMajor = 75,
  ComputeCapabilityMinor = 76,
  MaxSharedMemoryPerMultiprocessor = 81,
  MaxRegistersPerMultiprocessor = 82,
  ManagedMemory = 83,
  PageableMemoryAccess = 88,
  CooperativeLaunch = 95,
  MaxSharedMemoryPerBlockOptin = 97,
  MaxBlocksPerMultiprocessor = 106,
  MemoryPoolsSupported = 115,
};

enum class FunctionAttribute {
  MaxThreadsPerBlock = 0,
  SharedSizeBytes = 1,
  LocalSizeBytes = 3,
  NumRegs = 4,
  PtxVersion = 5,
  BinaryVersion = 6,
  MaxDynamicSharedSizeBytes = 8,
  PreferredSharedMemoryCarveout = 9,
};

enum class PointerAttribute {
  Context = 1,
  MemoryType = 2,
  DevicePointer = 3,
  HostPointer = 4,
  IsManaged = 8,
  DeviceOrdinal = 9,
  RangeStartAddr = 11,
  RangeSize = 12,
};

enum class MemoryType {
  Unknown = 0,
  Host = 1,
  Device = 2,
};

enum class PoolAttribute {
  ReleaseThreshold = 4,
};

enum class CaptureStatus {
  None = 0,
  Active = 1,
  Invalidated = 2,
};

enum class JitOption {
  ErrorLogBuffer = 5,
  ErrorLogBufferSizeBytes = 6,
};

// NOLINTEND(performance-enum-size)

/// The beginning of `CUmemPoolProps`.
struct PoolProperties {
  int allocation_type;
  int handle_types;
  int location_type;
  int device;
};

/// `CUDA_KERNEL_NODE_PARAMS_v1`
struct KernelNode {
  struct Function* function;
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

/// `CUDA_MEMSET_NODE_PARAMS`
struct FillNode {
  unsigned long long to;
  std::size_t pitch;
  unsigned value;
  unsigned element_bytes;
  std::size_t width;
  std::size_t height;
};

inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr unsigned kEventDisableTiming = 2;
inline constexpr unsigned kUserObjectNoDestructorSync = 1;
inline constexpr unsigned kGraphUserObjectMove = 1;

/// Handles that stand for a context's default streams.
inline constexpr std::uintptr_t kStreamLegacy = 1;
inline constexpr std::uintptr_t kStreamPerThread = 2;

/// Keys in the `extra` list of `cuLaunchKernel`.
inline constexpr std::uintptr_t kLaunchBufferPointer = 1;
inline constexpr std::uintptr_t kLaunchBufferSize = 2;

}  // namespace texc::sim
