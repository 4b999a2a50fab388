#include "schedule/import/access_checks.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/stage.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"

namespace texc::schedule {

using namespace ir;

namespace {

bool is_of_sizes(const Expr& e) { return e->is_index && is_size_formula(e); }

/// A message for run time, with the place in the source that an error would give now.
Message located(const std::string& message) {
  const SourceLocation at = SourceScope::current();
  if (at.line == 0) return std::make_shared<const std::string>(message);
  std::string file = at.file;
  std::ranges::replace(file, '{', '(');
  return std::make_shared<const std::string>(
      fmt::format("{} ({}:{}:{})", message, file, at.line, at.column));
}

}  // namespace

void require(const Expr& condition, const std::string& message, const std::vector<Expr>& values,
             std::vector<Assert>& preconditions) {
  Simplifier simplifier;
  const Expr simplest = simplifier(condition);
  if (is_const(simplest, 0)) {
    std::vector<std::string> texts;
    texts.reserve(values.size());
    for (const Expr& value : values) texts.push_back(to_string(simplifier(value)));
    throw Error(fill_in(message, texts));
  }
  const auto is_same = [&](const Assert& known) { return known.condition.same_as(simplest); };
  if (is_const(simplest) || std::ranges::any_of(preconditions, is_same)) return;
  preconditions.push_back({simplest, located(message), simplifier(values)});
}

void AccessChecks::enter_axis(const Axis& axis) {
  Frame& frame = frames_.emplace_back(from_axes_, from_guards_);
  frame.axis = Axis(axis, from_axes_(axis.lo()), from_axes_(axis.hi()));
  frame.of_axes.assume_range(axis, frame.axis->lo(), frame.axis->hi());
  frame.of_guards.assume_range(axis, frame.axis->lo(), frame.axis->hi());
}

void AccessChecks::enter_guard(const Expr& condition) {
  Frame& frame = frames_.emplace_back(from_axes_, from_guards_);
  frame.guard = condition;
  for (const Expr& part : conjuncts(condition)) {
    // Data says nothing about indices, and may be a large expression.
    if (!part->reads_memory) frame.of_guards.assume(from_axes_(part));
  }
}

void AccessChecks::leave_to(std::size_t depth) {
  while (frames_.size() > depth) frames_.pop_back();
}

/// Under a guard such as `i % 2 == 0`, tries the proof for each remainder of the axis in turn.
bool AccessChecks::holds_in_each_phase(const Expr& condition) const {
  constexpr std::int64_t max_phases = 8;
  std::vector<Expr> facts;
  for (const Frame& frame : frames_) {
    const Expr fact = frame.axis ? frame.axis->lo() <= *frame.axis && *frame.axis < frame.axis->hi()
                                 : frame.guard;
    for (const Expr& part : conjuncts(fact)) {
      if (!part->reads_memory) facts.push_back(part);
    }
  }
  const auto holds_by = [&](const Expr& remainder) {
    const Expr& axis = remainder->operands[0];
    const Expr& phases = remainder->operands[1];
    if (axis->op != Op::Var || !axis->is_index || !uses(condition, axis) || !is_const(phases) ||
        phases->value < 2 || phases->value > max_phases) {
      return false;
    }
    const Expr turn = make_variable("turn", Variable::Kind::Axis);
    for (std::int64_t phase = 0; phase < phases->value; ++phase) {
      Substituter in_phase(Substitution{{axis, turn * phases + phase}});
      const Expr known = simplify(in_phase(conjunction(facts)));
      Simplifier simplifier;
      const Simplifier::Scope scope(simplifier, known);
      if (!is_const(known, 0) && !simplifier.proves(in_phase(condition))) return false;
    }
    return true;
  };
  return std::ranges::any_of(collect(facts, Op::Mod), holds_by);
}

/// Possible where the ranges of the axes depend on sizes alone, and no guard skips just some steps.
/// The index must also certainly reach its least and greatest value, as a linear one does; or else
/// be in range whenever any index is, as a clamped one is.
bool AccessChecks::require_of_sizes(const Expr& index, const Expr& extent,
                                    const std::string& message) {
  std::vector<Axis> axes;
  Expr is_empty = false;

  for (const Frame& frame : frames_) {
    if (!frame.axis && is_size_formula(frame.guard)) {
      is_empty = is_empty || !frame.guard;
      continue;
    }
    if (!frame.axis || !is_of_sizes(frame.axis->lo()) || !is_of_sizes(frame.axis->hi()))
      return false;
    axes.push_back(*frame.axis);
    is_empty = is_empty || frame.axis->hi() <= frame.axis->lo();
  }
  if (const Simplifier::Scope nonempty(from_axes_, extent > 0);
      !is_const(extent) && from_axes_.proves(index >= 0 && index < extent)) {
    require(is_empty || extent > 0, message, {make_index(0), extent}, preconditions_);
    return true;
  }
  for (const Term& term : Linear::of(index).terms) {
    const auto varying = std::ranges::count_if(
        factors_of(term.atom), [](const Expr& factor) { return is_of_sizes(factor) ? 0 : 1; });
    const auto is_plain = [](const Expr& factor) {
      return factor->op == Op::Var || is_of_sizes(factor);
    };
    if (varying > 1 || !std::ranges::all_of(factors_of(term.atom), is_plain)) return false;
  }
  for (const Axis& axis : axes) {
    const auto in_term = [&](const Term& term) { return uses(term.atom, axis); };
    if (std::ranges::count_if(Linear::of(index).terms, in_term) > 1) return false;
  }
  Simplifier simplifier;
  const Interval range = interval_of(index, axes, simplifier);
  if (!range.bounded()) return false;
  require(is_empty || range.lowest >= 0, message, {range.lowest, extent}, preconditions_);
  require(is_empty || range.highest < extent, message, {range.highest, extent}, preconditions_);
  return true;
}

/// Where tensors of one extent are read at one index, as the values and the columns of a sparse
/// matrix are, the first check serves them all.
Expr AccessChecks::earlier_check(const Expr& index, const Expr& extent) const {
  for (const Frame& frame : frames_) {
    for (const Expr& check : frame.checks) {
      if (check->operands[0].same_as(index) && check->operands[1].same_as(extent)) return check;
    }
  }
  return {};
}

Expr AccessChecks::access(const BufferPtr& buffer, const std::vector<Expr>& indices,
                          std::string_view action, const std::vector<Expr>& position) {
  std::vector<Expr> safe;
  bool needs_guards = false;
  for (std::size_t d = 0; d < indices.size(); ++d) {
    const Expr index = from_axes_(indices[d]);
    const Expr& extent = buffer->shape[d];
    const Expr in_range = index >= 0 && index < extent;
    // An axis of one step stays in a linear index, so that a schedule reads the same at any size.
    const Expr plain = simplify(indices[d]);
    const auto is_variable = [](const Term& term) { return term.atom->op == Op::Var; };
    safe.push_back(std::ranges::all_of(Linear::of(plain).terms, is_variable) ? plain : index);
    if (from_axes_.proves(in_range)) continue;
    if (from_guards_.proves(in_range) || (!index->reads_memory && holds_in_each_phase(in_range))) {
      needs_guards = true;
      continue;
    }
    std::string message =
        fmt::format("{} {} out of range: index {{}} is outside the extent {{}}{}", stage_, action,
                    indices.size() > 1 ? fmt::format(" of dimension {}", d) : "");
    if (require_of_sizes(index, extent, message)) {
      needs_guards |= std::ranges::any_of(frames_, [](const Frame& frame) { return !frame.axis; });
      continue;
    }
    if (const Expr known = earlier_check(index, extent); known.defined()) {
      safe.back() = known;
      continue;
    }
    // Only the axes that the index uses, so that the check is the same along the others.
    std::vector<Expr> place = position;
    std::erase_if(place, [&](const Expr& axis) { return !uses(indices[d], axis); });
    if (!place.empty()) {
      message += ", at position [" + join(std::vector<std::string>(place.size(), "{}"), ", ") + "]";
    }
    safe.back() = make_bounded(index, extent, located(message), place);
    if (!frames_.empty()) frames_.back().checks.push_back(safe.back());
  }
  return make_load(buffer, std::move(safe), needs_guards ? Mark::Guarded : Mark::Unmarked);
}

}  // namespace texc::schedule
