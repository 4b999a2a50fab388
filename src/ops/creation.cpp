#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Tensors full(const Call& call) {
  const Expr value = ir::simplify(cast(call.number("value"), call.type("dtype")));
  return {filled(call.sizes("shape"), value, call.name())};
}

Tensors range(const Call& call) {
  const DType dtype = call.type("dtype");
  if (dtype == Bool || is_complex(dtype)) fail("a range cannot be {}", to_string(dtype));
  return {tabulate({call.size("length")}, call.name(), [&](const Indices& at) {
    const auto wide = [&](const Expr& x) { return widened(x, dtype); };
    const Expr value = wide(call.number("start")) + wide(at[0]) * wide(call.number("step"));
    return cast(ir::simplify(value), dtype);
  })};
}

Tensors one_hot(const Call& call) {
  const Tensor& labels = call.input(0);
  expect_integers(labels);
  const int d = dimension(call.integer("axis"), labels.rank() + 1);
  const Shape shape = inserted(labels.shape(), d, call.size("classes"));
  return {tabulate(shape, call.name(), [&](const Indices& at) {
    return cast(cast(labels(without(at, d)), Int64) == at[d], call.type("dtype"));
  })};
}

}  // namespace

std::vector<Operator> creation_operators() {
  return {
      {"full",
       "One value in every element.",
       {},
       {{"shape", Kind::Sizes}, {"value", Kind::Number}, {"dtype", Kind::Type, Float32}},
       full},
      {"range",
       "The vector whose element i is start + i * step.",
       {},
       {{"length", Kind::Size},
        {"start", Kind::Number, 0},
        {"step", Kind::Number, 1},
        {"dtype", Kind::Type, Int64}},
       range},
      {"one_hot",
       "1 at each label along a new axis, and 0 elsewhere.",
       {"labels"},
       {{"classes", Kind::Size}, {"axis", Kind::Integer, -1}, {"dtype", Kind::Type, Float32}},
       one_hot},
  };
}

}  // namespace texc::ops
