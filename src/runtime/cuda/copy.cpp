#include "runtime/cuda/copy.h"

#include "base/byte_count.h"
#include "base/strided_copy.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/strided_copy.h"

namespace texc::runtime::cuda {

void copy_on_device(const Queue& queue, const View& from, const View& to) {
  if (from.size() == 0) return;
  if (!from.dense() || !to.dense()) return launch_strided_copy(queue, from, to);
  driver().copy(address_of(to.data()), address_of(from.data()), byte_count(from), queue.stream());
}

void upload(const Queue& queue, const View& from, const View& to) {
  queue.refuse_capture("a copy from the host");
  if (from.size() == 0) return;
  if (!from.dense()) return upload(queue, Array::copy_of(from), to);
  if (to.dense()) {
    driver().upload(address_of(to.data()), from.data(), byte_count(from), queue.stream());
  } else {
    const Temporary dense(queue, byte_count(from));
    driver().upload(dense.address(), from.data(), byte_count(from), queue.stream());
    copy_on_device(queue, view_at(dense.address(), from.dtype(), from.shape()), to);
  }
  queue.wait();
}

void download(const Queue& queue, const View& from, const View& to) {
  if (from.size() == 0) return;
  if (!to.dense()) {
    const Array dense(to.dtype(), to.shape());
    download(queue, from, dense);
    return copy_elements(dense, to);
  }
  if (from.dense()) {
    driver().download(to.data(), address_of(from.data()), byte_count(from), queue.stream());
  } else {
    const Temporary dense(queue, byte_count(from));
    copy_on_device(queue, from, view_at(dense.address(), from.dtype(), from.shape()));
    driver().download(to.data(), dense.address(), byte_count(from), queue.stream());
  }
  queue.wait();
}

}  // namespace texc::runtime::cuda
