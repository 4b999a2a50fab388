#include "texc/view.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/allocator.h"
#include "base/byte_count.h"
#include "base/diagnostics.h"
#include "base/memory_units.h"
#include "base/size_limits.h"
#include "base/strided_copy.h"

namespace texc {
namespace {

std::shared_ptr<void> allocate(DType dtype, List<std::int64_t> shape) {
  const View unplaced(static_cast<void*>(nullptr), dtype, shape);
  const std::size_t bytes = byte_count(unplaced);
  if (const std::optional<HostMemory> from_host = HostMemory::allocate(bytes)) {
    return {from_host->address, [block = *from_host](void*) { block.release(); }};
  }
  // A large array asks for huge pages, as NumPy's do: strided access then misses the TLB far less.
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  const std::size_t rounded = (bytes / alignment + 1) * alignment;
  // aligned_alloc takes several times as long, which the call of a small kernel notices.
  std::size_t space = rounded + alignment;
  void* const block = std::malloc(space);
  if (block == nullptr) fail("out of memory: cannot allocate {} bytes for an array", bytes);
  void* memory = block;
  std::align(alignment, rounded, memory, space);
  if (alignment == huge_page) madvise(memory, rounded, MADV_HUGEPAGE);
  return {memory, [block](void*) { std::free(block); }};
}

}  // namespace

View::View(void* data, DType dtype, List<std::int64_t> shape, List<std::int64_t> strides,
           Device device)
    : data_(data), dtype_(dtype), device_(device), rank_(static_cast<std::uint8_t>(shape.size())) {
  if (shape.size() > max_rank) {
    fail("a view has {} dimensions; the limit is {}", shape.size(), max_rank);
  }
  if (!strides.empty() && strides.size() != shape.size()) {
    fail("a view has {} but {}", counted(shape.size(), "dimension", "dimensions"),
         counted(strides.size(), "stride", "strides"));
  }
  for (std::size_t d = shape.size(); d-- > 0;) {
    if (shape[d] < 0) fail("a view has the negative extent {} in dimension {}", shape[d], d);
    shape_[d] = shape[d];
    strides_[d] = strides.empty() ? size_ : strides[d];
    if (shape[d] != 1 && strides_[d] != size_) dense_ = false;
    if (__builtin_mul_overflow(size_, shape[d], &size_) || size_ > max_elements) {
      fail("a tensor has more than 2^58 elements");
    }
  }
  if (size_ == 0) dense_ = true;
}

View::View(const void* data, DType dtype, List<std::int64_t> shape, List<std::int64_t> strides,
           Device device)
    : View(const_cast<void*>(data), dtype, shape, strides, device) {
  read_only_ = true;
}

Array::Array(DType dtype, List<std::int64_t> shape) : Array(allocate(dtype, shape), dtype, shape) {}

Array::Array(const std::shared_ptr<void>& memory, DType dtype, List<std::int64_t> shape)
    : Array(View(memory.get(), dtype, shape), memory) {}

Array::Array(const View& elements, std::shared_ptr<const void> owner)
    : View(elements), owner_(std::move(owner)) {
  if (!dense()) fail("an array must be dense; Array::copy_of takes any strides");
}

Array Array::copy_of(const View& source) {
  if (source.device() != Device::Cpu) fail("an array can only copy host memory");
  Array copy(source.dtype(), source.shape());
  copy_elements(source, copy);
  return copy;
}

void Array::expect(DType wanted) const {
  if (device() != Device::Cpu) fail("the array is on a GPU; copy it to the host first");
  if (wanted != dtype()) fail("the array holds {}, not {}", to_string(dtype()), to_string(wanted));
}

}  // namespace texc
