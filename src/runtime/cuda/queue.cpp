#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {
namespace {

StreamHandle stream_on(int ordinal) {
  const ThreadSettings& settings = ThreadSettings::of_this_thread();
  if (settings.ordinal_of_stream.value_or(ordinal) != ordinal) {
    fail("the work is for CUDA device {}, but the stream belongs to device {}", ordinal,
         *settings.ordinal_of_stream);
  }
  return settings.stream.value_or(nullptr);
}

GraphHandle graph_capturing(StreamHandle stream) {
  CaptureStatus status = CaptureStatus::None;
  GraphHandle graph = nullptr;
  driver().capture_info(stream, &status, nullptr, &graph, nullptr, nullptr);
  if (status == CaptureStatus::Invalidated) fail("the capture of the stream has already failed");
  return status == CaptureStatus::Active ? graph : nullptr;
}

/// The device that holds a view, or nothing if the view is empty and has no device's address.
std::optional<int> ordinal_of(const View& view, std::string_view name) {
  if (view.size() == 0 && view.data() == nullptr) return std::nullopt;
  ContextHandle context = nullptr;
  MemoryType type = MemoryType::Unknown;
  unsigned managed = 0;
  int ordinal = 0;
  std::array attributes{PointerAttribute::Context, PointerAttribute::MemoryType,
                        PointerAttribute::IsManaged, PointerAttribute::Ordinal};
  std::array<void*, attributes.size()> values{static_cast<void*>(&context), &type, &managed,
                                              &ordinal};
  driver().pointer_attributes(attributes.size(), attributes.data(), values.data(),
                              address_of(view.data()));

  if (managed != 0) return ordinal >= 0 ? ordinal : default_ordinal();
  if (type != MemoryType::Device && type != MemoryType::Unified) {
    if (view.size() == 0) return std::nullopt;
    throw Error(fmt::format("{} is said to be on CUDA, but its address is not a device's", name),
                "copy host data with texc::cuda::to_device");
  }
  // Memory from a pool, or that is mapped by hand, belongs to no context.
  if (context != nullptr && context != Gpu::at(ordinal).context()) {
    throw Error(fmt::format("{} belongs to a CUDA context that texc does not use", name),
                "allocate it in the device's primary context, as cudaMalloc does");
  }
  return ordinal;
}

}  // namespace

ThreadSettings& ThreadSettings::of_this_thread() {
  thread_local ThreadSettings settings;
  return settings;
}

int default_ordinal() {
  const ThreadSettings& settings = ThreadSettings::of_this_thread();
  if (settings.ordinal) return *settings.ordinal;
  return settings.ordinal_of_stream ? *settings.ordinal_of_stream : ordinal_of_current_context();
}

void Placement::add(const View& view, std::string_view name) {
  const std::optional<int> ordinal = ordinal_of(view, name);
  if (!ordinal || ordinal == ordinal_) return;
  if (ordinal_) {
    fail("{} is on CUDA device {}, but {} is on device {}", name, *ordinal, first_name_, *ordinal_);
  }
  ordinal_ = ordinal;
  first_name_ = name;
}

Queue::Queue(int ordinal)
    : gpu_(Gpu::at(ordinal)),
      stream_(stream_on(ordinal)),
      context_(gpu_.context()),
      graph_(graph_capturing(stream_)) {}

void Queue::refuse_capture(std::string_view what, std::string_view advice) const {
  if (graph_ == nullptr) return;
  throw Error(fmt::format("a CUDA graph cannot capture {}", what), std::string(advice));
}

}  // namespace texc::runtime::cuda
