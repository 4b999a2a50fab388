// The names and descriptions of results.

#include "simulator/driver_api.h"

namespace texc::sim {
namespace {

struct Description {
  Result result;
  const char* name;
  const char* text;
};

constexpr Description kDescriptions[] = {
    {Result::Success, "CUDA_SUCCESS", "no error"},
    {Result::InvalidValue, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {Result::OutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {Result::NotInitialized, "CUDA_ERROR_NOT_INITIALIZED", "cuInit has not been called"},
    {Result::NoDevice, "CUDA_ERROR_NO_DEVICE", "there is no CUDA device"},
    {Result::InvalidDevice, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {Result::InvalidImage, "CUDA_ERROR_INVALID_IMAGE", "the module's image is invalid"},
    {Result::InvalidContext, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {Result::NoBinaryForGpu, "CUDA_ERROR_NO_BINARY_FOR_GPU",
     "the image has no code for this device"},
    {Result::InvalidPtx, "CUDA_ERROR_INVALID_PTX", "the PTX could not be compiled"},
    {Result::UnsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "the PTX is too new for this driver"},
    {Result::InvalidHandle, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {Result::IllegalState, "CUDA_ERROR_ILLEGAL_STATE", "the resource is not in a state for that"},
    {Result::NotFound, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {Result::NotReady, "CUDA_ERROR_NOT_READY", "the work has not finished"},
    {Result::IllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS",
     "a kernel made an illegal memory access"},
    {Result::LaunchTimeout, "CUDA_ERROR_LAUNCH_TIMEOUT", "a kernel ran for too long"},
    {Result::ContextIsDestroyed, "CUDA_ERROR_CONTEXT_IS_DESTROYED", "the context is destroyed"},
    {Result::Assert, "CUDA_ERROR_ASSERT", "device-side assert triggered"},
    {Result::HostMemoryAlreadyRegistered, "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
     "the memory is already registered"},
    {Result::HostMemoryNotRegistered, "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
     "the memory is not registered"},
    {Result::IllegalInstruction, "CUDA_ERROR_ILLEGAL_INSTRUCTION",
     "a kernel ran an illegal instruction"},
    {Result::MisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
    {Result::LaunchFailed, "CUDA_ERROR_LAUNCH_FAILED", "a kernel failed"},
    {Result::NotSupported, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
    {Result::StreamCaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
     "that is not permitted while a stream is capturing"},
    {Result::StreamCaptureInvalidated, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
     "the capture has failed earlier"},
    {Result::Unknown, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

Result describe(Result result, const char* Description::* part, const char** out) {
  if (out == nullptr) return Result::InvalidValue;
  *out = nullptr;
  for (const Description& description : kDescriptions)
    if (description.result == result) *out = description.*part;
  return *out != nullptr ? Result::Success : Result::InvalidValue;
}

}  // namespace

Result cuGetErrorName(Result result, const char** name) {
  return describe(result, &Description::name, name);
}

Result cuGetErrorString(Result result, const char** text) {
  return describe(result, &Description::text, text);
}

}  // namespace texc::sim
