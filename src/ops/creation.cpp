#include "ir/simplify.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Tensors full(const Call& call) {
  const Expr value = ir::simplify(cast(call.number("value"), call.type("dtype")));
  return {compute(axes_of(call.sizes("shape")), value, call.name())};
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
  };
}

}  // namespace texc::ops
