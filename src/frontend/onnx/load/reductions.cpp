#include "frontend/onnx/load/loaders.h"
#include "ops/means.h"
#include "ops/rows.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// Applies the library's reductions over the axes that a node names.
class Reduce {
 public:
  /// `moved` is the opset in which the axes became an input.
  Reduce(const OnnxNode& node, int moved)
      : node_(node),
        axes_(axes_given(node, 1, moved).value_or(Integers())),
        keepdims_(node.integer("keepdims", 1) != 0) {
    const bool none_means_none = integer_since(node, "noop_with_empty_axes", moved) != 0;
    if (axes_.empty() && !none_means_none) axes_ = ops::axis_range(0, node.input(0).rank());
  }

  Tensor operator()(const char* op, const Tensor& x) const {
    return axes_.empty() ? x : node_.apply(op, {x}, {{"axis", axes_}, {"keepdims", keepdims_}});
  }

  /// The mean of integers, which ONNX rounds towards zero.
  Tensor truncated_mean(const Tensor& x) const {
    const ops::Rows rows(x.shape(), ops::dimensions(axes_, x.rank()));
    const ops::Mean mean(x.dtype(), rows.length(), ops::Mean::Rounding::TowardsZero);
    const auto row = [&](const Indices& at, const Axes& k) {
      return mean.over(x(at), k, rows.length());
    };
    return rows.reduce(node_.name(), row, keepdims_);
  }

 private:
  const OnnxNode& node_;
  Integers axes_;
  bool keepdims_;
};

Load plain(const char* op, int moved = 18) {
  return [=](const OnnxNode& node) { return Tensors{Reduce(node, moved)(op, node.input(0))}; };
}

Load extreme(const char* op, const char* for_bools) {
  return [=](const OnnxNode& node) {
    return plain(node.input(0).dtype() == Bool ? for_bools : op)(node);
  };
}

using Steps = Tensor (*)(const OnnxNode&, const Reduce&, const Tensor&);

/// A reduction of several steps, which round only once. Integers go through `for_integers`.
Load composite(DType for_integers, Steps steps) {
  return [=](const OnnxNode& node) {
    const Tensor& x = node.input(0);
    const DType wide = is_integer(x.dtype()) ? for_integers : ir::accumulator_type(x.dtype());
    const DType dtype = x.dtype() == UInt64 && wide == Int64 ? UInt64 : wide;
    return Tensors{
        cast_to(node, steps(node, Reduce(node, 18), cast_to(node, x, dtype)), x.dtype())};
  };
}

Tensor sum_of_magnitudes(const OnnxNode& node, const Reduce& reduce, const Tensor& x) {
  return reduce("reduce_sum", node.apply("abs", {x}));
}

Tensor sum_of_squares(const OnnxNode& node, const Reduce& reduce, const Tensor& x) {
  return reduce("reduce_sum", node.apply("multiply", {x, x}));
}

/// Like `abs`, it has the slope 0 at 0, where the root alone would give NaN.
Tensor length(const OnnxNode& node, const Reduce& reduce, const Tensor& x) {
  const Tensor squares = sum_of_squares(node, reduce, x);
  return ops::tabulate(squares.shape(), node.name(), [&](const Indices& at) {
    return select(squares(at) == 0, 0, sqrt(squares(at)));
  });
}

Tensor log_of_sum(const OnnxNode& node, const Reduce& reduce, const Tensor& x) {
  return node.apply("log", {reduce("reduce_sum", x)});
}

Tensor log_sum_exp(const OnnxNode& /*node*/, const Reduce& reduce, const Tensor& x) {
  return reduce("reduce_logsumexp", x);
}

Tensors load_reduce_mean(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const Reduce reduce(node, 18);
  return {is_integer(x.dtype()) ? reduce.truncated_mean(x) : reduce("reduce_mean", x)};
}

Load position(const char* op) {
  return [op](const OnnxNode& node) {
    return Tensors{node.apply(op, {node.input(0)},
                              {{"axis", node.integer("axis", 0)},
                               {"keepdims", node.integer("keepdims", 1) != 0},
                               {"last", integer_since(node, "select_last_index", 12) != 0}})};
  };
}

Load cumulative(const char* op) {
  return [op](const OnnxNode& node) {
    return Tensors{node.apply(op, {node.input(0)},
                              {{"axis", constants_in({only_size(node, 1)}, "the axis").front()},
                               {"exclusive", node.integer("exclusive", 0) != 0},
                               {"reverse", node.integer("reverse", 0) != 0}})};
  };
}

Tensors load_log_cum_sum_exp(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const ops::Element element = ops::wide_elements(x);
  const auto add = [](const Expr& a, const Expr& b) {
    const Expr peak = maximum(a, b);
    return select(isinf(peak), peak, peak + log1p(exp(minimum(a, b) - peak)));
  };
  const Reducer reducer =
      comm_reducer(add, min_value, {.name = "log_add_exp", .commutative = true});
  const std::vector<Axis> axes = axes_of(x.shape());
  const Axis& along = axes[ops::dimension(node.integer("axis", 0), x.rank())];
  return {cast_to(node, scan(axes, element(ops::indices_of(axes)), along, reducer, node.name()),
                  x.dtype())};
}

}  // namespace

std::vector<OnnxLoader> reduction_loaders() {
  return {
      {"ArgMax", 1, position("argmax")},
      {"ArgMin", 1, position("argmin")},
      {"CumProd", 26, cumulative("cumprod")},
      {"CumSum", 11, cumulative("cumsum")},
      {"LogCumSumExp", 29, load_log_cum_sum_exp},
      {"ReduceL1", 1, composite(Int64, sum_of_magnitudes)},
      {"ReduceL2", 1, composite(Float64, length)},
      {"ReduceLogSum", 1, composite(Float64, log_of_sum)},
      {"ReduceLogSumExp", 1, composite(Float64, log_sum_exp)},
      {"ReduceMax", 1, extreme("reduce_max", "reduce_any")},
      {"ReduceMean", 1, load_reduce_mean},
      {"ReduceMin", 1, extreme("reduce_min", "reduce_all")},
      {"ReduceProd", 1, plain("reduce_prod")},
      {"ReduceSum", 1, plain("reduce_sum", 13)},
      {"ReduceSumSquare", 1, composite(Int64, sum_of_squares)},
  };
}

}  // namespace texc::onnx_io
