// The simulator's own declarations, against NVIDIA's header.

#include <gtest/gtest.h>

#include <cstddef>

#include "simulator/driver_types.h"

#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

namespace texc::sim {
namespace {

#if defined(CUDA_VERSION) && CUDA_VERSION >= 11030

template <class Ours, class Theirs>
constexpr bool same(Ours ours, Theirs theirs) {
  return sizeof ours == sizeof theirs && static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(same(Result::Success, CUDA_SUCCESS));
static_assert(same(Result::InvalidValue, CUDA_ERROR_INVALID_VALUE));
static_assert(same(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(Result::NotInitialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(same(Result::NoDevice, CUDA_ERROR_NO_DEVICE));
static_assert(same(Result::InvalidDevice, CUDA_ERROR_INVALID_DEVICE));
static_assert(same(Result::InvalidImage, CUDA_ERROR_INVALID_IMAGE));
static_assert(same(Result::InvalidContext, CUDA_ERROR_INVALID_CONTEXT));
static_assert(same(Result::NoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU));
static_assert(same(Result::InvalidPtx, CUDA_ERROR_INVALID_PTX));
static_assert(same(Result::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(same(Result::InvalidHandle, CUDA_ERROR_INVALID_HANDLE));
static_assert(same(Result::NotFound, CUDA_ERROR_NOT_FOUND));
static_assert(same(Result::NotReady, CUDA_ERROR_NOT_READY));
static_assert(same(Result::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS));
static_assert(same(Result::LaunchTimeout, CUDA_ERROR_LAUNCH_TIMEOUT));
static_assert(same(Result::ContextIsDestroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED));
static_assert(same(Result::HostMemoryAlreadyRegistered, CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED));
static_assert(same(Result::HostMemoryNotRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED));
static_assert(same(Result::IllegalInstruction, CUDA_ERROR_ILLEGAL_INSTRUCTION));
static_assert(same(Result::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS));
static_assert(same(Result::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED));
static_assert(same(Result::NotSupported, CUDA_ERROR_NOT_SUPPORTED));
static_assert(same(Result::IllegalState, CUDA_ERROR_ILLEGAL_STATE));
static_assert(same(Result::Assert, CUDA_ERROR_ASSERT));
static_assert(same(Result::StreamCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
static_assert(same(Result::StreamCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
static_assert(same(Result::Unknown, CUDA_ERROR_UNKNOWN));
static_assert(same(DeviceAttribute::MaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(DeviceAttribute::MaxBlockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
static_assert(same(DeviceAttribute::MaxBlockDimY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y));
static_assert(same(DeviceAttribute::MaxBlockDimZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
static_assert(same(DeviceAttribute::MaxGridDimX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
static_assert(same(DeviceAttribute::MaxGridDimY, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y));
static_assert(same(DeviceAttribute::MaxGridDimZ, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
static_assert(same(DeviceAttribute::MaxSharedMemoryPerBlock,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK));
static_assert(same(DeviceAttribute::TotalConstantMemory,
                   CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY));
static_assert(same(DeviceAttribute::WarpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE));
static_assert(same(DeviceAttribute::MaxRegistersPerBlock,
                   CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK));
static_assert(same(DeviceAttribute::ClockRate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
static_assert(same(DeviceAttribute::MultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(DeviceAttribute::Integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED));
static_assert(same(DeviceAttribute::CanMapHostMemory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY));
static_assert(same(DeviceAttribute::ComputeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE));
static_assert(same(DeviceAttribute::MemoryClockRate, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE));
static_assert(same(DeviceAttribute::GlobalMemoryBusWidth,
                   CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH));
static_assert(same(DeviceAttribute::L2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE));
static_assert(same(DeviceAttribute::MaxThreadsPerMultiprocessor,
                   CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
static_assert(same(DeviceAttribute::UnifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING));
static_assert(same(DeviceAttribute::ComputeCapabilityMajor,
                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(DeviceAttribute::ComputeCapabilityMinor,
                   CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(same(DeviceAttribute::MaxSharedMemoryPerMultiprocessor,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR));
static_assert(same(DeviceAttribute::MaxRegistersPerMultiprocessor,
                   CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR));
static_assert(same(DeviceAttribute::ManagedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY));
static_assert(same(DeviceAttribute::PageableMemoryAccess,
                   CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS));
static_assert(same(DeviceAttribute::CooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH));
static_assert(same(DeviceAttribute::MaxSharedMemoryPerBlockOptin,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(same(DeviceAttribute::MaxBlocksPerMultiprocessor,
                   CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR));
static_assert(same(DeviceAttribute::MemoryPoolsSupported,
                   CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED));
static_assert(same(FunctionAttribute::MaxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(FunctionAttribute::SharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(FunctionAttribute::LocalSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
static_assert(same(FunctionAttribute::NumRegs, CU_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(FunctionAttribute::PtxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION));
static_assert(same(FunctionAttribute::BinaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION));
static_assert(same(FunctionAttribute::MaxDynamicSharedSizeBytes,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(same(FunctionAttribute::PreferredSharedMemoryCarveout,
                   CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT));
static_assert(same(PointerAttribute::Context, CU_POINTER_ATTRIBUTE_CONTEXT));
static_assert(same(PointerAttribute::MemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(same(PointerAttribute::DevicePointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER));
static_assert(same(PointerAttribute::HostPointer, CU_POINTER_ATTRIBUTE_HOST_POINTER));
static_assert(same(PointerAttribute::IsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(PointerAttribute::DeviceOrdinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL));
static_assert(same(PointerAttribute::RangeStartAddr, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR));
static_assert(same(PointerAttribute::RangeSize, CU_POINTER_ATTRIBUTE_RANGE_SIZE));
static_assert(same(MemoryType::Host, CU_MEMORYTYPE_HOST));
static_assert(same(MemoryType::Device, CU_MEMORYTYPE_DEVICE));
static_assert(same(PoolAttribute::ReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
static_assert(same(JitOption::ErrorLogBuffer, CU_JIT_ERROR_LOG_BUFFER));
static_assert(same(JitOption::ErrorLogBufferSizeBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
static_assert(same(CaptureStatus::Active, CU_STREAM_CAPTURE_STATUS_ACTIVE));
static_assert(same(CaptureStatus::Invalidated, CU_STREAM_CAPTURE_STATUS_INVALIDATED));
static_assert(same(kUserObjectNoDestructorSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
static_assert(same(kGraphUserObjectMove, CU_GRAPH_USER_OBJECT_MOVE));
static_assert(same(kStreamNonBlocking, CU_STREAM_NON_BLOCKING));
static_assert(same(kEventDisableTiming, CU_EVENT_DISABLE_TIMING));

TEST(SimulatorDeclarations, AgreeWithTheToolkit) {
  EXPECT_EQ(sizeof(DevicePointer), sizeof(CUdeviceptr));
  EXPECT_EQ(sizeof(KernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  EXPECT_EQ(offsetof(KernelNode, block), offsetof(CUDA_KERNEL_NODE_PARAMS, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, arguments), offsetof(CUDA_KERNEL_NODE_PARAMS, kernelParams));
  EXPECT_EQ(sizeof(FillNode), sizeof(CUDA_MEMSET_NODE_PARAMS));
  EXPECT_EQ(offsetof(FillNode, element_bytes), offsetof(CUDA_MEMSET_NODE_PARAMS, elementSize));
  EXPECT_EQ(offsetof(FillNode, width), offsetof(CUDA_MEMSET_NODE_PARAMS, width));
  EXPECT_EQ(offsetof(PoolProperties, device), offsetof(CUmemPoolProps, location.id));
  EXPECT_EQ(kStreamLegacy, reinterpret_cast<std::uintptr_t>(CU_STREAM_LEGACY));
  EXPECT_EQ(kStreamPerThread, reinterpret_cast<std::uintptr_t>(CU_STREAM_PER_THREAD));
  EXPECT_EQ(kLaunchBufferPointer, reinterpret_cast<std::uintptr_t>(CU_LAUNCH_PARAM_BUFFER_POINTER));
  EXPECT_EQ(kLaunchBufferSize, reinterpret_cast<std::uintptr_t>(CU_LAUNCH_PARAM_BUFFER_SIZE));
}

#else

TEST(SimulatorDeclarations, AgreeWithTheToolkit) { GTEST_SKIP() << "there is no cuda.h"; }

#endif

}  // namespace
}  // namespace texc::sim
