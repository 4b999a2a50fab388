#include "texc/kernel.h"

#include "base/entry_point.h"
#include "driver/call_versions.h"
#include "runtime/binding.h"
#include "runtime/cuda/call.h"
#include "runtime/executable.h"
#include "runtime/launch.h"

namespace texc {
namespace {

/// `f()`, with stack enough for compiled code, which keeps small buffers there. Changing stacks
/// takes as long as a hundred calls, so a stack of unknown size is taken to be large enough.
template <typename F>
auto with_call_stack(F f) {
  constexpr std::size_t stack_needed = 256 << 10;
  return reporting_memory([&] {
    return stack_left().value_or(stack_needed) >= stack_needed ? f() : with_stack(stack_needed, f);
  });
}

/// Runs the version that is made for this call, if there is one, or else the `general` code.
void launch(const runtime::Executable& general, const runtime::Binding& binding, List<View> inputs,
            List<View> outputs) {
  if (general.versions) {
    if (const auto call = general.versions->choose(general, binding, inputs, outputs)) {
      const runtime::Binding own(call->version->signature, call->inputs, outputs, call->sizes);
      return runtime::launch(call->version->code, call->inputs, outputs, own.sizes());
    }
  }
  runtime::launch(general.code, inputs, outputs, binding.sizes());
}

}  // namespace

Sizes Kernel::operator()(List<View> inputs, List<View> outputs, const Sizes& sizes) const {
  Sizes computed;
  with_call_stack([&] {
    const std::size_t limit = executable_->versions ? driver::CallVersions::least_bytes : SIZE_MAX;
    if (sizes.empty() && executable_->fast_call.run(executable_->code, inputs, outputs, limit))
      return;
    const runtime::Signature& signature = executable_->signature;
    runtime::Binding binding(signature, inputs, outputs, sizes);
    if (executable_->cuda) {
      runtime::cuda::call(*executable_, binding, inputs, outputs);
    } else if (signature.computes_sizes()) {
      runtime::Outputs places(signature, binding, outputs);
      runtime::launch_in_phases(executable_->code, inputs, binding, places);
    } else {
      launch(*executable_, binding, inputs, outputs);
    }
    computed = binding.computed_sizes();
  });
  return computed;
}

std::vector<Array> Kernel::run(List<View> inputs, const Sizes& sizes) const {
  return with_call_stack([&] {
    const runtime::Signature& signature = executable_->signature;
    runtime::Binding binding(signature, inputs, sizes);
    if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs);
    runtime::Outputs outputs(signature, binding, inputs, runtime::host_array);
    if (signature.computes_sizes()) {
      runtime::launch_in_phases(executable_->code, inputs, binding, outputs);
    } else {
      launch(*executable_, binding, inputs, outputs.place_all());
    }
    return std::move(outputs).finish(copy_elements);
  });
}

}  // namespace texc
