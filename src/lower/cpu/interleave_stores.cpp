// A strided store goes lane by lane. Neighbours that fill each other's gaps become one shuffle and
// one contiguous store:
//
//     Y[0, 2, 4, 6] = a      ->      Y[0..8] = (a0, b0, a1, b1, a2, b2, a3, b3)
//     Y[1, 3, 5, 7] = b

#include <algorithm>
#include <bit>
#include <optional>
#include <span>

#include "ir/linear.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t max_stride = 4;

/// The offsets of a plain store of one vector with a small stride, or undefined.
Expr strided_offsets(const Statement& statement) {
  const auto* store = statement.as<Store>();
  if (store == nullptr || store->combiner || store->targets.size() != 1) return {};
  const Expr& target = store->targets.front();
  const Expr& offsets = target->operands[0];
  if (target->operands.size() > 1 || offsets->op != Op::Ramp || !is_const(offsets->operands[1]))
    return {};
  const std::int64_t stride = offsets->operands[1]->value;
  const auto is_written = [&](const Expr& load) { return buffer_of(load) == buffer_of(target); };
  const bool suits = stride > 1 && stride <= max_stride &&
                     buffer_of(target)->kind != Buffer::Kind::Register &&
                     std::ranges::none_of(collect(store->values, Op::Load), is_written);
  return suits ? offsets : Expr();
}

/// One store for the first of `statements`, if those fill each other's gaps; and how many they are.
std::optional<std::pair<Store, std::size_t>> interleaved(std::span<const Statement> statements) {
  const Expr first = strided_offsets(statements.front());
  if (!first.defined() || first->operands[1]->value > std::ssize(statements)) return std::nullopt;
  const auto stride = static_cast<int>(first->operands[1]->value);
  const int lanes = first->type.lanes;
  const BufferPtr buffer = buffer_of(std::get<Store>(statements.front()).targets.front());

  std::vector<Expr> values;
  for (int i = 0; i < stride; ++i) {
    const Expr base = (Linear::of(first->operands[0]) + i).expr();
    const Expr offsets = strided_offsets(statements[i]);
    if (!offsets.defined() || !offsets.same_as(with_operands(first, {base, first->operands[1]})))
      return std::nullopt;
    const auto& store = std::get<Store>(statements[i]);
    if (buffer_of(store.targets.front()) != buffer) return std::nullopt;
    values.push_back(store.values.front());
  }
  values.resize(std::bit_ceil(values.size()), Expr(values.back()));
  std::vector<int> picks = lane_range(0, stride * lanes);
  for (int& pick : picks) pick = pick % stride * lanes + pick / stride;
  const Expr target =
      make_load(buffer, {make_ramp(first->operands[0], make_index(1), stride * lanes)});
  return std::pair(Store{{target}, {make_shuffle({concatenate(std::move(values))}, picks)}},
                   stride);
}

}  // namespace

void interleave_stores(Block& block) {
  Block out;
  for (std::size_t i = 0; i < block.size();) {
    if (auto joined = interleaved(std::span(block).subspan(i))) {
      out.emplace_back(std::move(joined->first));
      i += joined->second;
    } else {
      for_each_block(block[i], interleave_stores);
      out.push_back(std::move(block[i++]));
    }
  }
  block = std::move(out);
}

}  // namespace texc::lowering
