#include "lower/nests/kept_steps.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "ir/walk.h"
#include "lower/nests/enclosing_loops.h"
#include "schedule/steps.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Finds how many steps of a kept tensor are in use at once.
class Window {
 public:
  Window(const Plan& plan, const LoopNests& loops, NestId recurrence, const KeptSteps& kept)
      : plan_(plan),
        loops_(loops),
        recurrence_(recurrence),
        host_(plan[recurrence]),
        is_backward_(std::get<Recurrence>(host_.kind).is_backward),
        kept_(kept),
        writer_(plan.writer(kept.buffers.front()).value()) {}

  /// Nothing, unless they are few.
  std::optional<std::int64_t> find() {
    if (!note(writer_, loops_.at(writer_).element, false)) return std::nullopt;
    for (const BufferPtr& buffer : kept_.buffers) {
      for (const NestId reader : plan_.readers(buffer)) {
        if (plan_[reader].is<Extern>()) return std::nullopt;
        for (const Expr& load : collect(loops_.at(reader).definition.expressions(), Op::Load)) {
          if (buffer_of(load) == buffer && !note(reader, load->operands, comes_first(reader, load)))
            return std::nullopt;
        }
      }
    }
    return steps_;
  }

 private:
  /// The nest around this one that is attached to the recurrence itself, if any.
  std::optional<NestId> host_in_step(NestId id) const {
    for (; plan_[id].level; id = plan_[id].level->nest) {
      if (plan_[id].level->nest == recurrence_) return id;
    }
    return std::nullopt;
  }

  /// Whether the load is done before the present step's element is written in its place.
  bool comes_first(NestId reader, const Expr& load) const {
    const std::optional<NestId> own = host_in_step(reader);
    const Nest& writer = plan_[writer_];
    const auto is_last = [&](NestId id) {
      return position_within(plan_, id, recurrence_) == last_time_loop(host_);
    };
    if (!own || host_in_step(writer_) != writer_ || !is_last(*own) || !is_last(writer_) ||
        (!writer.is<Map>() && !writer.reduces()))
      return false;
    if (reader != writer_) {
      return std::ranges::find(plan_.order(), *own) < std::ranges::find(plan_.order(), writer_);
    }
    std::vector<Expr> element = loops_.at(writer_).element;
    element[kept_.time_dimension] = load->operands[kept_.time_dimension];
    return std::ranges::equal(element, load->operands, provably_equal) &&
           !has_reduction_blocks(writer);
  }

  /// Widens the window to hold an access. False if that may lag any number of steps behind.
  bool note(NestId id, const std::vector<Expr>& indices, bool is_first) {
    const Expr& extent = kept_.buffers.front()->shape[kept_.time_dimension];
    std::vector<Expr> latest{is_backward_ ? make_index(0) : extent - 1};
    std::vector<Axis> variables;
    if (const std::optional<std::size_t> position = position_within(plan_, id, recurrence_)) {
      variables = variables_below(plan_, loops_, plan_.loop_at(recurrence_, *position), id);
      const Interval now = share_within(loops_.at(recurrence_), 0, *position + 1, simplifier_);
      latest.insert(latest.begin(), is_backward_ ? now.lowest : now.highest);
    } else {
      variables = variables_around(plan_, loops_, plan_[id]);
      std::ranges::move(loops_.at(id).variables_inside(0), std::back_inserter(variables));
    }
    const Interval range = interval_of(indices[kept_.time_dimension], variables, simplifier_);
    if (!range.bounded()) return false;
    std::optional<std::int64_t> least;
    for (const Expr& step : latest) {
      const Expr lag = is_backward_ ? range.highest - step : step - range.lowest;
      const Expr steps = constant_bound(simplifier_(lag + (is_first ? 0 : 1)), simplifier_);
      if (steps.defined()) least = std::min(least.value_or(steps->value), steps->value);
    }
    steps_ = std::max(steps_, least.value_or(0));
    return least.has_value();
  }

  const Plan& plan_;
  const LoopNests& loops_;
  NestId recurrence_;
  const Nest& host_;
  bool is_backward_;
  const KeptSteps& kept_;
  NestId writer_;
  Simplifier simplifier_;
  std::int64_t steps_ = 1;
};

}  // namespace

KeptSteps kept_steps(const Plan& plan, const LoopNests& loops, NestId recurrence,
                     std::size_t member) {
  const BufferPtr& result = plan[recurrence].results[member];
  const Recurrence::Member& own = std::get<Recurrence>(plan[recurrence].kind).members[member];
  KeptSteps kept{{result}, 0, own.dimensions.front().value_or(0), false};
  for (std::optional<NestId> id = recurrence; plan[*id].is<Recurrence>();) {
    const auto place = std::ranges::find(plan[*id].results, kept.buffers.back());
    const Recurrence::Member& inner =
        std::get<Recurrence>(plan[*id].kind).members[place - plan[*id].results.begin()];
    if (inner.earlier) kept.buffers.push_back(inner.earlier);
    id = plan.producer(kept.buffers.emplace_back(inner.present));
  }
  if (result->kind != Buffer::Kind::Scratch) return kept;

  const std::size_t first = first_time_loop(plan[recurrence]);
  const auto is_in_block = [&](NestId id) {
    const std::optional<std::size_t> position = position_within(plan, id, recurrence);
    return plan[id].is<Recurrence>() || (position && *position + 1 >= first);
  };
  kept.is_of_block = is_in_block(plan.writer(result).value()) &&
                     std::ranges::all_of(kept.buffers, [&](const BufferPtr& buffer) {
                       return std::ranges::all_of(plan.readers(buffer), is_in_block);
                     });
  if (!own.dimensions.front()) return kept;
  if (const std::optional<std::int64_t> steps = Window(plan, loops, recurrence, kept).find()) {
    const auto window =
        static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(*steps)));
    if (!is_const(simplify(result->shape[kept.time_dimension] <= window), 1)) kept.window = window;
  }
  return kept;
}

}  // namespace texc::lowering
