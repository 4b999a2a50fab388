#pragma once

// Where a thread's work goes: to which device, and to which stream of it.

#include <optional>
#include <string_view>

#include "runtime/cuda/gpu.h"
#include "texc/cuda.h"
#include "texc/view.h"

namespace texc::runtime::cuda {

/// What this thread's innermost `StreamScope`, `DeviceScope` and `CallScope` say.
struct ThreadSettings {
  std::optional<StreamHandle> stream;
  /// Unknown for the default streams, which every device has.
  std::optional<int> ordinal_of_stream;
  std::optional<int> ordinal;
  texc::cuda::CallOptions call;

  static ThreadSettings& of_this_thread();
};

/// The device for work that no argument places.
int default_ordinal();

/// Finds the one device that holds all of some views.
class Placement {
 public:
  /// Throws unless device code can use that memory; the message calls it `name`.
  void add(const View& view, std::string_view name);
  int ordinal() const { return ordinal_ ? *ordinal_ : default_ordinal(); }

 private:
  std::optional<int> ordinal_;
  std::string_view first_name_;
};

/// This thread's stream on a device. The device's context is current while it lives.
class Queue {
 public:
  explicit Queue(int ordinal);

  Gpu& gpu() const { return gpu_; }
  StreamHandle stream() const { return stream_; }
  void wait() const { driver().wait_for_stream(stream_); }

  /// The CUDA graph in which the host is capturing the stream's work, or null.
  GraphHandle graph() const { return graph_; }
  /// Throws if there is one. Call it before any of `what` is queued, so that the capture can go on.
  void refuse_capture(std::string_view what, std::string_view advice = {}) const;

 private:
  Gpu& gpu_;
  StreamHandle stream_;
  ContextScope context_;
  GraphHandle graph_;
};

}  // namespace texc::runtime::cuda
