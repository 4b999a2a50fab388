#pragma once

#include <cstddef>
#include <utility>

#include "runtime/cuda/queue.h"

namespace texc::runtime::cuda {

/// A dense view of device memory.
View view_at(Address address, DType dtype, List<std::int64_t> shape);

/// Memory for work that is put on one queue while this lives. The next work there may reuse it at
/// once, and a warm pool serves it without waiting for the device.
class Temporary {
 public:
  Temporary() = default;
  Temporary(const Queue& queue, std::size_t bytes);
  Temporary(Temporary&& other) noexcept { *this = std::move(other); }
  Temporary& operator=(Temporary&& other) noexcept;
  ~Temporary();

  Address address() const { return address_; }

 private:
  const Queue* queue_ = nullptr;
  Address address_ = 0;
  std::size_t bytes_ = 0;
};

/// An uninitialised array that any stream may use at once.
Array new_array(Gpu& gpu, DType dtype, List<std::int64_t> shape);
/// One that is much cheaper to make, but only for work that is ordered after the queue's so far.
Array new_array_in_order(const Queue& queue, DType dtype, List<std::int64_t> shape);

}  // namespace texc::runtime::cuda
