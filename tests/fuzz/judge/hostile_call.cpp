#include "fuzz/judge/hostile_call.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>

#include "base/strided_copy.h"
#include "fuzz/draw/data.h"
#include "fuzz/judge/fault.h"
#include "fuzz/judge/in_place.h"
#include "fuzz/random.h"
#include "texc/cuda.h"
#include "texc/host.h"

namespace texc::fuzz {
namespace {

using Integers = std::vector<std::int64_t>;

/// Puts each allocation against a page that cannot be touched, and fills it with garbage.
class GuardedMemory : public std::pmr::memory_resource {
 public:
  Placement placement = Placement::BeforeGuardPage;

  /// As a float, the first is NaN and the second is huge.
  int garbage() const { return placement == Placement::BeforeGuardPage ? 0xff : 0x5b; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    const std::size_t size = whole_pages(bytes);
    auto spare = spares_.find(size);
    if (spare == spares_.end()) {
      void* mapped = mmap(nullptr, size + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (mapped == MAP_FAILED) throw std::bad_alloc();
      spare = spares_.emplace(size, static_cast<std::byte*>(mapped) + page_);
      mprotect(spare->second, size, PROT_READ | PROT_WRITE);
    }
    std::byte* pages = spares_.extract(spare).mapped();
    const std::size_t gap = placement == Placement::AfterGuardPage ? 0 : size - bytes;
    return std::memset(pages + gap / alignment * alignment, garbage(), bytes);
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    const std::scoped_lock lock(mutex_);
    auto* pages =
        static_cast<std::byte*>(memory) - reinterpret_cast<std::uintptr_t>(memory) % page_;
    spares_.emplace(whole_pages(bytes), pages);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
  std::size_t whole_pages(std::size_t bytes) const { return (bytes + page_ - 1) / page_ * page_; }

  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::mutex mutex_;
  /// Kept by size, since a kernel may allocate in a loop.
  std::multimap<std::size_t, std::byte*> spares_;
};

GuardedMemory guarded_memory;

/// An argument, in the least memory that holds it.
class Argument {
 public:
  Argument(const Tensor& tensor, const Trial& trial, bool is_input)
      : dtype_(tensor.dtype()), shape_(trial.shape_of(tensor)), strides_(shape_.size()) {
    Random random(trial.seed);
    for (const char letter : tensor.name()) random = random.branch(letter);
    choose_strides(trial.is_strided && !random.one_in(3), is_input, random);
    // A GPU's allocations are aligned whatever their size.
    const bool is_shifted = trial.options.target == Device::Cuda && trial.is_strided;
    std::int64_t elements = first_ = is_shifted ? random.below(2) : 0;
    if (std::ranges::count(shape_, 0) == 0) {
      for (std::size_t d = 0; d < shape_.size(); ++d) {
        elements += (shape_[d] - 1) * std::abs(strides_[d]);
        first_ += (shape_[d] - 1) * std::max<std::int64_t>(-strides_[d], 0);
      }
      ++elements;
    }
    bytes_ = elements * static_cast<std::int64_t>(size_of(dtype_));
    memory_ = guarded_memory.allocate(bytes_, size_of(dtype_));
  }
  ~Argument() { guarded_memory.deallocate(memory_, bytes_); }
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;

  /// Its elements, in this memory or in a copy of it.
  View in(const View& memory) const {
    return {static_cast<char*>(memory.data()) + first_ * size_of(dtype_), dtype_, shape_, strides_,
            memory.device()};
  }
  View memory() const { return {memory_, UInt8, {bytes_}}; }
  View view() const { return in(memory()); }

 private:
  void choose_strides(bool is_irregular, bool may_broadcast, Random& random) {
    std::vector<std::size_t> order(shape_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (is_irregular && random.one_in(2)) random.shuffle(order);
    std::int64_t step = 1;
    for (const std::size_t d : order) {
      const int factor = is_irregular ? random.pick({1, 1, 1, 2, -1, may_broadcast ? 0 : -2}) : 1;
      strides_[d] = step * factor;
      if (factor != 0) step = std::abs(strides_[d]) * std::max<std::int64_t>(shape_[d], 1);
      if (is_irregular && random.one_in(4)) ++step;
    }
  }

  DType dtype_;
  Integers shape_;
  Integers strides_;
  std::int64_t first_ = 0;
  std::int64_t bytes_ = 0;
  void* memory_ = nullptr;
};

struct ScratchScope {
  explicit ScratchScope(Placement placement) {
    if (placement != Placement::OwnScratch) set_allocator(&guarded_memory);
  }
  ~ScratchScope() { set_allocator(nullptr); }
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
};

}  // namespace

std::vector<Array> inputs_for(const Trial& trial) {
  std::vector<Array> inputs;
  for (const Tensor& input : trial.program.inputs) {
    const Array drawn = draw_data(input, trial);
    const Argument argument(input, trial, /*is_input=*/true);
    copy_elements(drawn, argument.view());
    inputs.push_back(Array::copy_of(argument.view()));
  }
  return inputs;
}

bool is_broadcast(const Tensor& input, const Trial& trial) {
  const Argument argument(input, trial, /*is_input=*/true);
  const View view = argument.view();
  for (std::size_t d = 0; d < view.shape().size(); ++d) {
    if (view.strides()[d] == 0 && view.shape()[d] > 1) return view.size() > 0;
  }
  return false;
}

Outcome hostile_call(const Kernel& kernel, const Trial& trial, const std::vector<Array>& inputs,
                     Placement placement) {
  guarded_memory.placement = placement;
  std::deque<Argument> arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    arguments.emplace_back(trial.program.inputs[i], trial, /*is_input=*/true);
    copy_elements(inputs[i], arguments.back().view());
  }
  std::vector<std::size_t> outputs;
  for (const Tensor& output : trial.program.outputs) {
    const std::ptrdiff_t shared = outputs.empty() ? shared_input(trial) : -1;
    outputs.push_back(shared >= 0 ? shared : arguments.size());
    if (shared < 0) arguments.emplace_back(output, trial, /*is_input=*/false);
  }

  const bool is_gpu = kernel.device() == Device::Cuda;
  std::vector<Array> before;
  std::vector<Array> on_device;
  std::vector<View> views;
  for (const Argument& argument : arguments) {
    before.push_back(Array::copy_of(argument.memory()));
    if (is_gpu) on_device.push_back(cuda::to_device(argument.memory()));
    views.push_back(is_gpu ? argument.in(on_device.back()) : argument.view());
  }
  std::vector<View> targets;
  for (const std::size_t i : outputs) targets.push_back(views[i]);
  Outcome outcome = Outcome::of([&] {
    const ScratchScope scope(placement);
    kernel(std::span<const View>(views).first(inputs.size()), targets,
           trial.options.sizes.empty() ? trial.sizes : Sizes());
    if (is_gpu) cuda::synchronize();
    return std::vector<Array>();
  });
  // After a fault on the simulator nothing can be copied, and the judge reports that fault.
  if (is_gpu && Outcome::of([] { return cuda::synchronize(), std::vector<Array>(); }).error)
    return outcome;
  for (std::size_t i = 0; i < on_device.size(); ++i)
    cuda::copy(on_device[i], arguments[i].memory());

  const bool is_refused = outcome.error && is_about_sharing(*outcome.error);
  for (const std::size_t i : outputs) {
    const Array result = Array::copy_of(arguments[i].view());
    if (!is_refused) copy_elements(result, arguments[i].in(before[i]));
    if (!outcome.error) outcome.results.push_back(result);
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::span<const std::uint8_t> expected = before[i].values<const std::uint8_t>();
    if (!std::equal(expected.begin(), expected.end(),
                    static_cast<const std::uint8_t*>(arguments[i].memory().data())))
      throw Fault("stray write: an input has changed, or a gap in an output");
  }
  return outcome;
}

}  // namespace texc::fuzz
