#include "frontend/onnx/load/shape_arithmetic.h"

#include <algorithm>
#include <cmath>

#include "base/diagnostics.h"
#include "frontend/onnx/load/shape_limits.h"
#include "frontend/onnx/load/size_formulas.h"
#include "interpreter/scalar.h"
#include "ir/post_order.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/shapes.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// The most points at which one stage is evaluated. Shapes need a few.
constexpr std::int64_t max_points = 1024;

std::int64_t constant_in(const Expr& e, const std::string& owner) {
  if (const std::optional<std::int64_t> value = to_integer(e)) return *value;
  throw Error(fmt::format("a shape depends on the elements of \"{}\", which {} selects", owner,
                          to_string(e)),
              advice_on(e));
}

/// `e`, whose operands are evaluated, as a constant if they all are.
Expr folded(const Expr& e) {
  const auto is_known = [](const Expr& operand) { return is_const(operand); };
  if (is_complex(e.dtype())) fail("a shape cannot depend on complex numbers");
  if (!std::ranges::all_of(e->operands, is_known)) {
    if (e->op == Op::StopGradient) return e->operands.front();
    expect_short(e);
    return simplify(e);
  }
  const DType from = e->operands.front().dtype();
  const interpreter::Scalar a{e->operands.front()->value};
  const interpreter::Scalar b{e->operands.back()->value};
  const interpreter::Scalar result = e->op == Op::Cast ? interpreter::convert(from, e.dtype(), a)
                                     : e->op == Op::Math
                                         ? interpreter::math(math_function(e), from, a, b)
                                         : interpreter::arithmetic(e->op, from, a, b);
  return make(Op::Const, e->type, {}, result.bits);
}

const void* address_of(const StagePtr& stage) { return stage.get(); }

std::vector<StagePtr> stages_read_by(const Stage& stage) {
  std::vector<StagePtr> stages;
  for (const Tensor& input : stage.inputs()) stages.push_back(input.stage());
  return stages;
}

double points_in(const std::vector<Axis>& axes) {
  double points = 1;
  for (const Axis& axis : axes) {
    const std::optional<std::int64_t> steps = to_integer(axis.hi() - axis.lo());
    points *= steps ? static_cast<double>(std::max<std::int64_t>(*steps, 1)) : INFINITY;
  }
  return points;
}

/// Whether `Evaluation` knows its kind, and would take at most `max_points` steps.
bool is_small(const Stage& stage) {
  if (stage.kind > StageKind::Scan) return false;
  double terms = 1;
  for (const Expr& reduce : collect(stage.values, Op::Reduce))
    terms += points_in(Reduction::of(reduce).axes);
  const double points = points_in(axes_of(stage.shape)) +
                        (stage.kind == StageKind::Scatter ? points_in(stage.axes) : 0);
  return points * terms <= max_points;
}

/// Whether it only moves or combines a few integers, as the nodes that put a shape together do.
bool is_shape_work(const Stage& stage) {
  const auto is_of_integers = [](const Expr& read) {
    return !is_float(read.dtype()) && !is_complex(read.dtype());
  };
  const auto is_whole = [](const Stage::Output& output) {
    return is_integer(output.dtype) || output.dtype == Bool;
  };
  return stage.kind == StageKind::Compute && points_in(stage.axes) <= 2 * max_inner_rank &&
         std::ranges::all_of(stage.outputs, is_whole) &&
         collect(stage.values, Op::Reduce).empty() &&
         std::ranges::all_of(collect(stage.values, Op::Read), is_of_integers);
}

std::int64_t offset_in(const Stage& stage, const std::vector<Expr>& index) {
  std::uint64_t offset = 0;  // It may wrap on the way to an extent of 0.
  for (std::size_t d = 0; d < index.size(); ++d) {
    const std::int64_t position = constant_in(index[d], stage.name());
    const std::int64_t extent = constant_in(stage.shape[d], stage.name());
    if (position < 0 || position >= extent) {
      fail("the index {} is outside the extent {} of \"{}\"", position, extent, stage.name());
    }
    offset = offset * extent + position;
  }
  return static_cast<std::int64_t>(offset);
}

}  // namespace

/// The evaluation of one stage, whose inputs are known.
class ShapeArithmetic::Evaluation {
 public:
  Evaluation(const ShapeArithmetic& arithmetic, const Stage& stage)
      : arithmetic_(arithmetic), stage_(stage), outputs_(stage.outputs.size()) {}

  std::vector<std::vector<Expr>> run() && {
    if (stage_.kind == StageKind::Scatter) start_scatter();
    for_each(stage_.axes, Point(), [&](Point& at) {
      if (stage_.kind == StageKind::Scatter) return update(at);
      std::vector<Expr> values = evaluate(stage_.values, at);
      if (stage_.kind == StageKind::Scan) values = combined(*stage_.combiner, before(at), values);
      for (std::size_t i = 0; i < values.size(); ++i) outputs_[i].push_back(values[i]);
    });
    return std::move(outputs_);
  }

 private:
  struct Point {
    Substitution axes;
    Substitution done;
  };

  void for_each(std::span<const Axis> axes, Point at, const std::function<void(Point&)>& body) {
    if (axes.empty()) return body(at);
    const std::int64_t hi = constant_in(evaluate(axes[0].hi(), at), stage_.name());
    for (std::int64_t i = constant_in(evaluate(axes[0].lo(), at), stage_.name()); i < hi; ++i) {
      at.axes[axes[0]] = make_index(i);
      for_each(axes.subspan(1), {at.axes, {}}, body);
    }
  }

  void start_scatter() {
    const std::vector<Axis> axes = axes_of(stage_.shape);
    for_each(axes, Point(), [&](Point& at) {
      for (std::size_t i = 0; i < outputs_.size(); ++i)
        outputs_[i].push_back(evaluate(stage_.operands[i]({axes.begin(), axes.end()}), at));
    });
  }

  void update(Point& at) {
    if (constant_in(cast(evaluate(stage_.where, at), Int64), stage_.name()) == 0) return;
    const std::int64_t offset = offset_in(stage_, evaluate(stage_.index, at));
    const std::vector<Expr> totals =
        combined(*stage_.combiner, results_at(offset), evaluate(stage_.values, at));
    for (std::size_t i = 0; i < totals.size(); ++i) outputs_[i][offset] = totals[i];
  }

  /// The totals of a scan, one step before `at`.
  std::vector<Expr> before(Point& at) {
    std::vector<Expr> index = evaluate({stage_.axes.begin(), stage_.axes.end()}, at);
    if (is_const(index[stage_.along], 0)) return stage_.combiner->identity;
    index[stage_.along] = index[stage_.along] - 1;
    return results_at(offset_in(stage_, index));
  }

  std::vector<Expr> results_at(std::int64_t offset) const {
    std::vector<Expr> results;
    for (const std::vector<Expr>& output : outputs_) results.push_back(output[offset]);
    return results;
  }

  std::vector<Expr> combined(const Combiner& combiner, const std::vector<Expr>& earlier,
                             const std::vector<Expr>& later) {
    Point nowhere;
    return evaluate(combiner(earlier, later), nowhere);
  }

  Expr reduced(const Expr& e, const Point& outer) {
    const Reduction reduction = Reduction::of(e);
    std::vector<Expr> totals = reduction.combiner->identity;
    for_each(reduction.axes, outer, [&](Point& at) {
      if (constant_in(cast(evaluate(reduction.where, at), Int64), stage_.name()) == 0) return;
      totals = combined(*reduction.combiner, totals, evaluate(reduction.sources, at));
    });
    return totals[e->value];
  }

  std::vector<Expr> evaluate(std::vector<Expr> list, Point& at) {
    for (Expr& e : list) e = evaluate(e, at);
    return list;
  }

  Expr evaluate(const Expr& e, Point& at) {
    if (const auto known = at.done.find(e); known != at.done.end()) return known->second;
    Expr value = compute(e, at);
    return at.done[e] = std::move(value);
  }

  Expr compute(const Expr& e, Point& at) {
    switch (e->op) {
      case Op::Const: return e;
      case Op::Var: return at.axes.contains(e) ? at.axes.at(e) : e;
      case Op::Reduce: return reduced(e, at);
      case Op::Read: return arithmetic_.element(tensor_of(e), evaluate(e->operands, at));
      case Op::Select:
      case Op::And:
      case Op::Or: {
        // The side that is not chosen may read out of range.
        Expr guard = evaluate(e->operands[0], at);
        if (!is_const(guard)) break;
        if (e->op == Op::Select) return evaluate(e->operands[guard->value != 0 ? 1 : 2], at);
        return (guard->value != 0) == (e->op == Op::Or) ? guard : evaluate(e->operands[1], at);
      }
      default: break;
    }
    return folded(with_operands(e, evaluate(e->operands, at)));
  }

  const ShapeArithmetic& arithmetic_;
  const Stage& stage_;
  std::vector<std::vector<Expr>> outputs_;
};

ShapeArithmetic::Need ShapeArithmetic::need_of(const StagePtr& root) {
  const auto unknown_inputs = [&](const StagePtr& stage) {
    return needs_.contains(stage) || !is_small(*stage) ? std::vector<StagePtr>()
                                                       : stages_read_by(*stage);
  };
  for (const StagePtr& stage : post_order(std::vector{root}, unknown_inputs, address_of)) {
    if (needs_.contains(stage)) continue;
    Need need = stage->kind == StageKind::Constant || is_small(*stage) ? Need::Sizes : Need::Data;
    if (stage->kind == StageKind::Placeholder && need != Need::Data)
      need = arguments_.has({stage, 0}) ? Need::Arguments : Need::Data;
    for (const StagePtr& input : unknown_inputs(stage)) need = std::max(need, needs_.at(input));
    needs_[stage] = need;
  }
  return needs_.at(root);
}

void ShapeArithmetic::evaluate_behind(const StagePtr& root, Need most) {
  const auto is_open = [&](const StagePtr& stage) {
    if (known_.contains(stage)) return false;
    return need_of(stage) <= most || (is_shape_work(*stage) && !from_data_.contains(stage));
  };
  const auto inputs = [&](const StagePtr& stage) {
    return is_open(stage) ? stages_read_by(*stage) : std::vector<StagePtr>();
  };
  for (const StagePtr& stage : post_order(std::vector{root}, inputs, address_of)) {
    if (!is_open(stage)) continue;
    if (stage->kind == StageKind::Placeholder || stage->kind == StageKind::Constant) {
      known_.emplace(stage, Contents{stage->data ? *stage->data : arguments_.take({stage, 0}), {}});
    } else {
      (need_of(stage) <= most ? known_ : from_data_)
          .emplace(stage, Contents{std::nullopt, Evaluation(*this, *stage).run()});
    }
  }
}

Expr ShapeArithmetic::element(const Tensor& tensor, const std::vector<Expr>& index) const {
  const auto& table = known_.contains(tensor.stage()) ? known_ : from_data_;
  const auto found = table.find(tensor.stage());
  const auto is_known = [](const Expr& e) { return to_integer(e).has_value(); };
  if (found == table.end() || !std::ranges::all_of(index, is_known)) return tensor(index);
  const auto& [array, outputs] = found->second;
  const std::int64_t offset = offset_in(*tensor.stage(), index);
  return array ? constant_at(*array, offset) : outputs[tensor.output()][offset];
}

std::vector<Expr> ShapeArithmetic::elements(const Tensor& tensor, Inputs inputs) {
  const double count = points_in(axes_of(tensor.shape()));
  if (count > max_points && tensor.stage()->kind != StageKind::Constant) {
    throw Error(fmt::format("a shape depends on the elements of \"{}\", which are {}",
                            tensor.name(), std::isinf(count) ? "not a fixed number" : "too many"),
                std::isinf(count) ? advice_on(ops::product_of(tensor.shape())) : "");
  }
  const bool takes = inputs == Inputs::MayBeTaken && need_of(tensor.stage()) == Need::Arguments;
  evaluate_behind(tensor.stage(), takes ? Need::Arguments : Need::Sizes);
  std::vector<Expr> list;
  for (std::int64_t i = 0; i < constant_in(ops::product_of(tensor.shape()), tensor.name()); ++i)
    list.push_back(element(tensor, ops::unraveled(i, tensor.shape())));
  return list;
}

Expr ShapeArithmetic::size_of(const Expr& element, const std::string& name) {
  if (!element->reads_memory) return as_size(element);
  // Sums and products stay formulas, so that the extents that are made of one count are seen to
  // agree.
  if (element.dtype() == Int64 && (element->op == Op::Add || element->op == Op::Mul) &&
      std::ranges::none_of(element->operands,
                           [](const Expr& x) { return x->op == Op::Sub || x->op == Op::Neg; }))
    return simplify(map_operands(element, [&](const Expr& x) { return size_of(x, name); }));
  Expr& size = sizes_[element];
  if (!size.defined()) size = size_from(cast(element, Int64), name);
  return size;
}

Expr constant_at(const Array& array, std::int64_t offset) {
  if (is_complex(array.dtype())) fail("a shape cannot depend on complex numbers");
  return make(Op::Const, array.dtype(), {},
              interpreter::load(array.dtype(), array.data(), offset).bits);
}

}  // namespace texc::onnx_io
