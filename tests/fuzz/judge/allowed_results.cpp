#include "fuzz/judge/allowed_results.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "ir/graph.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

using ir::Op;
using ir::StageKind;
using Tuple = std::vector<Allowed>;

/// Only a bad bound makes a range longer. This many steps reach past any tensor, and so show
/// whether an output needs it.
constexpr int most_steps = 1 << 16;

bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }

/// Whether regrouping may change how the combiner's results round.
bool rounds(const ir::Combiner& combiner) {
  bool found = false;
  ir::visit(combiner.results, [&](const Expr& e) {
    found |= is_inexact(e.dtype()) && ((e->op >= Op::Add && e->op <= Op::Div) || e->op == Op::Math);
  });
  return found;
}

/// A bound on a polynomial whose operands are at most `sizes`; infinite for any other function.
double greatest_size(const Expr& e, const ir::ExprMap<double>& sizes) {
  const auto operand = [&](std::size_t i) { return greatest_size(e->operands[i], sizes); };
  switch (e->op) {
    case Op::Var: return sizes.at(e);
    case Op::Const: return std::abs(ir::number_in(e));
    case Op::Add:
    case Op::Sub: return operand(0) + operand(1);
    case Op::Mul: return operand(0) * operand(1);
    case Op::Min:
    case Op::Max: return std::max(operand(0), operand(1));
    case Op::Select: return std::max(operand(1), operand(2));
    default: return is_inexact(e.dtype()) ? infinity : 1;
  }
}

class Evaluation {
 public:
  explicit Evaluation(const Leeway& leeway) : leeway_(leeway) {}

  AllowedResults run(const ir::Graph& graph, List<View> inputs, const Sizes& sizes) {
    for (const Expr& size : graph.sizes) set(size, {sizes.at(ir::name_of(size))});
    for (std::size_t i = 0; i < inputs.size(); ++i) load(*graph.inputs[i].stage(), inputs[i]);
    for (const ir::StagePtr& stage : graph.stages) {
      if (stage->data) load(*stage, *stage->data);
      if (!stages_.contains(stage.get())) stages_[stage.get()] = evaluate(*stage);
    }
    AllowedResults results{{}, may_fail_};
    for (const Tensor& output : graph.outputs) results.outputs.push_back(elements_of(output));
    return results;
  }

 private:
  struct Contents {
    std::vector<std::int64_t> shape;
    std::vector<std::vector<Allowed>> outputs;
  };

  /// A reduction so far.
  struct Total {
    Tuple in_order;
    std::vector<AllowedSum> parts = {};  ///< Of a built-in sum of floats.
    /// Of any other combiner that rounds: how large a partial result may be in any grouping.
    std::vector<double> sizes = {};
    bool has_only_integers = true;
    double count = 0;
  };

  struct Known {
    Tuple values;
    std::uint64_t version = 0;
  };

  void set(const Expr& variable, const Allowed& value) {
    variables_[variable] = value;
    ++version_;
  }

  void load(const ir::Stage& stage, const View& dense) {
    Contents contents{{dense.shape().begin(), dense.shape().end()}, {{}}};
    for (std::int64_t i = 0; i < dense.size(); ++i) {
      contents.outputs[0].push_back(
          Allowed::just(dense.dtype(), interpreter::load(dense.dtype(), dense.data(), i)));
    }
    stages_[&stage] = std::move(contents);
  }

  const std::vector<Allowed>& elements_of(const Tensor& tensor) const {
    return stages_.at(tensor.stage().get()).outputs[tensor.output()];
  }

  /// Whether `e` has one value, which must then decide what happens next.
  bool decide(const Expr& e, std::int64_t& decision) {
    const Allowed outcome = value(e);
    decision = outcome.bits;
    may_fail_ |= outcome.is_anything();
    return !outcome.is_anything();
  }

  /// Calls `body` at each point where `where` holds; false if rounding decides which those are.
  bool for_each(std::span<const Axis> axes, const Expr& where, const std::function<void()>& body) {
    if (axes.empty()) {
      std::int64_t holds = 0;
      if (!decide(where, holds)) return false;
      if (holds != 0) body();
      return true;
    }
    std::int64_t lo = 0;
    std::int64_t hi = 0;
    bool is_decided = decide(axes.front().lo(), lo) && decide(axes.front().hi(), hi);
    const Allowed outer = variables_[axes.front()];
    for (int step = 0; is_decided && step < most_steps && lo + step < hi; ++step) {
      set(axes.front(), {lo + step});
      is_decided = for_each(axes.subspan(1), where, body);
    }
    set(axes.front(), outer);
    return is_decided;
  }

  Tuple values(const std::vector<Expr>& list, bool ends_stage = false) {
    Tuple tuple;
    for (const Expr& e : list) tuple.push_back(ends_stage ? compute(e, true) : value(e));
    return tuple;
  }

  Allowed value(const Expr& e) { return compute(e, false); }

  Allowed compute(const Expr& e, bool ends_stage) {
    const std::vector<Expr>& in = e->operands;
    std::int64_t chosen = 0;
    switch (e->op) {
      case Op::Const: return Allowed::just(e.dtype(), {e->value});
      case Op::Var: return variables_.at(e);
      case Op::Read: return read(e);
      case Op::Reduce: return reduce(e);
      case Op::And:
      case Op::Or:
        if (!decide(in[0], chosen)) return Allowed::anything();
        return (chosen != 0) == (e->op == Op::And) ? value(in[1]) : Allowed{chosen};
      case Op::Select:
        return decide(in[0], chosen) ? value(in[chosen != 0 ? 1 : 2]) : Allowed::anything();
      default: break;
    }
    const Allowed a = value(in[0]);
    const Allowed b = in.back().same_as(in[0]) ? a : value(in[1]);
    return apply(*e.operator->(), in[0].dtype(), a, b, ends_stage);
  }

  /// The nearest element to `index`, or -1 if there is none or rounding decides.
  std::int64_t locate(const std::vector<Expr>& index, const std::vector<std::int64_t>& shape,
                      bool& is_bad) {
    std::int64_t offset = 0;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      std::int64_t at = 0;
      if (!decide(index[d], at)) return -1;
      is_bad |= at < 0 || at >= shape[d];
      if (shape[d] == 0) return -1;
      offset = offset * shape[d] + std::clamp<std::int64_t>(at, 0, shape[d] - 1);
    }
    return offset;
  }

  Allowed read(const Expr& e) {
    const Contents& contents = stages_.at(&e->payload_as<ir::Stage>());
    bool is_bad = false;
    const std::int64_t offset = locate(e->operands, contents.shape, is_bad);
    if (is_bad)
      return Allowed::just(e.dtype(), interpreter::convert(Int64, e.dtype(), {leeway_.stand_in}));
    return offset < 0 ? Allowed::anything() : contents.outputs[e->value][offset];
  }

  static double size_of_operand(const Allowed& x, Total& total) {
    const auto is_integral = [](Bounds b) { return b.is_point() && b.low == std::trunc(b.low); };
    total.has_only_integers &= is_integral(x.real) && is_integral(x.imag);
    const double size = x.real.magnitude() + x.imag.magnitude();
    return std::isnan(size) ? infinity : std::max(size, 1.0);
  }

  Total start(const ir::Combiner& combiner, const Tuple& initial) {
    Total total{initial};
    const auto [known, is_new] = rounds_.try_emplace(&combiner);
    if (is_new) known->second = rounds(combiner);
    if (!known->second) return total;
    if (combiner.kind == ir::ReducerKind::Sum) {
      total.parts.resize(2);
      add(combiner, total, initial);
    } else {
      for (const Allowed& x : initial) total.sizes.push_back(size_of_operand(x, total));
    }
    return total;
  }

  void add(const ir::Combiner& combiner, Total& total, const Tuple& operands) {
    if (!total.parts.empty()) {
      total.parts[0].add(operands[0].real);
      total.parts[1].add(operands[0].imag);
      return;
    }
    ir::ExprMap<double> sizes;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      variables_[combiner.earlier[i]] = total.in_order[i];
      variables_[combiner.later[i]] = operands[i];
      if (total.sizes.empty()) continue;
      sizes[combiner.earlier[i]] = total.sizes[i];
      sizes[combiner.later[i]] = size_of_operand(operands[i], total);
    }
    // A combiner reads nothing, so what rounding decides in it cannot fail.
    const bool may_fail = may_fail_;
    total.in_order = values(combiner.results);
    may_fail_ = may_fail;
    for (std::size_t i = 0; i < total.sizes.size(); ++i)
      total.sizes[i] = greatest_size(combiner.results[i], sizes);
    ++total.count;
  }

  static Tuple result(const ir::Combiner& combiner, const Total& total) {
    if (!total.parts.empty()) {
      const DType part = ir::part_type(combiner.results[0].dtype());
      const Allowed sum{0, total.parts[0].result(part), total.parts[1].result(part)};
      return {sum};
    }
    Tuple results = total.in_order;
    for (std::size_t i = 0; i < total.sizes.size() && total.count > 0; ++i) {
      const DType dtype = combiner.results[i].dtype();
      const double unit = rounding_error(dtype) * std::ranges::max(total.sizes);
      if (!is_inexact(dtype) || (total.has_only_integers && unit < 1)) continue;
      const auto widen = [error = 8 * total.count * unit](Bounds& b) {
        b = {b.low - error, b.high + error};
      };
      widen(results[i].real);
      if (is_complex(dtype)) widen(results[i].imag);
      if (!(std::ranges::max(total.sizes) < largest(dtype) / 2)) results[i] = Allowed::anything();
    }
    return results;
  }

  Allowed reduce(const Expr& e) {
    const ir::Reduction reduction = ir::Reduction::of(e);
    Known& known = reductions_[reduction.result(0)];
    if (known.version == version_) return known.values[e->value];

    const ir::Combiner& combiner = *reduction.combiner;
    const Expr& term = reduction.sources[0];
    const auto is_window = [](const Axis& axis) { return ir::is_const(axis.hi(), 3); };
    const bool may_be_transformed =
        leeway_.winograd && term->op == Op::Mul && std::ranges::any_of(reduction.axes, is_window);
    Total total = start(combiner, values(combiner.identity));
    const bool is_decided = for_each(reduction.axes, reduction.where, [&] {
      add(combiner, total, values(reduction.sources));
      if (may_be_transformed && !total.parts.empty())
        total.parts[0].note_factors(value(term->operands[0]).real, value(term->operands[1]).real);
    });
    known = {
        is_decided ? result(combiner, total) : Tuple(reduction.sources.size(), Allowed::anything()),
        version_};
    return known.values[e->value];
  }

  Contents evaluate(const ir::Stage& stage) {
    Contents contents{{}, std::vector<std::vector<Allowed>>(stage.outputs.size())};
    for (const Expr& extent : stage.shape) contents.shape.push_back(value(extent).bits);
    const auto put = [&](const Tuple& element) {
      for (std::size_t i = 0; i < element.size(); ++i) contents.outputs[i].push_back(element[i]);
    };
    if (stage.kind == StageKind::Scatter) {
      for (const Tuple& element : scatter(stage, contents.shape)) put(element);
    } else if (stage.kind == StageKind::Scan) {
      std::size_t open = 1;
      for (std::size_t d = stage.along + 1; d < stage.shape.size(); ++d) open *= contents.shape[d];
      std::vector<Total> running(open);
      for_each(stage.axes, true, [&] {
        Total& total = running[contents.outputs[0].size() % open];
        if (value(stage.axes[stage.along]).bits == 0)
          total = start(*stage.combiner, values(stage.combiner->identity));
        add(*stage.combiner, total, values(stage.values));
        put(result(*stage.combiner, total));
      });
    } else {
      for_each(stage.axes, true, [&] { put(values(stage.values, /*ends_stage=*/true)); });
    }
    return contents;
  }

  std::vector<Tuple> scatter(const ir::Stage& stage, const std::vector<std::int64_t>& shape) {
    std::vector<Total> totals;
    for (std::size_t offset = 0; offset < elements_of(stage.operands[0]).size(); ++offset) {
      Tuple initial;
      for (const Tensor& operand : stage.operands) initial.push_back(elements_of(operand)[offset]);
      totals.push_back(start(*stage.combiner, initial));
    }
    bool knows_places = true;
    const bool is_decided = for_each(stage.axes, stage.where, [&] {
      bool is_bad = false;
      const std::int64_t offset = locate(stage.index, shape, is_bad);
      knows_places &= offset >= 0;
      if (offset >= 0 && (!is_bad || leeway_.stand_in != 0))
        add(*stage.combiner, totals[offset], values(stage.values));
    });
    std::vector<Tuple> elements(totals.size(), Tuple(stage.values.size(), Allowed::anything()));
    for (std::size_t i = 0; is_decided && knows_places && i < totals.size(); ++i)
      elements[i] = result(*stage.combiner, totals[i]);
    return elements;
  }

  Leeway leeway_;
  bool may_fail_ = false;
  std::unordered_map<const ir::Stage*, Contents> stages_;
  std::unordered_map<const ir::Combiner*, bool> rounds_;
  ir::ExprMap<Allowed> variables_;
  /// A reduction is remembered until an axis moves.
  ir::ExprMap<Known> reductions_;
  std::uint64_t version_ = 1;
};

}  // namespace

AllowedResults allowed_results(const Program& program, List<View> inputs, const Sizes& sizes,
                               const Leeway& leeway) {
  return Evaluation(leeway).run(ir::Graph(program.inputs, program.outputs), inputs, sizes);
}

}  // namespace texc::fuzz
