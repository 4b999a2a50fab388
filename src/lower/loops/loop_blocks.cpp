#include "lower/loops/loop_blocks.h"

#include <algorithm>
#include <limits>

#include "ir/interval.h"
#include "ir/walk.h"
#include "lower/loops/any_statement.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

bool depends_on_sizes_alone(const std::vector<Expr>& list) {
  return std::ranges::all_of(collect(list, Op::Var), is_size);
}

/// The operands of a tree of `op`.
std::vector<Expr> operands_of(const Expr& e, Op op) {
  if (e->op != op) return {e};
  std::vector<Expr> all = operands_of(e->operands[0], op);
  std::ranges::copy(operands_of(e->operands[1], op), std::back_inserter(all));
  return all;
}

Expr most_steps_of(const For& loop, const std::vector<Axis>& outer) {
  Simplifier simplifier;
  Expr best;
  for (const Expr& end : operands_of(loop.end, Op::Min)) {
    for (const Expr& begin : operands_of(loop.begin, Op::Max)) {
      const Expr most = interval_of(end - begin, outer, simplifier).highest;
      if (!most.defined() || !depends_on_sizes_alone({most})) continue;
      if (!best.defined() || (is_const(most) && (!is_const(best) || most->value < best->value)))
        best = most;
    }
  }
  return best;
}

bool find_path(Statement& statement, const std::function<bool(const Store&)>& wanted,
               StoreInLoops& found) {
  if (auto* store = statement.as<Store>(); store != nullptr && wanted(*store)) found.store = store;
  for_each_block(statement, [&](Block& block) {
    for (Statement& inner : block) {
      if (found.store != nullptr || find_path(inner, wanted, found)) return;
    }
  });
  if (found.store != nullptr && statement.as<For>() != nullptr)
    found.loops.insert(found.loops.begin(), {&statement, {}});
  return found.store != nullptr;
}

}  // namespace

double StoreInLoops::Loop::length() const {
  return most_steps.defined() && is_const(most_steps) ? static_cast<double>(most_steps->value)
                                                      : std::numeric_limits<double>::infinity();
}

StoreInLoops find_store(Statement& statement, std::vector<Axis> outer,
                        const std::function<bool(const Store&)>& wanted) {
  StoreInLoops found;
  find_path(statement, wanted, found);
  for (StoreInLoops::Loop& loop : found.loops) {
    loop.most_steps = most_steps_of(*loop.statement->as<For>(), outer);
    outer.emplace_back(loop->variable, loop->begin, loop->end);
  }
  return found;
}

bool allocates(const Block& block) { return contains<Allocate>(block); }

LoopBlocks::LoopBlocks(const For& loop, std::int64_t length)
    : number_(make_variable(name_of(loop.variable) + "_block", Variable::Kind::Axis)),
      begin_(loop.begin + number_ * length) {
  Expr steps = loop.end - loop.begin;
  end_ = minimum(begin_ + length, loop.end);
  if (!depends_on_sizes_alone({loop.begin, loop.end})) {
    // Bounds from data may be any numbers at all, so their distance could wrap. No loop gets
    // through as many steps as this.
    constexpr std::int64_t endless = std::int64_t{1} << 60;
    const Expr distance = cast(maximum(loop.end, loop.begin), UInt64) - cast(loop.begin, UInt64);
    steps = make_variable(name_of(loop.variable) + "_steps", Variable::Kind::Axis);
    names_.emplace_back(
        Let{steps, cast(minimum(distance, endless), Int64), make_index(endless + 1)});
    end_ = begin_ + minimum(steps - number_ * length, length);
  }
  count_ = floordiv(steps + (length - 1), length);
}

Statement LoopBlocks::wrap(Block before, For loop, Block after) const {
  loop.begin = begin_;
  loop.end = end_;
  before.emplace_back(std::move(loop));
  append(before, std::move(after));
  Block all = names_;
  all.emplace_back(For{number_, make_index(0), count_, LoopKind::Serial, std::move(before)});
  return If{true, If::Kind::Plain, std::move(all)};
}

}  // namespace texc::lowering
