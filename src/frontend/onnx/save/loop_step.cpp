#include "frontend/onnx/save/loop_step.h"

#include <algorithm>

#include "ir/rebuild.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/shapes.h"
#include "texc/maths.h"
#include "texc/recurrence.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// A read from further back carries all the steps, which each step must then copy.
constexpr std::int64_t most_carried_steps = 16;

template <typename T>
std::vector<T> without(std::vector<T> list, std::size_t position) {
  list.erase(list.begin() + static_cast<std::ptrdiff_t>(position));
  return list;
}

Expr count_of_steps(const StepLoop& loop) {
  Expr count = make_index(0);
  for (const StagePtr& stage : loop.stages)
    count = simplify(maximum(count, stage->shape[loop.time().at(stage.get())]));
  return count;
}

class Slicer {
 public:
  Slicer(const StepLoop& loop, const Definitions& definitions)
      : loop_(loop),
        definitions_(definitions),
        step_{count_of_steps(loop), placeholder({}, Int64, "step")},
        now_(loop.is_backward ? step_.count - 1 - step_.number() : step_.number()) {}

  LoopStep run() && {
    for (const StagePtr& stage : loop_.stages) {
      for (const Tensor& slice : define(sliced(*stage)))
        step_.slices.emplace(key_of({stage, slice.output()}), slice);
    }
    for (const auto& [key, stand_in] : states_)
      step_.states.push_back(define_state(stand_in, step_.slices.at(key)));
    for (const auto& [key, earlier] : earlier_) {
      for (std::size_t i = 0; i < earlier.size(); ++i)
        step_.carried.push_back({earlier[i], i == 0 ? step_.slices.at(key) : earlier[i - 1]});
    }
    for (const auto& [key, history] : histories_) {
      const Tensor& slice = step_.slices.at(key);
      const std::size_t d = loop_.time().at(key.first);
      step_.carried.push_back(
          {history, ops::tabulate(history.shape(), history.name(), [&](const ops::Indices& at) {
             return select(at[d] == now_, slice(without(at, d)), history(at));
           })});
    }
    return std::move(step_);
  }

 private:
  std::size_t time_of(const Tensor& member) const { return loop_.time().at(member.stage().get()); }
  Shape slice_shape(const Tensor& member) const { return without(member.shape(), time_of(member)); }

  /// A stage that is not sliced yet lies further on in a loop within the step.
  Tensor present(const Tensor& member) {
    const TensorKey key = key_of(member);
    if (step_.slices.contains(key)) return step_.slices.at(key);
    return states_.try_emplace(key, state(slice_shape(member), member.dtype(), member.name()))
        .first->second;
  }

  Tensor steps_back(const Tensor& member, std::int64_t distance) {
    std::vector<Tensor>& earlier = earlier_[key_of(member)];
    while (std::ssize(earlier) < distance)
      earlier.push_back(
          placeholder(slice_shape(member), member.dtype(), member.name() + "_before"));
    return earlier[distance - 1];
  }

  Tensor history(const Tensor& member) {
    return histories_
        .try_emplace(key_of(member),
                     placeholder(member.shape(), member.dtype(), member.name() + "_so_far"))
        .first->second;
  }

  /// `e` over slices. `time` is that of the stage that evaluates it, in that stage's axes.
  Expr over_slices(const Expr& e, const Stage& reader, const Expr& time, Substitution& done) {
    if (!e->reads_memory) return e;
    if (done.contains(e)) return done.at(e);
    const Expr inner = map_operands(
        e, [&](const Expr& operand) { return over_slices(operand, reader, time, done); });
    const bool reads_member =
        e->op == Op::Read && loop_.contains(definitions_(tensor_of(e)).stage().get());
    return done[e] = reads_member ? read_slice(e, inner->operands, reader, time) : inner;
  }

  Expr read_slice(const Expr& read, const ops::Indices& at, const Stage& reader, const Expr& time) {
    const Tensor member = definitions_(tensor_of(read));
    const Expr& when = at[time_of(member)];
    const ops::Indices rest = without(at, time_of(member));
    const auto back = loop_.reads_back.find(&reader);
    if (back == loop_.reads_back.end() || !back->second.contains(read))
      return present(member)(rest);
    const std::int64_t distance =
        to_integer(simplify(loop_.is_backward ? when - time : time - when)).value_or(0);
    if (distance > 0 && distance <= most_carried_steps) return steps_back(member, distance)(rest);
    Expr earlier = history(member)(at);
    if (back->second.at(read) == StepLoop::Reach::Earlier) return earlier;
    return select(when == time, present(member)(rest), earlier);
  }

  Stage sliced(const Stage& stage) {
    const std::size_t d = loop_.time().at(&stage);
    // The stages of a loop need not have as many steps as each other.
    const Expr is_due =
        provably_equal(stage.shape[d], step_.count) ? Expr(true) : now_ < stage.shape[d];
    const auto if_due = [&](const Expr& value) {
      return is_const(is_due) ? value : select(is_due, value, constant(0, value.dtype()));
    };
    Stage slice = stage;
    if (stage.kind != StageKind::Order) {
      const auto [position, offset] = *moving_axis(stage, d);
      const Axis& axis = stage.axes[position];
      const Expr place = offset == 0 ? now_ : now_ - offset;
      Substituter at_present({{axis, place}});
      Substitution done;
      slice = map_expressions(stage, [&](const Expr& e) {
        return at_present(over_slices(e, stage, axis + offset, done));
      });
      slice.axes = without(slice.axes, position);
      if (stage.kind == StageKind::Scatter) {
        slice.where = place >= axis.lo() && place < axis.hi() && is_due && slice.where;
        slice.index = without(slice.index, d);
      } else {
        std::ranges::transform(slice.values, slice.values.begin(), if_due);
      }
    }
    slice.call = nullptr;
    slice.shape = without(stage.shape, d);
    if (slice.along > static_cast<int>(d)) --slice.along;
    for (Stage::Output& output : slice.outputs) output.name += "_step";
    for (Tensor& operand : slice.operands) {
      const Tensor whole = definitions_(operand);
      operand = loop_.contains(whole.stage().get())
                    ? present(whole)
                    : ops::tabulate(without(whole.shape(), d), whole.name() + "_step",
                                    [&](ops::Indices at) {
                                      at.insert(at.begin() + static_cast<std::ptrdiff_t>(d), now_);
                                      return if_due(whole(at));
                                    });
    }
    return slice;
  }

  const StepLoop& loop_;
  const Definitions& definitions_;
  LoopStep step_;
  Expr now_;
  std::map<TensorKey, Tensor> states_;
  std::map<TensorKey, std::vector<Tensor>> earlier_;  ///< One step back, two steps back, ...
  std::map<TensorKey, Tensor> histories_;
};

}  // namespace

LoopStep step_of(const StepLoop& loop, const Definitions& definitions) {
  return Slicer(loop, definitions).run();
}

}  // namespace texc::onnx_io
