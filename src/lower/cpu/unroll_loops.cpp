#include "base/diagnostics.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// Each stage limits its own unrolling, but a stage inside another's unrolled loop multiplies it.
constexpr std::int64_t max_unrolled_statements = 50'000;

/// Each copy of a loop's body gets its own names, at any depth: the copies share one block,
/// and so may what is under a guard that turns out to hold.
Block copy_for_step(Block body, const Expr& variable, std::int64_t step) {
  Substitution variables{{variable, make_index(step)}};
  for_each_statement(body, [&](Statement& statement) {
    if (auto* let = statement.as<Let>()) {
      const Expr fresh = make_variable(name_of(let->variable), Variable::Kind::Axis);
      variables[std::exchange(let->variable, fresh)] = fresh;
    }
  });
  transform_expressions(body, Substituter(std::move(variables)));
  return body;
}

std::optional<Block> unrolled(const For& loop) {
  if (loop.kind != LoopKind::Unrolled) return std::nullopt;
  std::int64_t statements = 0;
  for_each_statement(loop.body, [&](const Statement&) { statements += loop.end->value; });
  if (statements > max_unrolled_statements) {
    fail("unrolling {} would make {} statements; the limit is {}", name_of(loop.variable),
         statements, max_unrolled_statements);
  }
  Block copies;
  for (std::int64_t step = 0; step < loop.end->value; ++step)
    append(copies, copy_for_step(loop.body, loop.variable, step));
  return copies;
}

}  // namespace

void unroll_loops(Block& block) { replace_loops(block, unrolled); }

}  // namespace texc::lowering
