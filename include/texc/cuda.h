#pragma once

// Data and streams for kernels that are built for `Device::Cuda`.
//
// A call of such a kernel runs on the device that holds its arguments, and returns once its work is
// queued. The host's own device memory is passed as a `View` with `Device::Cuda`.

#include <cstdint>
#include <optional>
#include <string>

#include "texc/view.h"

namespace texc::cuda {

/// Whether there is a driver and a GPU. If not, whatever needs them throws an `Error` that says
/// what is missing.
bool available();

/// The name of the default device. That is the one of this thread's `DeviceScope`, or else of its
/// `StreamScope`, or else the one that the host has made current, or else the first.
std::string device_name();

/// The number of the device that holds `view`.
int device_of(const View& view);

/// An uninitialised array on the default device. A device array may be dropped while work uses it.
Array allocate(DType dtype, List<std::int64_t> shape);

/// Copies between views of one type and shape, with any strides, after the work on this thread's
/// stream. A copy within a device is only queued, and any other is complete on return. One from a
/// device to the host throws as `synchronize` does.
void copy(const View& from, const View& to);
/// The same into a new, dense array. Host data goes to the default device.
Array to_device(const View& source);
Array to_host(const View& source);

/// Waits for the stream of this thread's `StreamScope` or, with none, for all work on the devices
/// that texc has used. Throws an `Error` if one of this thread's calls has failed since the last
/// synchronisation, as by an index out of range.
void synchronize();

/// While one lives, this thread's calls and copies go to `stream`, a `cudaStream_t` or `CUstream`
/// of the host's, rather than to the default stream. Scopes nest.
class StreamScope {
 public:
  explicit StreamScope(void* stream);
  ~StreamScope();
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;

 private:
  std::optional<void*> outer_stream_;
  std::optional<int> outer_device_;
};

/// While one lives, `device` is this thread's default: for new arrays, for calls that no argument
/// places, and for the architecture to compile for. The host's current device does not change.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  std::optional<int> outer_device_;
};

/// What becomes of a check that fails on the device, such as an index that is out of range.
enum class OnFault : std::uint8_t {
  /// The thread's next `synchronize` or copy to the host throws an `Error`. The device stays
  /// usable.
  Report,
  /// A device assertion prints the same message and ends the CUDA context, as in PyTorch's own
  /// kernels. It suits a host that waits for the device by its own means, and CUDA graphs.
  Assert,
};

/// The settings of a call on a GPU.
struct CallOptions {
  OnFault on_fault = OnFault::Report;
};

/// While one lives, this thread's calls have these options. Scopes nest.
class CallScope {
 public:
  explicit CallScope(const CallOptions& options);
  ~CallScope();
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

 private:
  CallOptions outer_;
};

}  // namespace texc::cuda
