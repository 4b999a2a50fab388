#pragma once

// Programs of any depth or length.

#include <functional>

#include "texc/texc.h"

namespace texc::test {

/// Y[i] is `step` applied `count` times to X[i], for 4 elements.
inline Program nested(int count, const std::function<Expr(const Expr& so_far, const Expr& x)>& step,
                      DType dtype = Float32) {
  const Tensor X = placeholder({4}, dtype, "X");
  const Axis i = axis(4, "i");
  Expr value = X(i);
  for (int level = 0; level < count; ++level) value = step(value, X(i));
  return {{X}, {compute({i}, value, "Y")}};
}

/// Y[i] is `terms` times X[i], added one by one.
inline Program long_sum(int terms) { return nested(terms - 1, std::plus()); }

/// `count` stages over 4 elements, each of which `step` makes from the one before.
inline Program chain(int count, const std::function<Tensor(const Tensor&)>& step) {
  const Tensor X = placeholder({4}, Float32, "X");
  Tensor last = X;
  for (int stage = 0; stage < count; ++stage) last = step(last);
  return {{X}, {last}};
}

inline Tensor plus_one(const Tensor& before) {
  return compute(before.shape(), [&](const Expr& i) { return before(i) + 1; });
}

inline constexpr std::array<float, 4> one_to_four{1, 2, 3, 4};

/// The last element that the program computes from 1, 2, 3 and 4.
inline float last_result(const Program& program) {
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = program.schedule});
  return kernel.run({view(one_to_four.data(), {4})}).at(0).values<float>().back();
}

}  // namespace texc::test
