#include "autoschedule/analysis/size_guesses.h"

#include <algorithm>

#include "ir/simplify.h"
#include "schedule/axis_ranges.h"

namespace texc::autoschedule {

using namespace ir;
using namespace schedule;

namespace {

/// Under the large guess, no argument has more elements than this.
constexpr double large_elements = 1 << 22;
/// Nor does a nest that pairs each of some things with each, as bodies that attract, have more
/// pairs.
constexpr double large_pairs = 1 << 26;
/// The modest guess at a size is this power of the large one.
constexpr double modest_exponent = 0.62;
/// The guess at a range that depends on data or on other axes, such as a row of a sparse matrix. No
/// large guess is less.
constexpr std::int64_t short_extent = 32;

/// The size that all results of three or more dimensions have first, if no input has it later. A
/// classifier's results have two, and then its inputs show that it is no matrix product.
Expr batch_size(const Plan& plan) {
  const auto rank_of = [](const BufferPtr& argument) { return argument->shape.size(); };
  const auto is_deep = [&](const BufferPtr& argument) { return rank_of(argument) >= 3; };
  const std::vector<BufferPtr>& outputs = plan.parameters.outputs;
  const std::size_t least_rank = std::ranges::any_of(outputs, is_deep) ? 3 : 2;
  Expr batch;
  for (const BufferPtr& output : outputs) {
    if (rank_of(output) < least_rank) continue;
    if (batch.defined() && !batch.same_as(output->shape.front())) return {};
    batch = output->shape.front();
  }
  bool leads_deep_input = false;
  for (const BufferPtr& input : plan.parameters.inputs) {
    if (batch.defined() && position(input->shape, batch) > 0) return {};
    leads_deep_input |= batch.defined() && is_deep(input) && batch.same_as(input->shape.front());
  }
  return least_rank == 3 || (leads_deep_input && !plan.parameters.constants.empty()) ? batch
                                                                                     : Expr();
}

/// The sizes that bound two or more axes of a nest.
std::vector<Expr> paired_sizes(const Nest& nest) {
  Substitution ends;
  std::vector<Expr> seen;
  std::vector<Expr> paired;
  for (const Axis& axis : nest.all_axes()) {
    const Expr end = substitute(axis.hi(), ends);
    ends[axis] = end;
    if (end->op == Op::Var) (position(seen, end) < 0 ? seen : paired).push_back(end);
  }
  return paired;
}

/// Whether it stays short however large its sizes are, as where a model gives only its last row.
/// The length of that row then tells nothing of how many there were.
bool is_clipped_short(const Expr& extent) {
  Substitution large;
  for (const Expr& size : collect({extent}, Op::Var)) large[size] = make_index(1 << 16);
  return to_integer(substitute(extent, std::move(large))).value_or(short_extent) < short_extent;
}

/// A network shrinks an image or a sound many times over, and its last layers must still have work.
/// This is the least power of two at which each extent that grows with `size` alone reaches
/// `least`.
double size_for_last_layers(const ExprSet& extents, const Expr& size, std::int64_t least) {
  constexpr std::int64_t largest = 1 << 16;
  std::int64_t value = 1;
  for (const Expr& extent : extents) {
    const auto at = [&](std::int64_t guess) {
      return to_integer(substitute(extent, {{size, make_index(guess)}})).value_or(0);
    };
    if (!uses(extent, size) || at(largest) < least) continue;
    while (at(value) < least) value *= 2;
  }
  return static_cast<double>(value);
}

}  // namespace

SizeGuesses::SizeGuesses(const Plan& plan, const Substitution& given)
    : sizes_{given, given}, batch_(batch_size(plan)) {
  ExprMap<double> largest;
  for (const Expr& size : plan.parameters.sizes) largest[size] = large_elements;
  for (const BufferPtr& argument : plan.parameters.buffers()) {
    double room = large_elements;
    double unknown = 0;
    for (const Expr& extent : argument->shape) {
      if (is_const(extent)) room /= std::max(static_cast<double>(extent->value), 1.0);
      unknown += is_const(extent) ? 0 : 1;
    }
    for (const Expr& extent : argument->shape) {
      const double most =
          is_clipped_short(extent) ? std::sqrt(large_elements) : std::pow(room, 1 / unknown);
      for (const Expr& size : collect({extent}, Op::Var))
        largest[size] = std::min(largest[size], most);
    }
  }
  for (const NestId id : plan.order()) {
    for (const Expr& size : paired_sizes(plan[id]))
      if (largest.contains(size)) largest[size] = std::min(largest[size], std::sqrt(large_pairs));
  }
  ExprSet extents;
  for (const NestId id : plan.order()) {
    for (const Axis& axis : plan[id].axes) {
      if (!axis.hi()->operands.empty()) extents.insert(axis.hi());
    }
  }
  for (const auto& [size, most] : largest) {
    const double large = std::max<double>(most, short_extent);
    const double modest = std::max({std::pow(large, modest_exponent), 0.75 * short_extent,
                                    size_for_last_layers(extents, size, short_extent / 4)});
    sizes_[0].try_emplace(size, make_index(std::llround(std::max(
                                    large, size_for_last_layers(extents, size, short_extent)))));
    sizes_[1].try_emplace(size, make_index(is_batch(size) ? 1 : std::llround(modest)));
  }
}

std::int64_t SizeGuesses::estimate(const Expr& extent, Guess guess) {
  const auto number = [](const Expr& value) {
    return is_const(value) && value->value < open_bound ? std::max<std::int64_t>(value->value, 1)
                                                        : short_extent;
  };
  if (is_const(extent)) return number(extent);
  const auto which = static_cast<std::size_t>(guess);
  const auto [known, is_new] = estimates_[which].try_emplace(extent);
  if (is_new) known->second = number(simplify(substitute(extent, sizes_[which])));
  return known->second;
}

}  // namespace texc::autoschedule
