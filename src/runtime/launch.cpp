#include "runtime/launch.h"

namespace texc::runtime {

void launch_in_phases(const Code& code, std::span<const View> inputs, Binding& binding,
                      Outputs& outputs) {
  with_dense_arguments(inputs, {}, [&](std::span<const View> dense_inputs, auto /*none*/) {
    std::vector<void*> buffers;
    for (const View& input : dense_inputs) buffers.push_back(input.data());
    buffers.resize(inputs.size() + outputs.size());
    for (const Array& constant : code.constants) buffers.push_back(constant.data());

    std::vector<std::pair<Array, View>> copies;
    const auto place = [&](std::size_t output, const View& view) {
      buffers[inputs.size() + output] =
          view.dense() ? view.data()
                       : copies.emplace_back(Array(view.dtype(), view.shape()), view).first.data();
    };
    outputs.place(place);
    const Code::SizeTaker take = [&](std::size_t size, std::int64_t value) {
      binding.take_computed_size(size, value);
      outputs.place(place);
    };
    code.run(buffers.data(), binding.sizes(), &take);
    for (const auto& [dense, view] : copies) copy_elements(dense, view);
  });
}

}  // namespace texc::runtime
