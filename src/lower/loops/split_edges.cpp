// Few tiles meet an edge, so the others get a version without guards:
//
//     unrolled for i in 0..4:              if at + 4 <= n:
//       if at + i < n:              ->       unrolled for i in 0..4: Y[at + i] = ..
//         Y[at + i] = ..                   else:
//                                            for i in 0..4:
//                                              if at + i < n: Y[at + i] = ..
//
// This pass only adds the branch. The simplification after it removes the guards that it implies.

#include <algorithm>

#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/loops/passes.h"
#include "schedule/guarded.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// Finds what must hold for a tile to have no edge in it.
class Tile {
 public:
  /// Whether `statement` holds nothing but tile loops, guards and stores.
  bool read(const Statement& statement) {
    if (const auto* loop = statement.as<For>()) {
      axes_.emplace_back(loop->variable, loop->begin, loop->end);
      if (loop->kind == LoopKind::Vector) lane_ = loop->variable;
      return is_tile(loop->kind) && read(loop->body);
    }
    if (const auto* guard = statement.as<If>()) {
      if (guard->kind != If::Kind::Plain) edges_.push_back(guard->condition);
      return guard->otherwise.empty() && read(guard->body);
    }
    if (const auto* store = statement.as<Store>()) {
      for (const Expr& choice : collect(store->values, Op::Select)) read_padding(choice);
      for (const Expr& load : collect(store->values, Op::Load)) read_load(load);
      return true;
    }
    return statement.as<Prefetch>() != nullptr;
  }

  /// Whether its vectors are made by a transposition, which takes several unrolled steps.
  bool transposes() const { return transposes_; }

  Expr whole_condition(bool but_for_lanes = false) const {
    Simplifier simplifier;
    std::vector<Expr> conditions;
    for (const Expr& edge : edges_) {
      if (but_for_lanes && uses(edge, lane_)) continue;
      const Expr condition = holds_throughout(edge, axes_, simplifier);
      if (!condition.defined()) continue;
      // An edge that every tile has, as in rows shorter than a vector, stays in both versions.
      if (is_const(simplifier(condition), 0)) continue;
      if (position(conditions, condition) < 0) conditions.push_back(condition);
    }
    return simplify(conjunction(conditions));
  }

 private:
  bool read(const Block& block) {
    return std::ranges::all_of(block, [&](const Statement& statement) { return read(statement); });
  }

  void read_load(const Expr& load) {
    if (!lane_.defined() || load->needs_guard) return;
    const Expr& offset = load->operands.front();
    const std::optional<Linear> across = stride_of(offset, lane_);
    const int side = transposition_side(load.dtype());
    const auto runs_along = [&](const Axis& axis) {
      const std::optional<Linear> along = stride_of(offset, axis);
      return along && is_const(along->expr(), 1) && axis.hi()->value >= side;
    };
    transposes_ |= across && (!across->is_constant() || across->constant > side) &&
                   std::ranges::any_of(axes_, runs_along);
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
  Expr lane_;
  bool transposes_ = false;
};

/// Edges are rare, so their code is kept small. Only accumulators need their loops unrolled, and
/// beside those only a loop that has an edge of its own is not worth it.
Block edge_version(const Statement& tile) {
  Block block = block_of(tile);
  std::vector<Expr> registers = collect(expressions_in(block), Op::Load);
  std::erase_if(registers,
                [](const Expr& load) { return buffer_of(load)->kind != Buffer::Kind::Register; });
  for_each_statement(block, [&](Statement& statement) {
    auto* loop = statement.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Unrolled) return;
    const auto moves = [&](const Expr& load) { return uses(load, loop->variable); };
    const bool has_edge = loop->body.size() == 1 && loop->body.front().as<If>() != nullptr;
    if (registers.empty() || (has_edge && std::ranges::none_of(registers, moves)))
      loop->kind = LoopKind::Serial;
  });
  return block;
}

/// Without its transposition a tile is several times slower, so one that lacks only lanes keeps it.
Block edge_versions(const Statement& statement, const Tile& tile) {
  if (!tile.transposes()) return edge_version(statement);
  const Expr has_all_steps = tile.whole_condition(/*but_for_lanes=*/true);
  if (is_const(has_all_steps, 1)) return block_of(statement);
  if (has_all_steps.same_as(tile.whole_condition())) return edge_version(statement);
  return block_of(If{has_all_steps, If::Kind::Edge, block_of(statement), edge_version(statement)});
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

void split_tiles(Block& block, bool only_vectors) {
  for (Statement& statement : block) {
    const auto* loop = statement.as<For>();
    if (Tile tile; loop != nullptr && (!only_vectors || loop->kind == LoopKind::Vector) &&
                   tile.read(statement)) {
      const Expr whole = tile.whole_condition();
      if (!is_const(whole))
        statement = If{whole, If::Kind::Edge, block_of(statement), edge_versions(statement, tile)};
    } else {
      for_each_block(statement, [&](Block& inner) { split_tiles(inner, only_vectors); });
      if (!only_vectors) unswitch(statement);
    }
  }
}

}  // namespace

void split_edges(Block& block) {
  // A bound on the outer part of a fused loop must be linear in a tile's steps.
  for_each_statement(block, [](Statement& statement) {
    if (auto* guard = statement.as<If>(); guard != nullptr && guard->kind == If::Kind::Edge)
      guard->condition = without_quotient(guard->condition);
  });
  transform_expressions(block, Rewriter([](const Expr& e) {
                          if (!schedule::guards_reads(e)) return e;
                          return with_operands(e, {rewrite(e->operands[0], without_quotient),
                                                   e->operands[1], e->operands[2]});
                        }));
  split_tiles(block, false);
}

void split_vector_edges(Block& block) { split_tiles(block, true); }

}  // namespace texc::lowering
