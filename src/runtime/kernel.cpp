#include "texc/kernel.h"

#include "base/small_buffer.h"
#include "runtime/binding.h"
#include "runtime/cuda/call.h"
#include "runtime/dense_arguments.h"
#include "runtime/executable.h"

namespace texc {
namespace {

using Views = std::span<const View>;

/// Enough for all but whole models, whose calls do not notice an allocation.
constexpr std::size_t usual_buffers = 64;

void launch(const runtime::Code& code, Views inputs, Views outputs, const std::int64_t* sizes) {
  runtime::with_dense_arguments(inputs, outputs, [&](Views dense_inputs, Views dense_outputs) {
    const SmallBuffer<void*, usual_buffers> buffers(inputs.size() + outputs.size() +
                                                    code.constants.size());
    void** next = buffers.data();
    for (const View& input : dense_inputs) *next++ = input.data();
    for (const View& output : dense_outputs) *next++ = output.data();
    for (const Array& constant : code.constants) *next++ = constant.data();
    code.run(buffers.data(), sizes);
  });
}

}  // namespace

void Kernel::operator()(List<View> inputs, List<View> outputs, const Sizes& sizes) const {
  const runtime::Binding binding(executable_->signature, inputs, outputs, sizes);
  if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs, outputs);
  launch(executable_->code, inputs, outputs, binding.sizes());
}

std::vector<Array> Kernel::run(List<View> inputs, const Sizes& sizes) const {
  const runtime::Binding binding(executable_->signature, inputs, sizes);
  if (executable_->cuda) return runtime::cuda::call(*executable_, binding, inputs);
  std::vector<Array> results = binding.new_outputs();
  launch(executable_->code, inputs, std::vector<View>(results.begin(), results.end()),
         binding.sizes());
  return results;
}

}  // namespace texc
