#pragma once

// Stages that read their own earlier elements. docs/recurrences.md explains them.

#include <string>
#include <utility>
#include <vector>

#include "texc/tensor.h"

namespace texc {

/// Stands for a tensor that is yet to be defined, so that stages can read it already.
Tensor state(const Shape& shape, DType dtype = Float32, std::string name = "state");

/// Makes each of `states` mean the tensor at its position in `definitions`, and returns those
/// tensors. An element may depend on others of its own tensor, if they are provably earlier along
/// some axis, forwards or backwards. Otherwise `build` reports the read that is not.
std::vector<Tensor> recurrence(const std::vector<Tensor>& states,
                               const std::vector<Tensor>& definitions);

/// A recurrence of one stage. `body` takes the tensor itself, and then its indices as in `compute`.
template <typename Body>
Tensor recurrence(const Shape& shape, DType dtype, Body body, std::string name = "recurrence") {
  const Tensor self = state(shape, dtype, name);
  const auto element = [&](const auto&... index) -> decltype(body(self, index...)) {
    return body(self, index...);
  };
  return recurrence({self}, {compute(shape, element, std::move(name))}).front();
}

/// A recurrence along dimension 0, in TVM's form. Each result starts with the rows of its `initial`
/// and goes on with those of its `update`, which reads earlier rows through the placeholder in
/// `states`. The stages between the two are evaluated only after the initial rows.
std::vector<Tensor> scan(const std::vector<Tensor>& initial, const std::vector<Tensor>& updates,
                         const std::vector<Tensor>& states, std::vector<std::string> names);

}  // namespace texc
