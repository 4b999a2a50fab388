#include <algorithm>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/walk.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Finds what must hold for a tile to have no edge in it.
class Tile {
 public:
  /// Whether `statement` holds nothing but tile loops, guards and stores.
  bool read(const Statement& statement) {
    if (const auto* loop = statement.as<For>()) {
      axes_.emplace_back(loop->variable, loop->begin, loop->end);
      return is_tile(loop->kind) && read(loop->body);
    }
    if (const auto* guard = statement.as<If>()) {
      if (guard->kind != If::Kind::Plain) edges_.push_back(guard->condition);
      return guard->otherwise.empty() && read(guard->body);
    }
    if (const auto* store = statement.as<Store>()) {
      for (const Expr& choice : collect(store->values, Op::Select)) read_padding(choice);
      return true;
    }
    return statement.as<Prefetch>() != nullptr;
  }

  Expr whole_condition() const {
    Simplifier simplifier;
    std::vector<Expr> conditions;
    for (const Expr& edge : edges_) {
      const std::optional<Linear> slack = slack_of(edge);
      if (!slack || edge->reads_memory || edge->needs_guard) continue;
      const Expr least = interval_of(slack->expr(), axes_, simplifier).lowest;
      if (!least.defined()) continue;
      const Expr condition = as_comparison(Linear::of(least));
      // An edge that every tile has, as in rows shorter than a vector, stays in both versions.
      if (is_const(simplifier(condition), 0)) continue;
      if (position(conditions, condition) < 0) conditions.push_back(condition);
    }
    return conjunction(conditions);
  }

 private:
  bool read(const Block& block) {
    return std::ranges::all_of(block, [&](const Statement& statement) { return read(statement); });
  }

  /// A select with guarded reads on one side only is padding, and mostly takes that side.
  void read_padding(const Expr& choice) {
    const std::vector<Expr>& in = choice->operands;
    if (in[1]->needs_guard == in[2]->needs_guard) return;
    if (in[1]->needs_guard) {
      for (const Expr& part : conjuncts(in[0])) edges_.push_back(part);
      return;
    }
    Expr rest = in[0];
    for (; rest->op == Op::Or; rest = Expr(rest->operands[0]))
      edges_.push_back(simplify(!rest->operands[1]));
    edges_.push_back(simplify(!rest));
  }

  std::vector<Axis> axes_;
  std::vector<Expr> edges_;
};

/// Edges are rare, so their code is kept small. Only accumulators need their loops unrolled.
Block edge_version(const Statement& tile) {
  Block block = block_of(tile);
  const auto is_register = [](const Expr& load) {
    return buffer_of(load)->kind == Buffer::Kind::Register;
  };
  if (std::ranges::any_of(collect(expressions_in(block), Op::Load), is_register)) return block;
  for_each_statement(block, [](Statement& statement) {
    if (auto* loop = statement.as<For>(); loop != nullptr && loop->kind == LoopKind::Unrolled)
      loop->kind = LoopKind::Serial;
  });
  return block;
}

bool is_version_branch(const Statement& statement) {
  const auto* branch = statement.as<If>();
  return branch != nullptr && branch->kind == If::Kind::Edge && !branch->otherwise.empty();
}

/// Moves the branch at the end of a loop's body outside the loop, if it is the same in every step
/// and little else would be copied.
void unswitch(Statement& statement) {
  auto* loop = statement.as<For>();
  if (loop == nullptr || loop->kind == LoopKind::Parallel || is_bound(loop->kind) ||
      loop->body.empty() || !is_version_branch(loop->body.back()))
    return;
  const auto is_prefetch = [](const Statement& s) {
    const auto* lines = s.as<For>();
    return s.as<Prefetch>() != nullptr ||
           (lines != nullptr && lines->body.front().as<Prefetch>() != nullptr);
  };
  if (uses(loop->body.back().as<If>()->condition, loop->variable) ||
      !std::all_of(loop->body.begin(), loop->body.end() - 1, is_prefetch)) {
    return;
  }
  If branch = std::move(*loop->body.back().as<If>());
  loop->body.pop_back();
  for (Block* side : {&branch.body, &branch.otherwise}) {
    For copy = *loop;
    append(copy.body, std::move(*side));
    *side = block_of(std::move(copy));
  }
  statement = std::move(branch);
}

/// A bound on the outer part of a fused loop as a bound on the loop itself, which is linear in a
/// tile's steps: `x // 4 < n` is `x < n * 4`.
Expr without_quotient(const Expr& condition) {
  constexpr std::int64_t max_divisor = 1 << 16;  // So that no product overflows.
  const std::optional<Linear> slack = slack_of(condition);
  if (!slack || slack->terms.empty()) return condition;
  const auto& [quotient, sign] = slack->terms.back();
  if (quotient->op != Op::FloorDiv || !quotient->is_index || std::abs(sign) != 1) return condition;
  const Expr& divisor = quotient->operands[1];
  if (!is_const(divisor) || divisor->value < 1 || divisor->value > max_divisor) return condition;
  const Linear rest = *slack - Linear::atom(quotient, sign);
  return as_comparison(rest * divisor->value + Linear::of(quotient->operands[0]) * sign +
                       (sign < 0 ? divisor->value - 1 : 0));
}

void split_tiles(Block& block) {
  for (Statement& statement : block) {
    if (Tile tile; statement.as<For>() != nullptr && tile.read(statement)) {
      const Expr whole = simplify(tile.whole_condition());
      if (!is_const(whole))
        statement = If{whole, If::Kind::Edge, block_of(statement), edge_version(statement)};
    } else {
      for_each_block(statement, split_tiles);
      unswitch(statement);
    }
  }
}

}  // namespace

void split_edges(Block& block) {
  for_each_statement(block, [](Statement& statement) {
    if (auto* guard = statement.as<If>(); guard != nullptr && guard->kind == If::Kind::Edge)
      guard->condition = without_quotient(guard->condition);
  });
  split_tiles(block);
}

}  // namespace texc::schedule
