#include "texc/kernel.h"

#include "runtime/binding.h"
#include "runtime/cuda/call.h"
#include "runtime/executable.h"
#include "runtime/launch.h"

namespace texc {

void Kernel::operator()(List<View> inputs, List<View> outputs, const Sizes& sizes) const {
  if (sizes.empty() && executable_->usual_call.run(executable_->code, inputs, outputs)) return;
  const runtime::Binding binding(executable_->signature, inputs, outputs, sizes);
  if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs, outputs);
  runtime::launch(executable_->code, inputs, outputs, binding.sizes());
}

std::vector<Array> Kernel::run(List<View> inputs, const Sizes& sizes) const {
  const runtime::Binding binding(executable_->signature, inputs, sizes);
  if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs);
  std::vector<Array> results = binding.new_outputs();
  runtime::launch(executable_->code, inputs, std::vector<View>(results.begin(), results.end()),
                  binding.sizes());
  return results;
}

}  // namespace texc
