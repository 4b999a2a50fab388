// Operators that only move elements.

#include <algorithm>

#include "base/size_limits.h"
#include "frontend/onnx/load/loaders.h"
#include "frontend/onnx/load/shape_limits.h"
#include "frontend/onnx/load/size_formulas.h"
#include "ir/node.h"
#include "ir/operator_call.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// Where a whole shape is data, so is which of its extents are 0 or -1.
Shape shape_for_reshape(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  std::vector<Expr> extents = elements_of(node, 1);
  const auto is_given = [&](const Expr& e) {
    return e->op == ir::Op::Read && ir::tensor_of(e).stage()->kind == ir::StageKind::Placeholder;
  };
  if (extents.size() > max_inner_rank || std::ranges::none_of(extents, is_given))
    return size_list(node, 1);
  Expr others = 1;
  for (std::size_t d = 0; d < extents.size(); ++d) {
    if (d < x.shape().size() && integer_since(node, "allowzero", 14) == 0)
      extents[d] = select(extents[d] == 0, x.shape()[d], extents[d]);
    others = others * select(extents[d] == -1, 1, extents[d]);
  }
  for (Expr& extent : extents)
    extent = size_of(
        node,
        ir::simplify(select(extent == -1, floordiv(ops::product_of(x.shape()), others), extent)));
  return extents;
}

Tensors load_reshape(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  Shape shape = shape_for_reshape(node);
  // Spelled as the input spells it, an extent costs no divisions. Each call checks that it is
  // equal.
  for (Expr& formula : shape) {
    const auto is_meant = [&](const Expr& extent) {
      return !ir::is_const(extent) && seems_equal(formula, extent);
    };
    if (ir::collect({formula}, ir::Op::FloorDiv).empty() || ir::position(x.shape(), formula) >= 0)
      continue;
    if (const auto extent = std::ranges::find_if(x.shape(), is_meant); extent != x.shape().end()) {
      ir::require(
          formula == *extent,
          fmt::format("\"{}\" has an extent of {{}}, where its input has {{}}", node.name()),
          {formula, *extent});
      formula = *extent;
    }
  }
  // Unless it is allowed, a 0 stands for the input's extent.
  const bool copies = integer_since(node, "allowzero", 14) == 0;
  for (std::size_t d = 0; copies && d < std::min(shape.size(), x.shape().size()); ++d) {
    if (ops::is_constant(shape[d], 0)) shape[d] = x.shape()[d];
    if (ir::provably_equal(shape[d], x.shape()[d])) continue;
    ir::require(shape[d] != 0 || x.shape()[d] == 0,
                fmt::format("\"{}\" is empty in dimension {}, which Reshape takes to mean {{}}",
                            node.name(), d),
                {x.shape()[d]});
  }
  return {node.apply("reshape", {x}, {{"shape", shape}})};
}

Tensors load_flatten(const OnnxNode& node) {
  return {node.apply("flatten", {node.input(0)}, {{"axis", node.integer("axis", 1)}})};
}

Tensors load_squeeze(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  if (const std::optional<Integers> axes = axes_given(node, 1, 13); axes && !axes->empty()) {
    return {node.apply("squeeze", {x}, {{"axis", *axes}})};
  }
  for (const Expr& extent : x.shape()) {
    if (to_integer(extent)) continue;
    ir::require(extent != 1,
                fmt::format("{} must be fixed when the model is loaded to be 1, as Squeeze then "
                            "gives \"{}\" fewer dimensions",
                            to_string(extent), node.name()),
                {});
  }
  return {node.apply("squeeze", {x})};
}

Tensors load_unsqueeze(const OnnxNode& node) {
  const std::optional<Integers> axes = axes_given(node, 1, 13);
  if (!axes) fail("it needs axes");
  return {node.apply("unsqueeze", {node.input(0)}, {{"axis", *axes}})};
}

Tensors load_transpose(const OnnxNode& node) {
  const Attribute order = node.has("perm") ? Attribute(node.integers("perm")) : Attribute();
  return {node.apply("transpose", {node.input(0)}, {{"perm", order}})};
}

/// The input and the shape broadcast to each other.
Tensors load_expand(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  Shape shape = size_list(node, 1);
  if (shape.size() < x.shape().size()) shape.insert(shape.begin(), x.rank() - shape.size(), 1);
  for (int d = -x.rank(); d < 0; ++d) {
    if (!ops::is_constant(x.shape().end()[d], 1) && ops::is_constant(shape.end()[d], 1)) {
      shape.end()[d] = x.shape().end()[d];
    }
  }
  const Tensors both = stretched(node, {x, filled(node, shape, 0, Bool)});
  return {node.apply("broadcast_to", {both[0]}, {{"shape", both[1].shape()}})};
}

Tensors load_tile(const OnnxNode& node) {
  const Shape repeats = size_list(node, 1);
  const Tensor& x = node.input(0);
  for (std::size_t d = 0; d < std::min(repeats.size(), x.shape().size()); ++d) {
    std::int64_t extent = 0;
    if (__builtin_mul_overflow(to_integer(repeats[d]).value_or(0),
                               to_integer(x.shape()[d]).value_or(0), &extent)) {
      fail("its result is too large");
    }
  }
  return {node.apply("tile", {x}, {{"repeats", repeats}})};
}

Tensors load_concat(const OnnxNode& node) {
  return {node.apply("concat", all_inputs(node), {{"axis", node.integer("axis")}})};
}

Shape split_sizes(const OnnxNode& node, const Expr& extent) {
  if (node.opset() < 13 && node.has("split")) {
    const Integers sizes = node.integers("split");
    return {sizes.begin(), sizes.end()};
  }
  if (node.opset() >= 13 && node.has_input(1)) return node.sizes(1);
  const auto count = static_cast<std::int64_t>(node.output_count());
  if (node.opset() < 18) {
    ir::require(extent % count == 0, "an extent of {} cannot be split into {} equal parts",
                {extent, count});
    Shape sizes(count, floordiv(extent, count));
    return sizes;
  }
  if (node.integer("num_outputs", count) != count) {
    fail("num_outputs is {}, but it has {}", node.integer("num_outputs"), count);
  }
  Shape sizes(count, floordiv(extent + (count - 1), count));
  sizes.back() = extent - sizes.front() * (count - 1);
  return sizes;
}

Tensors load_split(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const int d = ops::dimension(node.integer("axis", 0), x.rank());
  const Shape sizes = split_sizes(node, x.shape()[d]);
  if (sizes.size() != node.output_count()) {
    fail("it has {} for {}", counted(sizes.size(), "size", "sizes"),
         counted(node.output_count(), "output", "outputs"));
  }
  return apply_all(node, "split", {x}, {{"sizes", sizes}, {"axis", d}}, sizes.size());
}

/// Going backwards from before the first element, ONNX takes that element, and Python does not.
Expr within_extent(const Expr& start, const Expr& extent) {
  // The ends of `int64` stay out of formulas, which they would overflow.
  const std::optional<std::int64_t> value = to_integer(start);
  if (value && *value >= -1) return start;
  return value && *value <= -max_elements ? 0 : maximum(start, -extent);
}

/// A slice whose bounds are data. If its length is a number even so, as in `x[i : i + 1]`, it must
/// lie within the tensor.
Tensor sliced_by_data(const OnnxNode& node, const Tensor& x, int d, const Expr& start,
                      const Expr& end, std::int64_t step) {
  if (step == 0) fail("a step is 0");
  const Expr& extent = x.shape()[d];
  const auto from_start = [&](const Expr& bound) {
    return ir::simplify(select(bound < 0, bound + extent, cast(bound, Int64)));
  };
  const Expr low = step > 0 ? 0 : -1;
  const Expr first = ir::simplify(clamp(from_start(start), 0, extent + low));
  const bool is_window = step > 0 && end->op == ir::Op::Add && end->operands[0].same_as(start) &&
                         ir::is_const(end->operands[1]);
  const Expr span =
      is_window ? end->operands[1] : clamp(from_start(end), low, extent + low) - first;
  const Expr length = size_of(node, ir::simplify(maximum(-floordiv(-span, step), 0)));
  return ops::tabulate(ops::with(x.shape(), d, length), node.name(), [&](const Indices& at) {
    return x(ops::with(at, d, first + at[d] * step));
  });
}

Tensors load_slice(const OnnxNode& node) {
  Tensor x = node.input(0);
  const auto bounds = [&](const char* attribute, std::size_t input) {
    if (node.opset() >= 10) {
      ops::expect_integers(node.input(input));
      Shape elements = elements_of(node, input);
      for (Expr& bound : elements) bound = bound->reads_memory ? bound : size_of(node, bound);
      return elements;
    }
    const Integers values = node.integers(attribute);
    return Shape(values.begin(), values.end());
  };
  Shape starts = bounds("starts", 1);
  const Integers axes = axes_given(node, 3, 10).value_or(ops::axis_range(0, std::ssize(starts)));
  Integers steps = node.opset() >= 10 && node.has_input(4)
                       ? constants_in(size_list(node, 4), "a step")
                       : Integers(starts.size(), 1);
  Shape ends = bounds("ends", 2);
  for (std::size_t i = 0; i < std::min({starts.size(), ends.size(), axes.size(), steps.size()});
       ++i) {
    const int d = ops::dimension(axes[i], x.rank());
    if (starts[i]->reads_memory || ends[i]->reads_memory) {
      x = sliced_by_data(node, x, d, starts[i], ends[i], std::exchange(steps[i], 1));
      starts[i] = 0;
      ends[i] = x.shape()[d];
    }
    if (steps[i] < 0) starts[i] = within_extent(starts[i], x.shape()[d]);
  }
  return {node.apply("slice", {x},
                     {{"start", starts}, {"stop", ends}, {"axis", axes}, {"step", steps}})};
}

/// All beginnings and then all ends, for every dimension.
Shape pads_of(const OnnxNode& node) {
  const int rank = node.input(0).rank();
  const Integers listed = node.opset() < 11 ? node.integers("pads") : Integers();
  const Shape pads = node.opset() < 11 ? Shape(listed.begin(), listed.end()) : size_list(node, 1);
  const Integers axes = node.opset() >= 18 && node.has_input(3)
                            ? constants_in(size_list(node, 3), "an axis")
                            : ops::axis_range(0, rank);
  if (pads.size() != 2 * axes.size()) {
    fail("it has {} pads, but needs {}", pads.size(), 2 * axes.size());
  }
  Shape all(2 * rank, 0);
  const std::vector<int> padded = ops::dimensions(axes, rank);
  for (std::size_t i = 0; i < padded.size(); ++i) {
    all[padded[i]] = pads[i];
    all[rank + padded[i]] = pads[padded.size() + i];
  }
  return all;
}

Tensors load_pad(const OnnxNode& node) {
  Tensors inputs{node.input(0)};
  Shape pads = pads_of(node);
  const std::string mode = node.text("mode", "constant");
  const auto pad = [&](const Shape& amounts, Attributes attributes) {
    const int rank = inputs[0].rank();
    attributes.insert(attributes.end(), {{"before", ops::part_of(amounts, 0, rank)},
                                         {"after", ops::part_of(amounts, rank)}});
    return node.apply("pad", inputs, attributes);
  };
  // What is cropped is gone before the rest is reflected or wrapped.
  const auto grows = [](const Expr& amount) { return ir::Simplifier().proves(amount >= 0); };
  if (mode != "constant" && !std::ranges::all_of(pads, grows)) {
    Shape crops;
    for (Expr& amount : pads)
      crops.push_back(minimum(std::exchange(amount, maximum(amount, 0)), 0));
    inputs[0] = pad(crops, {});
  }
  if (node.opset() >= 11 && node.has_input(2)) inputs.push_back(node.input(2));
  const double value = node.opset() < 11 ? node.number("value", 0) : 0;
  return {pad(pads, {{"mode", mode}, {"value", value == 0 ? Expr(0) : constant(value, Float32)}})};
}

Tensors load_trilu(const OnnxNode& node) {
  return {node.apply(node.integer("upper", 1) != 0 ? "triu" : "tril", all_inputs(node))};
}

Tensors load_center_crop_pad(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Shape wanted = size_list(node, 1);
  const std::vector<int> axes = ops::dimensions(
      node.has("axes") ? node.integers("axes") : ops::axis_range(0, x.rank()), x.rank());
  if (wanted.size() != axes.size())
    fail("it has {} extents for {} axes", wanted.size(), axes.size());
  Shape before(x.rank(), 0);
  Shape after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Expr growth = wanted[i] - x.shape()[axes[i]];
    before[axes[i]] = floordiv(maximum(growth, 0), 2) - floordiv(maximum(-growth, 0), 2);
    after[axes[i]] = growth - before[axes[i]];
  }
  return {node.apply("pad", {x}, {{"before", before}, {"after", after}})};
}

Tensors load_reverse_sequence(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Tensor& lengths = node.input(1);
  ops::expect_integers(lengths);
  ops::expect_rank(lengths, 1);
  const std::vector<int> axes =
      ops::dimensions({node.integer("batch_axis", 1), node.integer("time_axis", 0)}, x.rank());
  return {ops::tabulate(x.shape(), node.name(), [&](const Indices& at) {
    const Expr length = lengths(at[axes[0]]);
    const Expr& t = at[axes[1]];
    return x(ops::with(at, axes[1], select(t < length, length - 1 - t, t)));
  })};
}

}  // namespace

std::vector<OnnxLoader> movement_loaders() {
  return {
      {"Concat", 4, load_concat},
      {"Expand", 8, load_expand},
      {"Flatten", 1, load_flatten},
      {"Pad", 2, load_pad},
      {"Reshape", 5, load_reshape},
      {"Slice", 1, load_slice},
      {"Split", 2, load_split},
      {"Squeeze", 1, load_squeeze},
      {"Tile", 6, load_tile},
      {"Transpose", 1, load_transpose},
      {"Trilu", 14, load_trilu},
      {"Unsqueeze", 1, load_unsqueeze},
      {"CenterCropPad", 18, load_center_crop_pad},
      {"ReverseSequence", 10, load_reverse_sequence},
  };
}

}  // namespace texc::onnx_io
