// What texc/cuda.h declares.

#include <algorithm>
#include <exception>

#include "base/strided_copy.h"
#include "runtime/cuda/capture.h"
#include "runtime/cuda/copy.h"
#include "runtime/cuda/faults.h"
#include "runtime/cuda/memory.h"
#include "runtime/overlap.h"
#include "runtime/view_checks.h"
#include "texc/cuda.h"

namespace texc::cuda {
namespace {

namespace impl = runtime::cuda;
using impl::driver;
using impl::Queue;
using impl::ThreadSettings;

/// Null, `CU_STREAM_LEGACY` and `CU_STREAM_PER_THREAD` name a stream of whichever device is used.
constexpr impl::Address last_default_stream = 2;

int ordinal_of_stream(impl::StreamHandle stream) {
  impl::ContextHandle context = nullptr;
  driver().context_of_stream(stream, &context);
  const impl::ContextScope scope(context);
  return impl::ordinal_of_current_context();
}

std::string describe(const View& view) {
  return fmt::format("{}{}", to_string(view.dtype()), runtime::shape_text(view));
}

void check_copy(const View& from, const View& to) {
  if (from.dtype() != to.dtype() || !std::ranges::equal(from.shape(), to.shape())) {
    fail("cannot copy {} to {}", describe(from), describe(to));
  }
  if (to.read_only()) fail("the target of a copy is read-only");
  if (from.size() == 0) return;
  if (from.data() == nullptr || to.data() == nullptr) fail("the data of a copy is null");
  if (!runtime::addressable(from) || !runtime::addressable(to)) {
    fail("the strides of a copy reach beyond the address space");
  }
  if (!to.dense() && runtime::overlaps_itself(to)) {
    fail("the strides of a copy's target put several elements at one address");
  }
  if (from.device() == to.device() && runtime::overlap(from, to)) {
    fail("the source and the target of a copy overlap");
  }
}

}  // namespace

bool available() { return impl::has_driver(); }

std::string device_name() { return impl::name_of(impl::default_ordinal()); }

int device_of(const View& view) {
  if (view.device() != Device::Cuda) fail("the view is on the CPU, not on a CUDA device");
  impl::Placement placement;
  placement.add(view, "the view");
  return placement.ordinal();
}

Array allocate(DType dtype, List<std::int64_t> shape) {
  return impl::new_array(impl::Gpu::at(impl::default_ordinal()), dtype, shape);
}

void copy(const View& from, const View& to) {
  check_copy(from, to);
  if (from.device() == Device::Cpu && to.device() == Device::Cpu) return copy_elements(from, to);
  impl::Placement placement;
  if (from.device() == Device::Cuda) placement.add(from, "the source of a copy");
  if (to.device() == Device::Cuda) placement.add(to, "the target of a copy");
  const Queue queue(placement.ordinal());
  if (from.device() == Device::Cpu) return impl::upload(queue, from, to);
  if (to.device() == Device::Cuda) return impl::copy_on_device(queue, from, to);
  impl::synchronize(queue);
  impl::download(queue, from, to);
}

Array to_device(const View& source) {
  const Queue queue(source.device() == Device::Cuda ? device_of(source) : impl::default_ordinal());
  Array array = impl::new_array_in_order(queue, source.dtype(), source.shape());
  copy(source, array);
  return array;
}

Array to_host(const View& source) {
  Array array(source.dtype(), source.shape());
  copy(source, array);
  return array;
}

void synchronize() {
  const ThreadSettings& settings = ThreadSettings::of_this_thread();
  if (settings.ordinal_of_stream) return impl::synchronize(Queue(*settings.ordinal_of_stream));
  if (!settings.stream) impl::release_captured();
  std::exception_ptr first;
  for (impl::Gpu* gpu : impl::Gpu::all_open()) {
    try {
      if (!settings.stream) gpu->wait();
      impl::synchronize(Queue(gpu->ordinal()));
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  if (first) std::rethrow_exception(first);
}

StreamScope::StreamScope(void* stream) {
  const auto handle = static_cast<impl::StreamHandle>(stream);
  std::optional<int> ordinal;
  if (impl::address_of(stream) > last_default_stream) ordinal = ordinal_of_stream(handle);
  ThreadSettings& settings = ThreadSettings::of_this_thread();
  outer_stream_ = std::exchange(settings.stream, handle);
  outer_device_ = std::exchange(settings.ordinal_of_stream, ordinal);
}

StreamScope::~StreamScope() {
  ThreadSettings& settings = ThreadSettings::of_this_thread();
  settings.stream.reset();
  if (outer_stream_) settings.stream = static_cast<impl::StreamHandle>(*outer_stream_);
  settings.ordinal_of_stream = outer_device_;
}

DeviceScope::DeviceScope(int device) {
  impl::check_ordinal(device);
  outer_device_ = std::exchange(ThreadSettings::of_this_thread().ordinal, device);
}

DeviceScope::~DeviceScope() { ThreadSettings::of_this_thread().ordinal = outer_device_; }

CallScope::CallScope(const CallOptions& options)
    : outer_(std::exchange(ThreadSettings::of_this_thread().call, options)) {}

CallScope::~CallScope() { ThreadSettings::of_this_thread().call = outer_; }

}  // namespace texc::cuda
