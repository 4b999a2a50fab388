#include "fuzz/judge/allowed_results.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "base/half.h"
#include "fuzz/judge/allowed_order.h"
#include "fuzz/judge/allowed_total.h"
#include "fuzz/judge/fault.h"
#include "ir/graph.h"
#include "ir/masks.h"
#include "ir/math_function.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

using ir::Op;
using ir::StageKind;

/// Only a bad bound makes a range longer. This many steps reach past any tensor, and so show
/// whether an output needs it.
constexpr int most_steps = 1 << 16;

class Evaluation {
 public:
  explicit Evaluation(Leeway leeway) : leeway_(std::move(leeway)) {}

  AllowedResults run(const ir::Graph& graph, List<View> inputs, const Sizes& sizes) {
    masks_.emplace(graph);
    for (const Expr& size : graph.sizes) {
      if (!ir::is_computed_size(size)) set(size, {sizes.at(ir::name_of(size))});
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) load(*graph.inputs[i].stage(), inputs[i]);
    // A state is unknown at first. Each pass over what it needs settles one more of its steps.
    std::vector<Tensor> definitions;
    for (const ir::StateDefinition& each : graph.definitions.states())
      definitions.push_back(each.definition);
    do {
      evaluate_all(graph, ir::stages_behind(definitions));
    } while (learn_states(graph));
    results_ = {};
    evaluate_all(graph, graph.stages);
    for (const Tensor& output : graph.outputs) results_.outputs.push_back(elements_of(output));
    return std::move(results_);
  }

 private:
  struct Contents {
    std::vector<std::int64_t> shape;
    std::vector<std::vector<Allowed>> outputs;
  };

  struct Known {
    Tuple values;
    std::uint64_t version = 0;
  };

  void evaluate_all(const ir::Graph& graph, const std::vector<ir::StagePtr>& stages) {
    for (const ir::StagePtr& stage : stages) {
      const bool is_leaf = stage->kind == StageKind::Placeholder || stage->kind == StageKind::State;
      if (stage->data) {
        load(*stage, *stage->data);
      } else if (!is_leaf || !stages_.contains(stage.get())) {
        stages_[stage.get()] = evaluate(*stage);
      }
      for (const auto& [size, source] : graph.computed_sizes) {
        if (source.stage() == stage) set(size, elements_of(source).front());
      }
      ++version_;
    }
  }

  /// Gives each state the elements of its definition. Returns whether more of them are now known.
  bool learn_states(const ir::Graph& graph) {
    std::ptrdiff_t gain = 0;
    for (const auto& [state, definition] : graph.definitions.states()) {
      std::vector<Allowed>& elements = stages_.at(state.stage().get()).outputs.front();
      gain += std::ranges::count_if(elements, &Allowed::is_anything);
      elements = elements_of(definition);
      gain -= std::ranges::count_if(elements, &Allowed::is_anything);
    }
    return gain > 0;
  }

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
    results_.may_have_other_bad_indices |= outcome.is_anything();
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
    int step = 0;
    for (; is_decided && step < most_steps && lo + step < hi; ++step) {
      set(axes.front(), {lo + step});
      is_decided = for_each(axes.subspan(1), where, body);
    }
    set(axes.front(), outer);
    results_.may_have_other_bad_indices |= step == most_steps;
    return is_decided;
  }

  Tuple values(const std::vector<Expr>& list) {
    Tuple tuple;
    for (const Expr& e : list) tuple.push_back(value(e));
    return tuple;
  }

  Allowed value(const Expr& e) {
    const std::vector<Expr>& in = e->operands;
    std::int64_t chosen = 0;
    switch (e->op) {
      case Op::Const: return Allowed::just(e.dtype(), {e->value});
      case Op::Var: return variables_.at(e);
      case Op::Read: return read(e);
      case Op::Reduce: return reduce(e);
      case Op::StopGradient: return value(in[0]);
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
    const Allowed result = apply(*e.operator->(), a, b);
    return leeway_.is_online ? at_another_scale(e, a, result) : result;
  }

  /// What becomes of an exponential, or of a rounding to a half type, if its operand is shifted or
  /// scaled first and that is made up for later.
  static Allowed at_another_scale(const Expr& e, const Allowed& operand, const Allowed& plain) {
    const bool is_exp = e->op == Op::Math && ir::math_function(e) == ir::MathFunction::Exp;
    const bool rounds =
        e->op == Op::Cast && is_half(e.dtype()) && e->operands[0].dtype() == Float32;
    if ((!is_exp && !rounds) || !std::isfinite(plain.real.magnitude()) ||
        !std::isfinite(operand.real.magnitude()))
      return plain;
    const double roundings = is_exp ? 8 + 4 * operand.real.magnitude() : 2;
    const double least =
        is_exp ? std::max<double>(least_positive(e.dtype()), std::numeric_limits<float>::min())
               : least_positive(e.dtype());
    const double error =
        std::min(roundings * rounding_error(e.dtype()), 1.0) * plain.real.magnitude() + least;
    return {0, within(plain.real.low, plain.real.high, error,
                      e.dtype() == Float64 ? Float64 : Float32)};
  }

  /// The nearest element to `index`, or -1 if there is none or rounding decides.
  std::int64_t locate(const std::string& tensor, const std::vector<Expr>& index,
                      const std::vector<std::int64_t>& shape, bool& is_bad) {
    std::int64_t offset = 0;
    for (std::int64_t d = 0; d < std::ssize(shape); ++d) {
      std::int64_t at = 0;
      const bool is_decided = decide(index[d], at);
      if (is_decided && (at < 0 || at >= shape[d])) {
        is_bad = true;
        results_.bad_indices.insert({stage_->name(), tensor, d, shape[d], at});
      }
      offset = offset < 0 || !is_decided || shape[d] <= 0
                   ? -1
                   : offset * shape[d] + std::clamp<std::int64_t>(at, 0, shape[d] - 1);
    }
    return offset;
  }

  Allowed read(const Expr& e) {
    const auto& stage = e->payload_as<ir::Stage>();
    const Contents& contents = stages_.at(&stage);
    bool is_bad = false;
    const std::int64_t offset =
        locate(stage.outputs[e->value].name, e->operands, contents.shape, is_bad);
    if (is_bad)
      return Allowed::just(e.dtype(), interpreter::convert(Int64, e.dtype(), {leeway_.stand_in}));
    return offset < 0 ? Allowed::anything() : contents.outputs[e->value][offset];
  }

  AllowedTotal start(const ir::Combiner& combiner, const Tuple& initial) {
    return {forms_.try_emplace(&combiner, combiner).first->second, initial};
  }

  /// Tells a sum in Winograd's form of one term, and of which others it is mixed with.
  void note_in_window(const ir::Reduction& reduction, const std::set<std::string>& taps,
                      const Product& term, AllowedSum& sum) const {
    std::vector<std::int64_t> channel;
    for (const Axis& axis : reduction.axes) {
      if (!taps.contains(ir::name_of(axis))) channel.push_back(variables_.at(axis).bits);
    }
    sum.note_in_window(term, static_cast<int>(taps.size()), channel);
  }

  /// The compiler says which terms a mask hides, but each must then be the identity, or NaN.
  void require_neutral(const Allowed& term, const ir::Combiner& combiner) {
    const DType dtype = combiner.identity[0].dtype();
    const auto holds = [&](double x) {
      return term.holds(dtype, interpreter::convert(Float64, dtype, interpreter::Scalar::of(x)));
    };
    const double identity = combiner.kind == ir::ReducerKind::Sum   ? 0
                            : combiner.kind == ir::ReducerKind::Min ? INFINITY
                                                                    : -INFINITY;
    if (!holds(identity) && (identity != 0 || !holds(-0.0)) && !holds(NAN) && !is_complex(dtype))
      throw Fault("wrong answer: a mask hides a term of " + stage_->name() + " that counts");
  }

  Allowed reduce(const Expr& e) {
    const ir::Reduction reduction = ir::Reduction::of(e);
    Known& known = reductions_[reduction.result(0)];
    if (known.version == version_) return known.values[e->value];

    const ir::Combiner& combiner = *reduction.combiner;
    const auto taps = leeway_.winograd.find(&combiner);
    AllowedTotal total = start(combiner, values(combiner.identity));
    const Expr is_visible = ir::conjunction(masks_.value().masks_of(reduction));
    bool may_overflow = false;
    const bool is_decided = for_each(reduction.axes, reduction.where, [&] {
      Tuple operands = values(reduction.sources);
      if (value(is_visible).bits == 0) return require_neutral(operands[0], combiner);
      const std::optional<Product>& term = operands[0].product;
      if (term && taps != leeway_.winograd.end())
        note_in_window(reduction, taps->second, *term, total.sum());
      // A weighted sum is divided by its total only at the end.
      may_overflow |= leeway_.is_online && term && std::isfinite(term->second.magnitude()) &&
                      term->second.magnitude() * most_steps > largest(Float32);
      total.add(std::move(operands));
    });
    known = {is_decided && !may_overflow ? total.result()
                                         : Tuple(reduction.sources.size(), Allowed::anything()),
             version_};
    return known.values[e->value];
  }

  Contents evaluate(const ir::Stage& stage) {
    stage_ = &stage;
    Contents contents{{}, std::vector<std::vector<Allowed>>(stage.outputs.size())};
    for (const Expr& extent : stage.shape) contents.shape.push_back(value(extent).bits);
    const auto put = [&](const Tuple& element) {
      for (std::size_t i = 0; i < element.size(); ++i) contents.outputs[i].push_back(element[i]);
    };
    if (stage.is_alias()) {
      contents.outputs[0] = elements_of(stage.operands[0]);
    } else if (stage.kind == StageKind::State) {
      for_each(axes_of(stage.shape), true, [&] { put({Allowed::anything()}); });
    } else if (stage.kind == StageKind::Order) {
      const Tensor& rows = stage.operands[0];
      const std::int64_t length = value(rows.shape().back()).bits;
      const std::span<const Allowed> all = elements_of(rows);
      for (std::size_t first = 0; first < all.size(); first += length) {
        const std::vector<Tuple> row =
            allowed_order(rows.dtype(), all.subspan(first, length), stage.is_descending);
        std::for_each_n(row.begin(), std::min(contents.shape.back(), length), put);
      }
    } else if (stage.kind == StageKind::Scatter) {
      for (const Tuple& element : scatter(stage, contents.shape)) put(element);
    } else if (stage.kind == StageKind::Scan) {
      std::int64_t open = 1;
      for (std::size_t d = stage.along + 1; d < stage.shape.size(); ++d) open *= contents.shape[d];
      const AllowedTotal fresh = start(*stage.combiner, values(stage.combiner->identity));
      std::vector<AllowedTotal> running(std::max<std::int64_t>(open, 0), fresh);
      for_each(stage.axes, true, [&] {
        AllowedTotal& total = running[contents.outputs[0].size() % open];
        if (value(stage.axes[stage.along]).bits == 0) total = fresh;
        total.add(values(stage.values));
        put(total.result());
      });
    } else {
      for_each(stage.axes, true, [&] { put(values(stage.values)); });
    }
    return contents;
  }

  std::vector<Tuple> scatter(const ir::Stage& stage, const std::vector<std::int64_t>& shape) {
    std::vector<AllowedTotal> totals;
    for (std::size_t offset = 0; offset < elements_of(stage.operands[0]).size(); ++offset) {
      Tuple initial;
      for (const Tensor& operand : stage.operands) initial.push_back(elements_of(operand)[offset]);
      totals.push_back(start(*stage.combiner, initial));
    }
    bool knows_places = true;
    const bool is_decided = for_each(stage.axes, stage.where, [&] {
      bool is_bad = false;
      const std::int64_t offset = locate(stage.name(), stage.index, shape, is_bad);
      knows_places &= offset >= 0;
      Tuple operands = values(stage.values);
      if (offset >= 0 && (!is_bad || leeway_.stand_in != 0))
        totals[offset].add(std::move(operands));
    });
    std::vector<Tuple> elements(totals.size(), Tuple(stage.values.size(), Allowed::anything()));
    for (std::size_t i = 0; is_decided && knows_places && i < totals.size(); ++i)
      elements[i] = totals[i].result();
    return elements;
  }

  Leeway leeway_;
  std::optional<ir::Masks> masks_;
  AllowedResults results_;
  const ir::Stage* stage_ = nullptr;  ///< The one being evaluated.
  std::unordered_map<const ir::Stage*, Contents> stages_;
  std::unordered_map<const ir::Combiner*, CombinerForm> forms_;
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
