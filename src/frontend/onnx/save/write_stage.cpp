#include "frontend/onnx/save/write_stage.h"

#include <limits>

#include "base/diagnostics.h"
#include "frontend/onnx/save/plain_forms.h"
#include "frontend/onnx/save/write_reduction.h"
#include "ir/simplify.h"
#include "ops/shapes.h"
#include "texc/maths.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

const char* reduction_name(ReducerKind kind) {
  using enum ReducerKind;
  if (kind == Sum || kind == Prod) return kind == Sum ? "add" : "mul";
  return kind == Max || kind == Any ? "max" : "min";
}

/// `e` with the fixed sizes put in, and with axes of its own for each reduction, so that they can
/// be replaced without meeting another's.
Expr prepared(ExpressionWriter& writer, const Expr& e) {
  return rewrite(writer.with_fixed_sizes(e), [](const Expr& part) {
    if (part->op != Op::Reduce) return part;
    Substitution fresh;
    for (const Axis& axis : Reduction::of(part).axes) {
      fresh[axis] = make_variable(name_of(axis), Variable::Kind::Axis);
    }
    return substitute(part, std::move(fresh));
  });
}

std::string write_map(ExpressionWriter& writer, const std::vector<Axis>& axes,
                      const Expr& element) {
  Variables own;
  Substitution renamed;
  for (const Axis& axis : axes)
    own.push_back(renamed[axis] = writer.add_axis(name_of(axis), writer.fixed(axis.hi())));
  return writer.expanded(
      writer.evaluate(substitute(prepared(writer, element), std::move(renamed)), false), own);
}

std::string write_scan(ExpressionWriter& writer, const Stage& stage) {
  GraphBuilder& graph = writer.graph();
  const Expr& value = stage.values[0];
  if (stage.combiner->kind == ReducerKind::Sum) {
    const DType working = working_type(value.dtype(), true);
    const std::string terms = write_map(writer, stage.axes, cast(value, working));
    return graph.cast(graph.add("CumSum", {terms, writer.scalar(stage.along)}), working,
                      value.dtype());
  }
  const Axis& along = stage.axes[stage.along];
  const Axis earlier = reduce_axis(0, along + 1);
  const Reduction so_far{
      stage.combiner, {earlier}, {substitute(prepared(writer, value), {{along, earlier}})}, true};
  return write_map(writer, stage.axes, so_far.result(0));
}

Tensor top_positions(ExpressionWriter& writer, const Tensor& keys, const Expr& count,
                     bool is_descending) {
  GraphBuilder& graph = writer.graph();
  Tensor positions =
      placeholder(ops::with(keys.shape(), keys.rank() - 1, count), Int64, "positions");
  const Names top = graph.add("TopK", {graph.value(keys), writer.sizes({count})},
                              {{"largest", is_descending ? 1 : 0}}, 2);
  graph.define(positions, top.back());
  return positions;
}

/// A `float64` or an `int64` that sorts as `e` does, with NaN the greatest. `e` is no `float64`.
Expr sort_key(const Expr& e) {
  using Limits = std::numeric_limits<double>;
  if (e.dtype() == Float32)
    return select(isnan(e), constant(Limits::infinity(), Float64),
                  minimum(cast(e, Float64), Limits::max()));
  return e.dtype() == UInt64 ? cast(e, Int64) ^ min_value(Int64) : cast(e, Int64);
}

/// TopK keeps ties in order, but does not say where NaN goes, and takes no unsigned type.
std::string write_order(ExpressionWriter& writer, const Tensor& tensor) {
  GraphBuilder& graph = writer.graph();
  const Stage& stage = *tensor.stage();
  const Tensor& x = stage.operands.front();
  const auto mapped = [](const Tensor& source, const auto& f) {
    return ops::tabulate(source.shape(), "key",
                         [&](const ops::Indices& at) { return f(source(at)); });
  };
  const auto taken = [](const Tensor& source, const Tensor& positions) {
    return ops::tabulate(positions.shape(), source.name(), [&](const ops::Indices& at) {
      return source(ops::with(at, source.rank() - 1, positions(at)));
    });
  };
  const auto top = [&](const Tensor& keys, const Expr& count) {
    return top_positions(writer, keys, count, stage.is_descending);
  };
  const Expr& count = stage.shape.back();
  const Expr infinity = constant(std::numeric_limits<double>::infinity(), Float64);
  const Tensor positions = [&] {
    if (x.dtype() == Float64) {
      // No wider type has room for NaN above infinity, so a second, stable sort parts the two.
      const Tensor by_value =
          top(mapped(x, [&](const Expr& e) { return select(isnan(e), infinity, e); }),
              x.shape().back());
      return taken(by_value, top(mapped(taken(x, by_value),
                                        [](const Expr& e) { return cast(isnan(e), Int32); }),
                                 count));
    }
    return top(mapped(x, sort_key), count);
  }();
  const Names results{graph.value(taken(x, positions)), graph.value(positions)};
  graph.define({tensor.stage(), 1 - tensor.output()}, results[1 - tensor.output()]);
  return results[tensor.output()];
}

/// One ScatterElements into the flattened tensor, with a reduction, so that repeated indices count.
std::string write_scatter(ExpressionWriter& writer, const Stage& stage) {
  GraphBuilder& graph = writer.graph();
  std::vector<Axis> domain;
  for (const Axis& axis : stage.axes)
    domain.emplace_back(axis, prepared(writer, axis.lo()), prepared(writer, axis.hi()));
  std::vector<Expr> parts = ops::joined({stage.where, stage.values[0]}, stage.index);
  for (Expr& part : parts) part = prepared(writer, part);
  const Box box = box_for(writer, domain, parts);
  parts = Substituter(box.originals)(parts);
  const Expr counts = simplify(box.inside && parts[0]);
  const bool skips = !is_const(counts, 1);

  // A point that is skipped goes to a spare element at the end. One whose index is out of range
  // goes beyond that, to be an error.
  Shape shape = stage.shape;
  for (Expr& extent : shape) extent = writer.fixed(extent);
  const Expr size = ops::product_of(shape);
  Expr offset = ops::raveled(ops::part_of(parts, 2), shape);
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const Expr in_range = parts[2 + d] >= 0 && parts[2 + d] < shape[d];
    if (!writer.proves(in_range)) offset = select(in_range, offset, size + 1);
  }
  if (skips) offset = select(counts, offset, size);

  const auto reshaped = [&](const std::string& value, const Shape& to) {
    return graph.add("Reshape", {value, writer.sizes(to)}, {{"allowzero", 1}});
  };
  Shape points;
  for (const Expr& axis : box.axes) points.push_back(writer.extent_of(axis));
  const auto listed = [&](const Expr& e) {
    return reshaped(writer.expanded(writer.evaluate(e, skips), box.axes),
                    {ops::product_of(points)});
  };
  const std::vector<Axis> axes = axes_of(shape);
  const auto scattered = [&](const char* reduction, const Expr& initial, const Expr& update) {
    std::string flat = reshaped(write_map(writer, axes, initial), {size});
    if (skips) flat = graph.add("Pad", {flat, graph.integers({0, 1})});
    flat = graph.add("ScatterElements", {flat, listed(offset), listed(update)},
                     {{"reduction", reduction}});
    if (skips) flat = graph.add("Slice", {flat, graph.integers({0}), writer.sizes({size})});
    return reshaped(flat, shape);
  };

  const DType dtype = stage.outputs[0].dtype;
  const ReducerKind kind = stage.combiner->kind;
  const bool orders = kind != ReducerKind::Sum && kind != ReducerKind::Prod;
  const DType working = working_type(dtype, !orders);
  const Expr initial = cast(stage.operands[0](ops::indices_of(axes)), working);
  const Expr update = cast(parts[1], working);
  std::string result = scattered(reduction_name(kind), initial, update);
  if (orders && is_float(dtype)) {
    // ONNX does not say that min and max pass NaN on.
    const auto nans = [](const Expr& x) { return select(isnan(x), x, 0); };
    result = graph.add("Add", {result, scattered("add", nans(initial), nans(update))});
  }
  return graph.cast(result, working, dtype);
}

}  // namespace

std::string write_stage(ExpressionWriter& writer, const Tensor& tensor) {
  const Stage& stage = *tensor.stage();
  if (stage.combiner != nullptr) expect_builtin(*stage.combiner);
  const std::vector<Axis> axes = axes_of(stage.shape);
  switch (stage.kind) {
    case StageKind::Constant: return writer.graph().constant(*stage.data);
    case StageKind::Compute: return write_map(writer, stage.axes, stage.values[tensor.output()]);
    case StageKind::Scan: return write_scan(writer, stage);
    case StageKind::Scatter: return write_scatter(writer, stage);
    case StageKind::Extern:
      throw Error("ONNX cannot call a function of the host",
                  "make it an operator, and give that a saver with register_onnx_saver");
    case StageKind::Update:
      return write_map(writer, axes, stage.operands.front()({axes.begin(), axes.end()}));
    case StageKind::Order: return write_order(writer, tensor);
    default: bug("an input or a recurrence is pending");
  }
}

}  // namespace texc::onnx_io
