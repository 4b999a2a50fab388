// Reverse mode over a whole program: each tensor, from last to first, sums what its readers
// contributed and passes that on.
//
// The tensor that defines a state also has readers that come before it. So its gradient is a state
// too, which is defined once all have contributed. That makes it a recurrence that runs backwards.

#include "texc/gradient.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "ir/gradient/cancellation.h"
#include "ir/gradient/stage_gradient.h"
#include "ir/gradient/tape.h"
#include "ir/graph.h"
#include "ir/simplify.h"
#include "ir/tensor_key.h"
#include "texc/recurrence.h"

namespace texc {
namespace ir {
namespace {

using Tensors = std::vector<Tensor>;

void expect_float(const Tensor& tensor, std::string_view role) {
  if (is_float(tensor.dtype()) || is_complex(tensor.dtype())) return;
  fail("{} {} must be of a float type, but is {}", role, tensor.name(), to_string(tensor.dtype()));
}

Tensor copy_as(const Tensor& tensor, DType dtype, std::string name) {
  const Domain axes = axes_of(tensor.shape());
  return compute(axes, cast(tensor(variables_of(axes)), dtype), std::move(name));
}

/// The conditions that the calls around a stage require.
std::vector<Expr> facts_at(const StagePtr& stage) {
  std::vector<Expr> facts;
  if (stage->call == nullptr || stage->call->op == nullptr) return facts;
  for (const Requirement& requirement : stage->call->requirements)
    facts.push_back(requirement.condition);
  return facts;
}

/// A gradient that only crops or shifts a sum made for it alone, as that of padding does, takes the
/// sum over: then no element is computed just to be dropped.
Tensor with_source_inlined(const Tensor& gradient, const Tensor& source) {
  const Stage& stage = *gradient.stage();
  const Stage& inner = *source.stage();
  if (stage.kind != StageKind::Compute || inner.kind != StageKind::Compute) return gradient;
  const Expr& read = stage.values[0];
  if (read->op != Op::Read || !tensor_of(read).same_as(source) ||
      source.rank() != gradient.rank()) {
    return gradient;
  }
  for (std::size_t d = 0; d < stage.axes.size(); ++d) {
    if (!is_fixed(simplify(read->operands[d] - stage.axes[d]))) return gradient;
  }
  const Stage distinct = with_distinct_axes(inner);
  const Expr value = substitute(distinct.values[source.output()],
                                ir::bind(variables_of(distinct.axes), read->operands));
  Simplifier simplifier;
  const auto tidy = [&](const Expr& e) {
    return e->op == Op::Read ? map_operands(e, simplifier) : e;
  };
  return compute(stage.axes, rewrite(value, tidy), gradient.name());
}

/// Whether a stage may be the peak that a softmax subtracts.
bool finds_extreme(const StagePtr& stage) {
  if (stage == nullptr || stage->kind != StageKind::Compute) return false;
  return std::ranges::any_of(collect(stage->values, Op::Reduce), [](const Expr& e) {
    const ReducerKind kind = e->payload_as<Combiner>().kind;
    return kind == ReducerKind::Max || kind == ReducerKind::Min;
  });
}

class Backward {
 public:
  Backward(const Tensors& outputs, const Tensors& inputs, const std::vector<std::string>& names)
      : tape_(tape_of(outputs)) {
    const std::vector<StagePtr> stages = stages_behind(outputs);
    recurrences_ = Definitions(stages).states();
    Tensors definitions;
    for (const auto& [own, definition] : recurrences_)
      entry_of(definitions.emplace_back(definition)).defines_state = true;
    const auto has_state = [&](const Tensor& input) {
      return in_recurrences_.contains(input.stage().get());
    };
    for (const StagePtr& stage : stages_behind(definitions)) {
      if (stage->kind == StageKind::State || std::ranges::any_of(stage->inputs(), has_state))
        in_recurrences_.insert(stage.get());
    }
    for (std::size_t i = inputs.size(); i-- > 0;) {
      Entry& input = entry_of(defining(inputs[i]));
      input.active = true;
      input.name = names[i];
    }
    do {
      mark_active(outputs);
    } while (activate_states());
    // The gradient may read none of the stages whose calls require something.
    own_call_->requirements = requirements_of(stages);
  }

  void seed(const Tensor& output, const std::optional<Tensor>& seed) {
    const Domain axes = axes_of(output.shape());
    give(output, seed ? *seed : compute(axes, constant(1, output.dtype()), output.name() + "_seed"),
         "the seed", false);
  }

  void run() {
    for (std::size_t i = tape_.size(); i-- > 0;) {
      if (tape_[i].call) {
        pass_through(tape_[i].call);
      } else {
        pass_through(tape_[i].stage);
      }
    }
    define_adjoint_states();
  }

  Tensor result(const Tensor& input, const std::string& name) {
    Tensor total = adjoint_of(defining(input)).tensor;
    if (total.name() != name || total.dtype() != input.dtype() || total.stage()->call != own_call_)
      total = copy_as(total, input.dtype(), name);
    return with_states(total, states_behind({total}, recurrences_));
  }

 private:
  struct Entry {
    Tensor tensor;  ///< Keeps the key's stage alive.
    bool active = false;
    bool defines_state = false;
    std::string name = {};  ///< Of its gradient, if that is asked for.
    std::vector<Contribution> contributions = {};
    std::optional<TensorAdjoint> adjoint = {};
    /// The adjoint of its last reader, if nothing but this tensor's gradient needs that.
    std::optional<Tensor> private_source = {};
  };

  Entry& entry_of(const Tensor& tensor) {
    return entries_.try_emplace(key_of(tensor), Entry{tensor}).first->second;
  }

  /// `tensor`, unless it is a state that is defined.
  const Tensor& defining(const Tensor& tensor) const {
    const auto found = std::ranges::find_if(
        recurrences_, [&](const StateDefinition& each) { return each.state.same_as(tensor); });
    return found != recurrences_.end() ? found->definition : tensor;
  }

  void mark_active(const Tensors& outputs) {
    active_ = activity();
    for (std::size_t i = 0; i < tape_.size(); ++i) {
      mark_active(tape_[i]);
      if (!finds_extreme(tape_[i].stage)) continue;
      Entry& peak = entry_of({tape_[i].stage, 0});
      if (peak.active && peak.name.empty())
        peak.active = !cancels(peak.tensor, std::span(tape_).subspan(i + 1), outputs);
    }
  }

  /// Returns whether any state has become active, as its definition is.
  bool activate_states() {
    bool has_changed = false;
    for (const auto& [own, definition] : recurrences_) {
      if (entry_of(definition).active) has_changed |= !std::exchange(entry_of(own).active, true);
    }
    return has_changed;
  }

  void define_adjoint_states() {
    const std::vector<StateDefinition> forward = recurrences_;
    for (const auto& [own, definition] : forward) {
      std::ranges::move(entry_of(own).contributions,
                        std::back_inserter(entry_of(definition).contributions));
    }
    for (const auto& [own, definition] : forward) {
      Entry& defined = entry_of(definition);
      if (!std::exchange(defined.defines_state, false) || !defined.adjoint) continue;
      const Tensor& adjoint = defined.adjoint->tensor;
      recurrences_.push_back(define_state(
          adjoint, accumulate(definition, defined.contributions, adjoint.name(), true).tensor));
    }
  }

  /// Whether anything has contributed to its gradient, or may yet.
  bool is_reached(const Tensor& tensor) {
    const Entry& own = entry_of(tensor);
    return !own.contributions.empty() || (own.defines_state && own.active);
  }

  Activity activity() {
    return Activity(
        [this](const Expr& e) { return e->op == Op::Read && entry_of(tensor_of(e)).active; });
  }

  void mark_active(const TapeEntry& entry) {
    const auto mark = [&](const Tensor& result, bool active) {
      entry_of(result).active |= active && (is_float(result.dtype()) || is_complex(result.dtype()));
    };
    const auto any_active = [&](const Tensors& tensors) {
      return std::ranges::any_of(tensors, [&](const Tensor& t) { return entry_of(t).active; });
    };
    if (entry.call) {
      for (const Tensor& result : results_of(entry.call))
        mark(result, any_active(entry.call->inputs));
      return;
    }
    const Stage& stage = *entry.stage;
    if (stage.is_alias()) return mark({entry.stage, 0}, entry_of(stage.operands.front()).active);
    for (int i = 0; i < std::ssize(stage.outputs); ++i) {
      mark({entry.stage, i}, stage.kind == StageKind::Compute
                                 ? active_(stage.values[i])
                                 : any_active(stage.operands) ||
                                       std::ranges::any_of(stage.values, std::ref(active_)));
    }
  }

  /// Adds `gradient`, which comes from the user, to that of `of`.
  void give(const Tensor& of, const Tensor& gradient, std::string_view role, bool masked) {
    expect_float(gradient, role);
    if (is_complex(gradient.dtype()) && !is_complex(of.dtype()))
      fail("{} {} is complex, but {} is not", role, gradient.name(), of.name());
    if (gradient.rank() != of.rank()) {
      fail("{} {} has {}, but {} has {}", role, gradient.name(),
           counted(gradient.shape().size(), "dimension", "dimensions"), of.name(), of.rank());
    }
    Contribution contribution = whole({gradient, masked});
    for (int d = 0; d < of.rank(); ++d) {
      const Expr& extent = gradient.shape()[d];
      const Expr& wanted = of.shape()[d];
      const std::string message =
          fmt::format("{} {} has the extent {{}} in dimension {}, but {} has {{}}", role,
                      gradient.name(), d, of.name());
      require(extent == wanted, message, {extent, wanted});
      contribution.domain[d] = Axis(contribution.domain[d], make_index(0), wanted);
    }
    if (entry_of(of).active) entry_of(of).contributions.push_back(std::move(contribution));
  }

  const TensorAdjoint& adjoint_of(const Tensor& tensor) {
    Entry& own = entry_of(tensor);
    if (own.adjoint) return *own.adjoint;
    const bool named = !own.name.empty() && accumulator_type(tensor.dtype()) == tensor.dtype();
    const std::string stem = own.name.empty() ? "d" + tensor.name() : own.name + "_wide";
    TensorAdjoint total = accumulate(tensor, own.contributions, named ? own.name : stem,
                                     in_recurrences_.contains(tensor.stage().get()));
    if (own.defines_state) {
      // A zero is a true one if some reader so far contributes to every element.
      total = {texc::state(tensor.shape(), total.tensor.dtype(), named ? own.name : stem),
               total.masked || own.contributions.empty()};
    }
    if (own.private_source) total.tensor = with_source_inlined(total.tensor, *own.private_source);
    return own.adjoint.emplace(std::move(total));
  }

  void pass_through(const StagePtr& stage) {
    for (int i = 0; i < std::ssize(stage->outputs); ++i) {
      const Tensor result(stage, i);
      if (!is_reached(result) || stage->kind == StageKind::State) continue;
      const TensorAdjoint& adjoint = adjoint_of(result);
      Tensors reads;
      const auto sink = [&](const Tensor& read, Contribution contribution) {
        contribution.facts = facts_at(stage);
        entry_of(read).contributions.push_back(std::move(contribution));
        reads.push_back(read);
      };
      try {
        differentiate(result, adjoint, active_, sink);
      } catch (const Error& error) {
        throw Error(fmt::format("cannot differentiate {}: {}", result.name(), error.message()),
                    error.note(), stage->location.line > 0 ? stage->location : error.location());
      }
      const bool is_private =
          entry_of(result).name.empty() && adjoint.tensor.name() == "d" + result.name();
      if (reads.size() == 1 && is_private) entry_of(reads[0]).private_source = adjoint.tensor;
    }
  }

  void pass_through(const OperatorCallPtr& call) {
    const Tensors results = results_of(call);
    const auto is_used = [&](const Tensor& t) { return is_reached(t); };
    const auto is_active = [&](const Tensor& t) { return entry_of(t).active; };
    if (std::ranges::none_of(results, is_used) || std::ranges::none_of(call->inputs, is_active))
      return;

    Tensors incoming;
    bool masked = false;
    for (const Tensor& result : results) {
      const Tensor& total = adjoint_of(result).tensor;
      masked = masked || adjoint_of(result).masked;
      incoming.push_back(total.dtype() == result.dtype()
                             ? total
                             : copy_as(total, result.dtype(), total.name() + "_rounded"));
    }
    const std::vector<std::optional<Tensor>> outgoing =
        call->op->gradient(Call(call), results, incoming);
    if (outgoing.size() != call->inputs.size()) {
      fail("the gradient of {} gives {}, but it has {}", call->op->name,
           counted(outgoing.size(), "tensor", "tensors"),
           counted(call->inputs.size(), "input", "inputs"));
    }
    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      if (const auto& part = outgoing[i])
        give(call->inputs[i], *part, call->op->name + "'s gradient", masked);
    }
  }

  std::shared_ptr<OperatorCall> own_call_ =
      std::make_shared<OperatorCall>(OperatorCall{.outer = OperatorScope::current()});
  OperatorScope scope_{own_call_};
  std::vector<TapeEntry> tape_;
  std::map<TensorKey, Entry> entries_;
  std::vector<StateDefinition> recurrences_;
  /// The stages between the states and their definitions.
  std::unordered_set<const Stage*> in_recurrences_;
  Activity active_ = activity();
};

}  // namespace
}  // namespace ir

std::vector<Tensor> gradient(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                             const std::vector<Tensor>& seeds,
                             const std::vector<std::string>& names) {
  return entry_point([&] {
    if (outputs.empty()) fail("a gradient needs at least one output to differentiate");
    if (!seeds.empty() && seeds.size() != outputs.size()) {
      fail("a gradient of {} is given {}", counted(outputs.size(), "output", "outputs"),
           counted(seeds.size(), "seed", "seeds"));
    }
    if (!names.empty() && names.size() != inputs.size()) {
      fail("a gradient with respect to {} is given {}", counted(inputs.size(), "input", "inputs"),
           counted(names.size(), "name", "names"));
    }
    std::vector<std::string> chosen = names;
    for (const Tensor& output : outputs) ir::expect_float(output, "the differentiated output");
    for (const Tensor& input : inputs) {
      ir::expect_float(input, "the differentiated input");
      if (names.empty()) chosen.push_back("d" + input.name());
    }

    ir::Backward backward(outputs, inputs, chosen);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      backward.seed(outputs[i], seeds.empty() ? std::nullopt : std::optional(seeds[i]));
    }
    backward.run();
    std::vector<Tensor> results;
    results.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      results.push_back(backward.result(inputs[i], chosen[i]));
    return results;
  });
}

}  // namespace texc
