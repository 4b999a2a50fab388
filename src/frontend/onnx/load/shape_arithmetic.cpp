#include "frontend/onnx/load/shape_arithmetic.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/onnx/load/size_formulas.h"
#include "interpreter/scalar.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// The most points at which one stage is evaluated. Shapes need a few.
constexpr std::int64_t max_points = 1024;

std::int64_t constant_in(const Expr& e, const std::string& owner) {
  if (const std::optional<std::int64_t> value = to_integer(e)) return *value;
  throw Error(fmt::format("a shape depends on the elements of \"{}\", which {} selects", owner,
                          to_string(e)),
              fix_the_sizes);
}

/// `e`, whose operands are evaluated, as a constant if they all are.
Expr folded(const Expr& e) {
  const auto is_known = [](const Expr& operand) { return is_const(operand); };
  if (is_complex(e.dtype())) fail("a shape cannot depend on complex numbers");
  if (!std::ranges::all_of(e->operands, is_known)) {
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

}  // namespace

/// The evaluation of one stage, whose inputs are known.
class ShapeArithmetic::Evaluation {
 public:
  Evaluation(const ShapeArithmetic& arithmetic, const Stage& stage)
      : arithmetic_(arithmetic), stage_(stage), outputs_(stage.outputs.size()) {}

  std::vector<std::vector<Expr>> run() && {
    if (stage_.kind > StageKind::Scan) fail("a shape cannot depend on {}", stage_.name());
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
    if (++points_ > max_points) {
      fail("a shape depends on the elements of \"{}\", which are too many", stage_.name());
    }
    if (axes.empty()) return body(at);
    const std::int64_t hi = constant_in(evaluate(axes[0].hi(), at), stage_.name());
    for (std::int64_t i = constant_in(evaluate(axes[0].lo(), at), stage_.name()); i < hi; ++i) {
      at.axes[axes[0]] = make_index(i);
      for_each(axes.subspan(1), {at.axes, {}}, body);
    }
  }

  void start_scatter() {
    std::int64_t offset = 0;
    for_each(axes_of(stage_.shape), Point(), [&](Point&) {
      for (std::size_t i = 0; i < outputs_.size(); ++i) {
        outputs_[i].push_back(arithmetic_.element(stage_.operands[i], offset));
      }
      ++offset;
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

  static std::int64_t offset_in(const Stage& stage, const std::vector<Expr>& index) {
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
      case Op::Read: {
        const Tensor tensor = tensor_of(e);
        return arithmetic_.element(tensor, offset_in(*tensor.stage(), evaluate(e->operands, at)));
      }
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
  std::int64_t points_ = 0;
};

void ShapeArithmetic::evaluate_behind(const StagePtr& root) {
  std::vector<std::pair<StagePtr, bool>> tasks{{root, false}};
  while (!tasks.empty()) {
    const auto [stage, inputs_done] = std::move(tasks.back());
    tasks.pop_back();
    if (known_.contains(stage)) continue;
    if (stage->kind == StageKind::Placeholder || stage->kind == StageKind::Constant) {
      known_.emplace(stage, Contents{stage->data ? *stage->data : argument_for_({stage, 0}), {}});
    } else if (inputs_done) {
      known_.emplace(stage, Contents{std::nullopt, Evaluation(*this, *stage).run()});
    } else {
      tasks.emplace_back(stage, true);
      for (const Tensor& input : stage->inputs()) tasks.emplace_back(input.stage(), false);
    }
  }
}

Expr ShapeArithmetic::element(const Tensor& tensor, std::int64_t offset) const {
  const Contents& contents = known_.at(tensor.stage());
  return contents.array ? constant_at(*contents.array, offset)
                        : contents.outputs[tensor.output()][offset];
}

std::vector<Expr> ShapeArithmetic::elements(const Tensor& tensor) {
  evaluate_behind(tensor.stage());
  const Contents& contents = known_.at(tensor.stage());
  if (!contents.array) return contents.outputs[tensor.output()];
  std::vector<Expr> list;
  for (std::int64_t i = 0; i < contents.array->size(); ++i) list.push_back(element(tensor, i));
  return list;
}

Expr constant_at(const Array& array, std::int64_t offset) {
  if (is_complex(array.dtype())) fail("a shape cannot depend on complex numbers");
  return make(Op::Const, array.dtype(), {},
              interpreter::load(array.dtype(), array.data(), offset).bits);
}

}  // namespace texc::onnx_io
