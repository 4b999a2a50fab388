#pragma once

// The part of NVIDIA's driver API that texc uses. It is declared here and loaded at run time, so
// that texc needs no toolkit to build, and no driver for its work on the CPU.

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/cuda/shared_library.h"

namespace texc::runtime::cuda {

using Address = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using PoolHandle = struct OpaquePool*;
using GraphHandle = struct OpaqueGraph*;
using NodeHandle = struct OpaqueNode*;
using ExecutableGraphHandle = struct OpaqueExecutableGraph*;
using UserObjectHandle = struct OpaqueUserObject*;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

// NOLINTBEGIN(performance-enum-size): these are C enumerations.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NoDevice = 100,
  UnsupportedPtxVersion = 222,
};

enum class DeviceAttribute : int {
  MaxGridX = 5,
  MaxGridY = 6,
  MaxGridZ = 7,
  Multiprocessors = 16,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  SharedBytesPerBlockOptIn = 97,
  HasMemoryPools = 115,
};

enum class PointerAttribute : int { Context = 1, MemoryType = 2, IsManaged = 8, Ordinal = 9 };
enum class MemoryType : unsigned { Unknown = 0, Host = 1, Device = 2, Unified = 4 };
enum class FunctionAttribute : int { MaxDynamicSharedBytes = 8 };
enum class PoolAttribute : int { ReleaseThreshold = 4 };
enum class CaptureStatus : int { None = 0, Active = 1, Invalidated = 2 };
enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
// NOLINTEND(performance-enum-size)

/// `CUmemPoolProps`, for plain memory on one device.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int ordinal = 0;
  std::array<std::uint64_t, 9> unused{};
};

/// `CUDA_KERNEL_NODE_PARAMS_v1`
struct KernelNode {
  FunctionHandle function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** arguments;
  void** extra = nullptr;
};

/// `CUDA_MEMSET_NODE_PARAMS`, for one row of zero bytes.
struct FillNode {
  Address to;
  std::size_t pitch = 0;
  unsigned value = 0;
  unsigned element_bytes = 1;
  std::size_t width;
  std::size_t height = 1;
};

/// The driver's name for a status, and its explanation.
std::string describe(Status status);

/// A function of the driver. Calling it throws an `Error` unless it succeeds.
template <typename... Args>
class DriverCall {
 public:
  DriverCall(const SharedLibrary& library, const char* name)
      : name_(name), function_(library.find<Status(Args...)>(name)) {}

  void operator()(Args... args) const { check(function_(args...)); }
  /// For a caller that expects some failures; it passes the others to `check`.
  [[nodiscard]] Status attempt(Args... args) const { return function_(args...); }
  /// For destructors. These calls fail only when the process is ending or the context is broken,
  /// and a broken context fails every later call too.
  void clean_up(Args... args) const noexcept { function_(args...); }

  void check(Status status) const {
    if (status != Status::Success) fail("the CUDA driver fails in {}: {}", name_, describe(status));
  }

 private:
  const char* name_;
  Status (*function_)(Args...);
};

struct Driver {
  SharedLibrary library;

  DriverCall<unsigned> init{library, "cuInit"};
  DriverCall<int*> version{library, "cuDriverGetVersion"};
  DriverCall<Status, const char**> error_name{library, "cuGetErrorName"};
  DriverCall<Status, const char**> error_text{library, "cuGetErrorString"};

  DriverCall<int*> device_count{library, "cuDeviceGetCount"};
  DriverCall<int*, int> device{library, "cuDeviceGet"};
  DriverCall<char*, int, int> device_name{library, "cuDeviceGetName"};
  DriverCall<int*, DeviceAttribute, int> device_attribute{library, "cuDeviceGetAttribute"};

  DriverCall<ContextHandle*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  DriverCall<ContextHandle*> current_context{library, "cuCtxGetCurrent"};
  DriverCall<int*> current_device{library, "cuCtxGetDevice"};
  DriverCall<ContextHandle> push_context{library, "cuCtxPushCurrent_v2"};
  DriverCall<ContextHandle*> pop_context{library, "cuCtxPopCurrent_v2"};
  DriverCall<> wait_for_context{library, "cuCtxSynchronize"};

  DriverCall<StreamHandle, ContextHandle*> context_of_stream{library, "cuStreamGetCtx"};
  DriverCall<StreamHandle> wait_for_stream{library, "cuStreamSynchronize"};

  /// The stream, its status, the capture's number, its graph, and the graph's last nodes.
  DriverCall<StreamHandle, CaptureStatus*, std::uint64_t*, GraphHandle*, void*, std::size_t*>
      capture_info{library, "cuStreamGetCaptureInfo_v2"};
  DriverCall<GraphHandle*, unsigned> create_graph{library, "cuGraphCreate"};
  DriverCall<GraphHandle> destroy_graph{library, "cuGraphDestroy"};
  /// The new node, its graph, the nodes that it follows and their number, and its work.
  DriverCall<NodeHandle*, GraphHandle, const NodeHandle*, std::size_t, const KernelNode*>
      add_launch{library, "cuGraphAddKernelNode"};
  DriverCall<NodeHandle*, GraphHandle, const NodeHandle*, std::size_t, const FillNode*,
             ContextHandle>
      add_fill{library, "cuGraphAddMemsetNode"};
  DriverCall<ExecutableGraphHandle*, GraphHandle, unsigned long long> instantiate_graph{
      library, "cuGraphInstantiateWithFlags"};
  DriverCall<ExecutableGraphHandle, StreamHandle> launch_graph{library, "cuGraphLaunch"};
  DriverCall<ExecutableGraphHandle> destroy_executable_graph{library, "cuGraphExecDestroy"};
  /// The result, a pointer, its destructor, the number of references and flags.
  DriverCall<UserObjectHandle*, void*, void (*)(void*), unsigned, unsigned> create_user_object{
      library, "cuUserObjectCreate"};
  DriverCall<GraphHandle, UserObjectHandle, unsigned, unsigned> retain_user_object{
      library, "cuGraphRetainUserObject"};

  DriverCall<unsigned, PointerAttribute*, void**, Address> pointer_attributes{
      library, "cuPointerGetAttributes"};
  DriverCall<Address*, std::size_t> allocate{library, "cuMemAlloc_v2"};
  DriverCall<Address> free{library, "cuMemFree_v2"};
  DriverCall<PoolHandle*, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
  DriverCall<PoolHandle, PoolAttribute, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  DriverCall<Address*, std::size_t, PoolHandle, StreamHandle> allocate_in_order{
      library, "cuMemAllocFromPoolAsync"};
  DriverCall<Address, StreamHandle> free_in_order{library, "cuMemFreeAsync"};

  DriverCall<Address, const void*, std::size_t, StreamHandle> upload{library,
                                                                     "cuMemcpyHtoDAsync_v2"};
  DriverCall<void*, Address, std::size_t, StreamHandle> download{library, "cuMemcpyDtoHAsync_v2"};
  DriverCall<Address, Address, std::size_t, StreamHandle> copy{library, "cuMemcpyDtoDAsync_v2"};
  DriverCall<Address, unsigned char, std::size_t, StreamHandle> fill{library, "cuMemsetD8Async"};

  DriverCall<ModuleHandle*, const void*, unsigned, JitOption*, void**> load_module{
      library, "cuModuleLoadDataEx"};
  DriverCall<ModuleHandle> unload_module{library, "cuModuleUnload"};
  DriverCall<FunctionHandle*, ModuleHandle, const char*> find_function{library,
                                                                       "cuModuleGetFunction"};
  DriverCall<FunctionHandle, FunctionAttribute, int> set_function_attribute{library,
                                                                            "cuFuncSetAttribute"};
  /// The function, its grid, its block, its dynamic shared memory, the stream and the arguments.
  DriverCall<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
             StreamHandle, void**, void**>
      launch{library, "cuLaunchKernel"};

  DriverCall<EventHandle*, unsigned> create_event{library, "cuEventCreate"};
  DriverCall<EventHandle> destroy_event{library, "cuEventDestroy_v2"};
  DriverCall<EventHandle, StreamHandle> record_event{library, "cuEventRecord"};
  DriverCall<EventHandle> wait_for_event{library, "cuEventSynchronize"};
  DriverCall<float*, EventHandle, EventHandle> time_between{library, "cuEventElapsedTime"};
};

/// The driver, which is started and has a device; or else an `Error` that says what is missing.
const Driver& driver();
bool has_driver();

}  // namespace texc::runtime::cuda
