// The ways to define a recurrence.

#include "texc/recurrence.h"

#include <algorithm>
#include <unordered_map>

#include "base/diagnostics.h"
#include "ir/graph.h"
#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "ir/typing.h"
#include "texc/maths.h"

namespace texc {

using namespace ir;

namespace {

using Tensors = std::vector<Tensor>;

void check_scan(const Tensor& initial, const Tensor& update, const Tensor& state) {
  if (state.stage()->kind != StageKind::Placeholder || state.rank() == 0)
    fail("the state {} of a scan must be a placeholder with a dimension for time", state.name());
  for (const Tensor* part : {&initial, &update}) {
    if (part->dtype() != state.dtype()) {
      fail("{} is {}, but the state {} is {}", part->name(), to_string(part->dtype()), state.name(),
           to_string(state.dtype()));
    }
    const std::ptrdiff_t first = part == &initial ? 1 : 0;
    if (part->rank() != state.rank() ||
        !std::equal(part->shape().begin() + first, part->shape().end(),
                    state.shape().begin() + first, provably_equal)) {
      fail("{} must have the shape of the state {}{}", part->name(), state.name(),
           first > 0 ? ", but for its number of rows" : "");
    }
  }
}

/// A stage of the step, which does nothing in the first `rows`.
Stage after_rows(Stage stage, const Expr& rows) {
  if (stage.kind == StageKind::Scatter && !stage.index.empty())
    stage.where = stage.index.front() >= rows && stage.where;
  if (stage.kind == StageKind::Scatter || stage.axes.empty()) return stage;
  for (Expr& value : stage.values)
    value = select(stage.axes.front() >= rows, value, constant(0, value.dtype()));
  return stage;
}

}  // namespace

Tensor state(const Shape& shape, DType dtype, std::string name) {
  Stage stage = *placeholder(shape, dtype, std::move(name)).stage();
  stage.kind = StageKind::State;
  return define(std::move(stage)).front();
}

Tensors recurrence(const Tensors& states, const Tensors& definitions) {
  if (states.empty() || states.size() != definitions.size()) {
    fail("a recurrence of {} is given {}", counted(states.size(), "state", "states"),
         counted(definitions.size(), "definition", "definitions"));
  }
  std::vector<StateDefinition> defined;
  for (std::size_t i = 0; i < states.size(); ++i)
    defined.push_back(define_state(states[i], definitions[i]));
  Tensors results;
  for (const StateDefinition& each : defined)
    results.push_back(with_states(each.definition, defined));
  return results;
}

Tensors scan(const Tensors& initial, const Tensors& updates, const Tensors& states,
             std::vector<std::string> names) {
  if (states.empty() || initial.size() != states.size() || updates.size() != states.size() ||
      names.size() != states.size())
    fail("a scan needs an initial tensor, an update and a name for each state");

  Rebuilder step;
  Tensors own_states;
  Expr rows;
  for (std::size_t i = 0; i < states.size(); ++i) {
    check_scan(initial[i], updates[i], states[i]);
    step.replace(states[i],
                 own_states.emplace_back(state(states[i].shape(), states[i].dtype(), names[i])));
    rows = simplify(rows.defined() ? minimum(rows, initial[i].shape()[0]) : initial[i].shape()[0]);
  }
  const auto is_in_step = [&](const Tensor& tensor) { return !step[tensor].same_as(tensor); };
  for (const StagePtr& stage : stages_behind(updates)) {
    if (std::ranges::none_of(stage->inputs(), is_in_step)) continue;
    Stage own = after_rows(step.updated(*stage), rows);
    // The stage's call was made with other inputs. Only what it requires still holds.
    own.call = std::make_shared<const OperatorCall>(
        OperatorCall{.outer = OperatorScope::current(), .requirements = requirements_of({stage})});
    for (const Tensor& now : define(std::move(own))) step.replace({stage, now.output()}, now);
  }

  Tensors definitions;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Tensor update = step[updates[i]];
    const Stage& stage = *update.stage();
    // An update's own expression goes in, so that it is not evaluated in the initial rows.
    const bool is_plain = stage.kind == StageKind::Compute && !is_in_step(updates[i]);
    const std::vector<Axis> axes =
        stage.kind == StageKind::Compute ? stage.axes : axes_of(update.shape());
    const std::vector<Expr> at(axes.begin(), axes.end());
    const Expr later = is_plain ? stage.values[update.output()] : update(at);
    definitions.push_back(compute(
        axes, select(at[0] < initial[i].shape()[0], initial[i](at), later), std::move(names[i])));
  }
  return recurrence(own_states, definitions);
}

}  // namespace texc
