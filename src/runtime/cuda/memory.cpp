#include "runtime/cuda/memory.h"

#include <algorithm>
#include <memory>

#include "base/byte_count.h"

namespace texc::runtime::cuda {
namespace {

void* pointer_to(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Calls one of the driver's allocators, a second time if retired memory was in the way.
template <typename Call, typename... Args>
Address allocate_by(const Call& call, Gpu& gpu, std::size_t bytes, Args... args) {
  // The driver refuses 0, and an empty array too should know its device.
  bytes = std::max<std::size_t>(bytes, 1);
  Address address = 0;
  Status status = call.attempt(&address, bytes, args...);
  if (status == Status::OutOfMemory) {
    gpu.wait();
    status = call.attempt(&address, bytes, args...);
  }
  if (status == Status::OutOfMemory) {
    fail("out of memory: cannot allocate {} bytes on CUDA device {}", bytes, gpu.ordinal());
  }
  call.check(status);
  return address;
}

Address allocate_in_order(const Queue& queue, std::size_t bytes) {
  Gpu& gpu = queue.gpu();
  if (gpu.pool() != nullptr)
    return allocate_by(driver().allocate_in_order, gpu, bytes, gpu.pool(), queue.stream());
  queue.refuse_capture("scratch memory on a device that has no memory pools");
  return allocate_by(driver().allocate, gpu, bytes);
}

/// When an array goes, nothing tells which streams use it, or whether they still exist.
Array adopt(Gpu& gpu, Address address, const View& layout) {
  const auto retire = [&gpu, bytes = byte_count(layout)](void* memory) {
    gpu.retire(address_of(memory), bytes);
  };
  return {view_at(address, layout.dtype(), layout.shape()),
          std::shared_ptr<void>(pointer_to(address), retire)};
}

}  // namespace

View view_at(Address address, DType dtype, List<std::int64_t> shape) {
  return {pointer_to(address), dtype, shape, {}, Device::Cuda};
}

Temporary::Temporary(const Queue& queue, std::size_t bytes)
    : queue_(&queue), address_(allocate_in_order(queue, bytes)), bytes_(bytes) {}

Temporary& Temporary::operator=(Temporary&& other) noexcept {
  std::swap(queue_, other.queue_);
  std::swap(address_, other.address_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Temporary::~Temporary() {
  if (queue_ == nullptr) return;
  if (queue_->gpu().pool() == nullptr) {
    queue_->gpu().retire(address_, bytes_);
  } else {
    driver().free_in_order.clean_up(address_, queue_->stream());
  }
}

Array new_array(Gpu& gpu, DType dtype, List<std::int64_t> shape) {
  const View layout = view_at(0, dtype, shape);
  const ContextScope scope(gpu.context());
  return adopt(gpu, allocate_by(driver().allocate, gpu, byte_count(layout)), layout);
}

Array new_array_in_order(const Queue& queue, DType dtype, List<std::int64_t> shape) {
  queue.refuse_capture("the making of an array");
  const View layout = view_at(0, dtype, shape);
  return adopt(queue.gpu(), allocate_in_order(queue, byte_count(layout)), layout);
}

}  // namespace texc::runtime::cuda
