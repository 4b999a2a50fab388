#pragma once

// The calls of the CUDA driver that the simulator has, under their exported names. Where cuda.h
// maps a name to a later version, only that version is here: the earlier one has other arguments.

#include "simulator/driver_types.h"

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.
#pragma GCC visibility push(default)
namespace texc::sim {
extern "C" {

// errors.cpp
Result cuGetErrorName(Result result, const char** name);
Result cuGetErrorString(Result result, const char** text);

// devices.cpp
Result cuInit(unsigned flags);
Result cuDriverGetVersion(int* version);
Result cuGetExportTable(const void** table, const void* identifier);
Result cuDeviceGetCount(int* count);
Result cuDeviceGet(int* device, int ordinal);
Result cuDeviceGetName(char* name, int capacity, int device);
Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, int device);
Result cuDeviceTotalMem_v2(std::size_t* bytes, int device);

// contexts.cpp
Result cuDevicePrimaryCtxRetain(Context** context, int device);
Result cuDevicePrimaryCtxRelease_v2(int device);
Result cuDevicePrimaryCtxReset_v2(int device);
Result cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active);
Result cuCtxCreate_v2(Context** context, unsigned flags, int device);
Result cuCtxCreate_v4(Context** context, void* parameters, unsigned flags, int device);
Result cuCtxDestroy_v2(Context* context);
Result cuCtxPushCurrent_v2(Context* context);
Result cuCtxPopCurrent_v2(Context** context);
Result cuCtxSetCurrent(Context* context);
Result cuCtxGetCurrent(Context** context);
Result cuCtxGetDevice(int* device);
Result cuCtxSynchronize();

// modules.cpp
Result cuModuleLoadData(LoadedModule** module, const void* image);
Result cuModuleLoadDataEx(LoadedModule** module, const void* image, unsigned count,
                          JitOption* options, void** values);
Result cuModuleUnload(LoadedModule* module);
Result cuModuleGetFunction(Function** function, LoadedModule* module, const char* name);
Result cuModuleGetGlobal_v2(DevicePointer* address, std::size_t* bytes, LoadedModule* module,
                            const char* name);
Result cuFuncGetAttribute(int* value, FunctionAttribute attribute, Function* function);
Result cuFuncSetAttribute(Function* function, FunctionAttribute attribute, int value);

// launch.cpp
Result cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                      Stream* stream, void** arguments, void** extra);
Result cuLaunchHostFunc(Stream* stream, void (*function)(void*), void* argument);

// allocations.cpp
Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total);
Result cuMemAlloc_v2(DevicePointer* address, std::size_t bytes);
Result cuMemFree_v2(DevicePointer address);
Result cuMemAllocHost_v2(void** pointer, std::size_t bytes);
Result cuMemHostAlloc(void** pointer, std::size_t bytes, unsigned flags);
Result cuMemFreeHost(void* pointer);
Result cuMemHostRegister_v2(void* pointer, std::size_t bytes, unsigned flags);
Result cuMemHostUnregister(void* pointer);

// pools.cpp
Result cuDeviceGetDefaultMemPool(Pool** pool, int device);
Result cuMemPoolCreate(Pool** pool, const PoolProperties* properties);
Result cuMemPoolDestroy(Pool* pool);
Result cuMemPoolSetAttribute(Pool* pool, PoolAttribute attribute, void* value);
Result cuMemPoolGetAttribute(Pool* pool, PoolAttribute attribute, void* value);
Result cuMemPoolTrimTo(Pool* pool, std::size_t bytes);
Result cuMemAllocAsync(DevicePointer* address, std::size_t bytes, Stream* stream);
Result cuMemAllocFromPoolAsync(DevicePointer* address, std::size_t bytes, Pool* pool,
                               Stream* stream);
Result cuMemFreeAsync(DevicePointer address, Stream* stream);

// pointers.cpp
Result cuMemHostGetDevicePointer_v2(DevicePointer* address, void* pointer, unsigned flags);
Result cuMemGetAddressRange_v2(DevicePointer* base, std::size_t* bytes, DevicePointer address);
Result cuPointerGetAttribute(void* value, PointerAttribute attribute, DevicePointer address);
Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** values,
                              DevicePointer address);

// copies.cpp
Result cuMemcpy(DevicePointer to, DevicePointer from, std::size_t bytes);
Result cuMemcpyHtoD_v2(DevicePointer to, const void* from, std::size_t bytes);
Result cuMemcpyDtoH_v2(void* to, DevicePointer from, std::size_t bytes);
Result cuMemcpyDtoD_v2(DevicePointer to, DevicePointer from, std::size_t bytes);
Result cuMemcpyAsync(DevicePointer to, DevicePointer from, std::size_t bytes, Stream* stream);
Result cuMemcpyHtoDAsync_v2(DevicePointer to, const void* from, std::size_t bytes, Stream* stream);
Result cuMemcpyDtoHAsync_v2(void* to, DevicePointer from, std::size_t bytes, Stream* stream);
Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, std::size_t bytes,
                            Stream* stream);
Result cuMemsetD8_v2(DevicePointer to, unsigned char value, std::size_t count);
Result cuMemsetD16_v2(DevicePointer to, unsigned short value, std::size_t count);
Result cuMemsetD32_v2(DevicePointer to, unsigned value, std::size_t count);
Result cuMemsetD8Async(DevicePointer to, unsigned char value, std::size_t count, Stream* stream);
Result cuMemsetD16Async(DevicePointer to, unsigned short value, std::size_t count, Stream* stream);
Result cuMemsetD32Async(DevicePointer to, unsigned value, std::size_t count, Stream* stream);

// graphs.cpp
Result cuStreamBeginCapture_v2(Stream* stream, int mode);
Result cuStreamEndCapture(Stream* stream, Graph** graph);
Result cuStreamGetCaptureInfo_v2(Stream* stream, CaptureStatus* status, std::uint64_t* number,
                                 Graph** graph, void* nodes, std::size_t* node_count);
Result cuGraphCreate(Graph** graph, unsigned flags);
Result cuGraphAddKernelNode(std::uintptr_t* node, Graph* graph, const std::uintptr_t* after,
                            std::size_t count, const KernelNode* launch);
Result cuGraphAddMemsetNode(std::uintptr_t* node, Graph* graph, const std::uintptr_t* after,
                            std::size_t count, const FillNode* fill, Context* context);
Result cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long flags);
Result cuGraphLaunch(Graph* executable, Stream* stream);
Result cuGraphDestroy(Graph* graph);
Result cuGraphExecDestroy(Graph* executable);
Result cuUserObjectCreate(UserObject** object, void* pointer, void (*destroy)(void*),
                          unsigned references, unsigned flags);
Result cuGraphRetainUserObject(Graph* graph, UserObject* object, unsigned references,
                               unsigned flags);

// streams.cpp
Result cuStreamCreate(Stream** stream, unsigned flags);
Result cuStreamDestroy_v2(Stream* stream);
Result cuStreamGetCtx(Stream* stream, Context** context);
Result cuStreamQuery(Stream* stream);
Result cuStreamSynchronize(Stream* stream);
Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags);
Result cuEventCreate(Event** event, unsigned flags);
Result cuEventDestroy_v2(Event* event);
Result cuEventRecord(Event* event, Stream* stream);
Result cuEventQuery(Event* event);
Result cuEventSynchronize(Event* event);
Result cuEventElapsedTime(float* milliseconds, Event* start, Event* end);
Result cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end);
}
}  // namespace texc::sim
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
