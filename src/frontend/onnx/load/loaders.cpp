#include "frontend/onnx/load/loaders.h"

#include <algorithm>

#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/shape_limits.h"
#include "frontend/onnx/load/size_formulas.h"
#include "ir/typing.h"

namespace texc::onnx_io {
namespace {

void expect_few(std::size_t count, std::string_view role) {
  if (count > 2 * max_inner_rank) fail("{} has {} values, which is too many", role, count);
}

}  // namespace

Load as_operator(const char* op) {
  return [op](const OnnxNode& node) { return Tensors{node.apply(op, all_inputs(node))}; };
}

Tensors all_inputs(const OnnxNode& node) {
  Tensors inputs{node.input(0)};
  for (std::size_t i = 1; i < node.input_count(); ++i) inputs.push_back(node.input(i));
  return inputs;
}

Load broadcasting(const char* op, int skip) {
  return [=](const OnnxNode& node) {
    return Tensors{node.apply(op, stretched(node, all_inputs(node), skip))};
  };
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

std::vector<Expr> elements_of(const OnnxNode& node, std::size_t input) {
  return node.reading().graph.arithmetic().elements(node.input(input));
}

Expr only_element(const OnnxNode& node, std::size_t input) {
  const std::vector<Expr> elements = elements_of(node, input);
  if (elements.size() != 1) {
    fail("\"{}\" must have one element, but has {}", node.input(input).name(), elements.size());
  }
  return elements.front();
}

Expr size_of(const OnnxNode& node, const Expr& element) {
  return node.reading().graph.arithmetic().size_of(element, node.name() + "_size");
}

Expr only_size(const OnnxNode& node, std::size_t input) {
  return size_of(node, only_element(node, input));
}

double number_known(const Expr& element, std::string_view role) {
  if (ir::is_const(element)) return ir::number_in(element);
  throw Error(
      fmt::format("{} must be known when the model is loaded, but is {}", role, to_string(element)),
      advice_on(element));
}

Tensor scalar_input(const OnnxNode& node, std::size_t input) {
  return reshaped(node, node.input(input), {});
}

std::optional<double> number_in(const Tensor& x) {
  const ir::Stage& stage = *x.stage();
  if (stage.kind != ir::StageKind::Compute || !ir::is_const(stage.values[x.output()]))
    return std::nullopt;
  return ir::number_in(stage.values[x.output()]);
}

DType type_attribute(const OnnxNode& node, std::string_view attribute, DType fallback) {
  const std::int64_t number = node.integer(attribute, 0);
  return number == 0 ? fallback : dtype_for(number, fmt::format("its attribute {}", attribute));
}

Tensors apply_all(const OnnxNode& node, std::string_view op, const Tensors& inputs,
                  const Attributes& attributes, std::size_t results) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < results; ++i) names.push_back(node.name(i));
  return apply_operator(op, inputs, attributes, names);
}

Shape size_list(const OnnxNode& node, std::size_t input) {
  Shape sizes = node.sizes(input);
  expect_few(sizes.size(), node.input(input).name());
  return sizes;
}

Integers constants_in(const Shape& sizes, std::string_view role) {
  Integers values;
  for (const Expr& size : sizes) {
    const std::optional<std::int64_t> value = to_integer(size);
    if (!value) {
      throw Error(fmt::format("{} cannot be symbolic, but is {}", role, to_string(size)),
                  advice_on(size));
    }
    values.push_back(*value);
  }
  return values;
}

std::optional<Integers> axes_given(const OnnxNode& node, std::size_t input, int moved) {
  if (node.opset() >= moved) {
    if (!node.has_input(input)) return std::nullopt;
    return constants_in(size_list(node, input), "an axis");
  }
  if (!node.has("axes")) return std::nullopt;
  expect_few(node.integers("axes").size(), "axes");
  return node.integers("axes");
}

void ignore_attribute(const OnnxNode& node, std::string_view attribute) { node.has(attribute); }

bool has_since(const OnnxNode& node, std::string_view attribute, int since) {
  return node.opset() >= since && node.has(attribute);
}

std::int64_t integer_since(const OnnxNode& node, std::string_view attribute, int since,
                           std::int64_t fallback) {
  return has_since(node, attribute, since) ? node.integer(attribute) : fallback;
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

}  // namespace texc::onnx_io
