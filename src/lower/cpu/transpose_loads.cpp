// A strided load goes lane by lane. Where neighbouring stores read the columns of a square, its
// rows are loaded instead, and transposed in registers:
//
//     Y[0, 0..4] = X[0..4, 0]              c0, c1, c2, c3 = transpose(X[0, 0..4], .., X[3, 0..4])
//     ..                            ->     Y[0, 0..4] = c0
//     Y[3, 0..4] = X[0..4, 3]              ..
//
// Any other load with a small stride reads all the elements in between too, and picks its own.

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_set>

#include "ir/linear.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Up to this stride, loading all elements in between and picking beats loading each alone.
constexpr std::int64_t max_dense_stride = 4;

bool is_strided(const Expr& load) {
  const Expr& offset = load->operands[0];
  return offset->op == Op::Ramp && !is_const(offset->operands[1], 1) &&
         std::has_single_bit(static_cast<unsigned>(load->type.lanes));
}

Expr contiguous(const Expr& load, const Linear& offset, int lanes) {
  return make_load(buffer_of(load), {make_ramp(offset.expr(), make_index(1), lanes)}, load->value);
}

/// The values of `side` strided loads that start at consecutive elements from `first` on. Each
/// block of each vector is loaded as part of a row, and the blocks are then transposed side by
/// side.
std::vector<Expr> transposed(const Expr& first, int side) {
  const int lanes = first->type.lanes;
  const std::vector<Expr> rows = lane_offsets(first);
  std::vector<Expr> vectors;
  for (int row = 0; row < side; ++row) {
    std::vector<Expr> blocks;
    for (int lane = row; lane < lanes; lane += side)
      blocks.push_back(contiguous(first, Linear::of(rows[lane]), side));
    vectors.push_back(concatenate(std::move(blocks)));
  }
  const auto interleave = [&](const Expr& a, const Expr& b, int half) {
    std::vector<int> picks(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      picks[lane] = lane % 2 * lanes + lane / side * side + half * side / 2 + lane % side / 2;
    }
    return make_shuffle({a, b}, std::move(picks));
  };
  for (int round = 1; round < side; round *= 2) {
    std::vector<Expr> next(side);
    for (int i = 0; i < side; ++i)
      next[i] = interleave(vectors[i / 2], vectors[i / 2 + side / 2], i % 2);
    vectors = std::move(next);
  }
  return vectors;
}

/// A load with a small constant stride, from contiguous loads that stay within its span.
Expr picked(const Expr& load) {
  const int lanes = load->type.lanes;
  const Expr& stride = load->operands[0]->operands[1];
  if (!is_const(stride) || stride->value == 0 || std::abs(stride->value) > max_dense_stride)
    return load;
  const int step = static_cast<int>(stride->value);
  const int span = (lanes - 1) * std::abs(step) + 1;
  const int lowest = std::min(0, (lanes - 1) * step);
  const int count = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::abs(step))));
  const bool is_masked = load->operands.size() > 1;
  const auto start_of = [&](int part) {
    return is_masked ? part * lanes : std::min(part * lanes, span - lanes);
  };

  std::vector<int> picks(lanes);
  // The lane that wants each loaded element. `lanes` stands for none, and picks `false` below.
  std::vector<int> owners(static_cast<std::size_t>(count) * lanes, lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    const int element = lane * step - lowest;
    picks[lane] = element / lanes * lanes + element - start_of(element / lanes);
    owners[picks[lane]] = lane;
  }
  std::vector<Expr> parts(count);
  for (int part = 0; part < count; ++part) {
    parts[part] = contiguous(
        load, Linear::of(load->operands[0]->operands[0]) + (lowest + start_of(part)), lanes);
    if (!is_masked) continue;
    const auto first = owners.begin() + std::ptrdiff_t{part} * lanes;
    const Expr mask =
        make_shuffle({load->operands[1], make_broadcast(false, lanes)}, {first, first + lanes});
    parts[part] = with_operands(parts[part], {parts[part]->operands[0], mask});
  }
  return make_shuffle({concatenate(std::move(parts))}, std::move(picks));
}

/// A load with a small constant stride, from one load that also serves those of `others` that fill
/// its gaps, as a pixel's channels do. Undefined unless they fill the first and the last.
Expr deinterleaved(const Expr& load, const ExprSet& others) {
  const Expr& ramp = load->operands[0];
  const Expr& stride = ramp->operands[1];
  if (load->operands.size() > 1 || !is_const(stride) || stride->value < 2 ||
      stride->value > max_dense_stride)
    return {};
  const int step = static_cast<int>(stride->value);
  const auto is_loaded = [&](const Linear& base) {
    return others.contains(with_operands(load, {with_operands(ramp, {base.expr(), stride})}));
  };
  for (int place = 0; place < step; ++place) {
    const Linear first = Linear::of(ramp->operands[0]) - place;
    if (is_loaded(first) && is_loaded(first + (step - 1)))
      return make_shuffle({contiguous(load, first, step * load->type.lanes)},
                          lane_range(place, load->type.lanes, step));
  }
  return {};
}

/// Each transposition comes just before the first store of the run that needs it, so that few
/// vectors are live at once.
Block with_transposed_loads(Block run) {
  std::unordered_set<const Buffer*> written;
  std::vector<Expr> values;
  for (const Statement& statement : run) {
    const auto& store = std::get<Store>(statement);
    for (const Expr& target : store.targets) written.insert(buffer_of(target).get());
    values.insert(values.end(), store.values.begin(), store.values.end());
  }
  ExprSet candidates;
  for (const Expr& load : collect(values, Op::Load)) {
    if (is_strided(load) && !load->needs_guard && !written.contains(buffer_of(load).get()) &&
        (load->operands.size() == 1 || !lane_offsets(load).empty()))
      candidates.insert(load);
  }

  Block out;
  Substitution names;
  Rewriter replace([&](const Expr& e) {
    if (e->op != Op::Load || !is_strided(e)) return e;
    if (names.contains(e)) return names.at(e);
    const int side = transposition_side(e.dtype());
    const Expr& ramp = e->operands[0];
    std::vector<Expr> columns;
    for (int i = 0; i < side && side <= e->type.lanes; ++i) {
      const Expr base = (Linear::of(ramp->operands[0]) + i).expr();
      std::vector<Expr> operands = e->operands;
      operands[0] = with_operands(ramp, {base, ramp->operands[1]});
      const Expr column = with_operands(e, std::move(operands));
      if (candidates.contains(column)) columns.push_back(column);
    }
    if (std::ssize(columns) < side) {
      const Expr shared = deinterleaved(e, candidates);
      return shared.defined() ? shared : picked(e);
    }
    const std::vector<Expr> vectors = transposed(e, side);
    for (int i = 0; i < side; ++i) {
      candidates.erase(columns[i]);
      names[columns[i]] = make_variable("column", Variable::Kind::Value, e->type);
      out.emplace_back(Let{names[columns[i]], vectors[i]});
    }
    return names.at(e);
  });
  for (Statement& statement : run) {
    for (Expr& value : std::get<Store>(statement).values) value = replace(value);
    out.push_back(std::move(statement));
  }
  return out;
}

}  // namespace

void transpose_loads(Block& block) { replace_store_runs(block, with_transposed_loads); }

}  // namespace texc::lowering
