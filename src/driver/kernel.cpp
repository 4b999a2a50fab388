#include "texc/kernel.h"

#include "base/entry_point.h"
#include "runtime/binding.h"
#include "runtime/cuda/call.h"
#include "runtime/executable.h"
#include "runtime/launch.h"

namespace texc {
namespace {

/// Compiled code keeps small buffers on the stack. One that is not known to be too small serves,
/// since changing stacks takes as long as a hundred calls.
template <typename F>
auto as_call(F f) {
  constexpr std::size_t stack_needed = 256 << 10;
  return reporting_memory([&] {
    return stack_left().value_or(stack_needed) >= stack_needed ? f() : with_stack(stack_needed, f);
  });
}

}  // namespace

void Kernel::operator()(List<View> inputs, List<View> outputs, const Sizes& sizes) const {
  as_call([&] {
    if (sizes.empty() && executable_->fast_call.run(executable_->code, inputs, outputs)) return;
    const runtime::Binding binding(executable_->signature, inputs, outputs, sizes);
    if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs, outputs);
    runtime::launch(executable_->code, inputs, outputs, binding.sizes());
  });
}

std::vector<Array> Kernel::run(List<View> inputs, const Sizes& sizes) const {
  return as_call([&] {
    const runtime::Binding binding(executable_->signature, inputs, sizes);
    if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs);
    std::vector<Array> results = binding.new_outputs();
    runtime::launch(executable_->code, inputs, std::vector<View>(results.begin(), results.end()),
                    binding.sizes());
    return results;
  });
}

}  // namespace texc
