#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/strided_copy.h"
#include "texc/view.h"

namespace texc::runtime {

inline bool all_dense(std::span<const View> views) {
  return std::ranges::all_of(views, [](const View& view) { return view.dense(); });
}

/// Calls `function(inputs, outputs)` with dense arguments: any other goes through a temporary
/// array.
template <typename Function>
void with_dense_arguments(std::span<const View> inputs, std::span<const View> outputs,
                          Function function) {
  if (all_dense(inputs) && all_dense(outputs)) return function(inputs, outputs);

  std::vector<Array> temporaries;
  std::vector<View> dense_inputs(inputs.begin(), inputs.end());
  std::vector<View> dense_outputs(outputs.begin(), outputs.end());
  for (View& input : dense_inputs) {
    if (!input.dense()) input = temporaries.emplace_back(Array::copy_of(input));
  }
  for (View& output : dense_outputs) {
    if (!output.dense()) output = temporaries.emplace_back(output.dtype(), output.shape());
  }
  function(std::span<const View>(dense_inputs), std::span<const View>(dense_outputs));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].dense()) copy_elements(dense_outputs[i], outputs[i]);
  }
}

}  // namespace texc::runtime
