#include "interpreter/stage_runner.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "ir/evaluation_order.h"

namespace texc::interpreter {

using ir::Op;
using ir::StageKind;

StageRunner::StageRunner(ir::Stage stage, const ir::Stage* key, Environment& environment)
    : stage_(std::move(stage)),
      environment_(environment),
      evaluate_(stage_, environment),
      result_(environment.stages[key]) {
  for (Step* extent : evaluate_.prepare(stage_.shape, evaluate_.outermost()))
    result_.shape.push_back(evaluate_(extent).bits);
  size_ = std::ranges::count(result_.shape, 0) > 0 ? 0 : 1;
  for (const std::int64_t extent : result_.shape) {
    if (__builtin_mul_overflow(size_, extent, &size_)) fail("{} is too large", stage_.name());
  }
  for (const ir::Stage::Output& output : stage_.outputs)
    result_.outputs.push_back(Array(output.dtype, {size_}));
}

/// Not in the constructor, as the stages of a recurrence read each other: all must have their
/// memory first.
void StageRunner::prepare() {
  const bool has_own_axes = stage_.kind == StageKind::Compute || stage_.kind == StageKind::Scan;
  elements_ =
      evaluate_.prepare(has_own_axes ? stage_.axes : axes_of(stage_.shape), evaluate_.outermost());
  updates_ = has_own_axes ? elements_ : evaluate_.prepare(stage_.axes, evaluate_.outermost());
  if (stage_.combiner) fold_ = evaluate_.prepare(*stage_.combiner);
  where_ = evaluate_.prepare(stage_.where, updates_.body);
  index_ = evaluate_.prepare(stage_.index, updates_.body);
  values_ = evaluate_.prepare(stage_.values, updates_.body);
}

void StageRunner::run(const Slice& slice) {
  if (!std::exchange(is_prepared_, true)) prepare();
  for (const auto& [d, index] : slice) {
    elements_.loops[d].only = index;
    if (stage_.kind != StageKind::Scatter) continue;
    const ir::MovingAxis axis = ir::moving_axis(stage_, d).value();
    updates_.loops[axis.position].only = index - axis.offset;
  }
  switch (stage_.kind) {
    case StageKind::Compute: return compute();
    case StageKind::Scatter: return scatter();
    case StageKind::Scan: return scan();
    case StageKind::Order: return sort();
    case StageKind::Extern: return call_host();
    default: bug("the stage has nothing to run");
  }
}

void StageRunner::put(std::size_t output, std::int64_t offset, Scalar value) const {
  store(stage_.outputs[output].dtype, result_.outputs[output].data(), offset, value);
}

std::int64_t StageRunner::offset() const {
  std::int64_t sum = 0;
  for (std::size_t d = 0; d < result_.shape.size(); ++d)
    sum = sum * result_.shape[d] + elements_.position(d);
  return sum;
}

void StageRunner::compute() {
  if (size_ == 0) return;
  evaluate_.for_each(elements_, [&] {
    for (std::size_t i = 0; i < values_.size(); ++i) put(i, offset(), evaluate_(values_[i]));
  });
}

void StageRunner::scatter() {
  const std::size_t width = values_.size();
  totals_.resize(static_cast<std::size_t>(size_) * width);
  const auto totals_at = [&](std::int64_t place) {
    return std::span(totals_).subspan(static_cast<std::size_t>(place) * width, width);
  };
  const auto for_each_element = [&](const auto& f) {
    if (size_ > 0) evaluate_.for_each(elements_, [&] { f(offset()); });
  };
  for (std::size_t i = 0; i < width; ++i) {
    const View initial = environment_.flat_view_of(stage_.operands[i]);
    for_each_element(
        [&](std::int64_t at) { totals_at(at)[i] = load(initial.dtype(), initial.data(), at); });
  }
  evaluate_.for_each(updates_, [&] {
    if (evaluate_(where_).bits != 0) evaluate_.accumulate(fold_, totals_at(destination()), values_);
  });
  for (std::size_t i = 0; i < width; ++i)
    for_each_element([&](std::int64_t at) { put(i, at, totals_at(at)[i]); });
}

std::int64_t StageRunner::destination() {
  std::int64_t place = 0;
  for (std::size_t d = 0; d < index_.size(); ++d) {
    const std::int64_t value = evaluate_(index_[d]).bits;
    const std::int64_t extent = result_.shape[d];
    if (value < 0 || value >= extent) {
      std::vector<std::string> position;
      position.reserve(stage_.axes.size());
      for (std::size_t i = 0; i < stage_.axes.size(); ++i)
        position.push_back(std::to_string(updates_.position(i)));
      throw Error(fmt::format("the update at position [{}] writes {} at index {} in dimension "
                              "{}, whose extent is {}",
                              join(position, ", "), stage_.name(), value, d, extent),
                  {}, stage_.location);
    }
    place = place * extent + value;
  }
  return place;
}

void StageRunner::scan() {
  if (size_ == 0) return;
  // In row-major order, one running total is open for each point of the later dimensions.
  const auto along = static_cast<std::size_t>(stage_.along);
  std::int64_t open = 1;
  for (std::size_t d = along + 1; d < result_.shape.size(); ++d) open *= result_.shape[d];
  const std::size_t width = values_.size();
  totals_.resize(static_cast<std::size_t>(open) * width);
  evaluate_.for_each(elements_, [&] {
    const std::span<Scalar> totals =
        std::span(totals_).subspan(static_cast<std::size_t>(offset() % open) * width, width);
    if (elements_.position(along) == 0) std::ranges::copy(fold_.identity, totals.begin());
    evaluate_.accumulate(fold_, totals, values_);
    for (std::size_t i = 0; i < width; ++i) put(i, offset(), totals[i]);
  });
}

void StageRunner::sort() {
  const Tensor& x = stage_.operands.front();
  const View rows = environment_.flat_view_of(x);
  const std::int64_t length =
      evaluate_(evaluate_.prepare(x.shape().back(), evaluate_.outermost())).bits;
  const std::int64_t count = result_.shape.back();
  if (count > length) fail("{} cannot take {} of {} elements", stage_.name(), count, length);
  if (size_ == 0) return;
  const auto holds = [&](Op op, Scalar a, Scalar b) {
    return arithmetic(op, x.dtype(), a, b).bits != 0;
  };
  const auto is_less = [&](Scalar a, Scalar b) {
    return holds(Op::Lt, a, b) || (holds(Op::Eq, a, a) && holds(Op::Ne, b, b));
  };

  std::vector<std::int64_t> positions(static_cast<std::size_t>(length));
  elements_.loops.back().only = 0;
  evaluate_.for_each(elements_, [&] {
    const auto at = [&, first = offset() / count * length](std::int64_t position) {
      return load(x.dtype(), rows.data(), first + position);
    };
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::stable_sort(positions, [&](std::int64_t a, std::int64_t b) {
      return stage_.is_descending ? is_less(at(b), at(a)) : is_less(at(a), at(b));
    });
    for (std::int64_t i = 0; i < count; ++i) {
      put(0, offset() + i, at(positions[i]));
      put(1, offset() + i, {positions[i]});
    }
  });
}

void StageRunner::call_host() const {
  std::vector<View> inputs;
  std::vector<View> outputs;
  inputs.reserve(stage_.operands.size());
  outputs.reserve(stage_.outputs.size());
  for (const Tensor& operand : stage_.operands) inputs.push_back(environment_.view_of(operand));
  for (std::size_t i = 0; i < stage_.outputs.size(); ++i) outputs.push_back(result_.view(i));
  stage_.function(inputs, outputs);
}

}  // namespace texc::interpreter
