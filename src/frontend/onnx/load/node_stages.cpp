#include "frontend/onnx/load/node_stages.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/operator_call.h"
#include "ir/stage.h"
#include "ir/typing.h"
#include "texc/maths.h"

namespace texc::onnx_io {

Tensors apply_all(const OnnxNode& node, std::string_view op, const Tensors& inputs,
                  const Attributes& attributes, std::size_t results) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < results; ++i) names.push_back(node.name(i));
  return apply_operator(op, inputs, attributes, names);
}

Tensors stretched(const OnnxNode& node, Tensors tensors, int skip) {
  const auto may_stretch = [](const Expr& extent) {
    return extent->op == ir::Op::Var && !ir::is_computed_size(extent);
  };
  for (int from_end = skip + 1; from_end <= std::ranges::max(tensors, {}, &Tensor::rank).rank();
       ++from_end) {
    const auto extent_of = [&](const Tensor& x) {
      return x.rank() < from_end ? ir::make_index(1) : x.shape().end()[-from_end];
    };
    Expr common = ir::make_index(1);
    for (const Tensor& x : tensors) {
      const Expr own = extent_of(x);
      if (ops::is_constant(own, 1) || own.same_as(common)) continue;
      if (ops::is_constant(common, 1) || (may_stretch(common) && !may_stretch(own))) {
        common = own;
      } else if (may_stretch(common)) {
        // One order for all nodes, so that their results have the same formula.
        const auto& [first, second] = std::minmax(
            common, own, [](const Expr& a, const Expr& b) { return a->rank < b->rank; });
        common = select(first == 1, second, first);
      }
    }
    for (Tensor& x : tensors) {
      const Expr own = extent_of(x);
      if (!may_stretch(own) || own.same_as(common)) continue;
      const int d = x.rank() - from_end;
      ir::require(
          own == common || own == 1,
          fmt::format(
              "\"{}\" has the extent {{}} in dimension {}, which does not broadcast to {{}}",
              x.name(), d),
          {own, common});
      x = ops::tabulate(ops::with(x.shape(), d, common), node.name(), [&](const Indices& at) {
        return x(ops::with(at, d, minimum(at[d], own - 1)));
      });
    }
  }
  return tensors;
}

Tensor cast_to(const OnnxNode& node, const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : node.apply("cast", {x}, {{"dtype", dtype}});
}

Tensor reshaped(const OnnxNode& node, const Tensor& x, const Shape& shape) {
  return ir::same(x.shape(), shape) ? x : node.apply("reshape", {x}, {{"shape", shape}});
}

Tensor transposed(const OnnxNode& node, const Tensor& x, const Integers& order) {
  return node.apply("transpose", {x}, {{"perm", order}});
}

Tensor part_along(const OnnxNode& node, const Tensor& x, int d, const Expr& start,
                  const Expr& count) {
  return ops::tabulate(ops::with(x.shape(), d, count), node.name(),
                       [&](const Indices& at) { return x(ops::with(at, d, start + at[d])); });
}

Tensor filled(const OnnxNode& node, const Shape& shape, const Expr& value, DType dtype) {
  return node.apply("full", {}, {{"shape", shape}, {"value", value}, {"dtype", dtype}});
}

std::optional<double> number_in(const Tensor& x) {
  const ir::Stage& stage = *x.stage();
  if (stage.kind != ir::StageKind::Compute || !ir::is_const(stage.values[x.output()]))
    return std::nullopt;
  return ir::number_in(stage.values[x.output()]);
}

}  // namespace texc::onnx_io
