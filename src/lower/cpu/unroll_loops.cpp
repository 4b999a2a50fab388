#include "base/diagnostics.h"
#include "ir/walk.h"
#include "lower/cpu/passes.h"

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

}  // namespace

void unroll_loops(Block& block) {
  Block out;
  for (Statement& statement : block) {
    for_each_block(statement, unroll_loops);
    const auto* loop = statement.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Unrolled) {
      out.push_back(std::move(statement));
      continue;
    }
    std::int64_t statements = 0;
    for_each_statement(loop->body, [&](const Statement&) { statements += loop->end->value; });
    if (statements > max_unrolled_statements) {
      fail("unrolling {} would make {} statements; the limit is {}", name_of(loop->variable),
           statements, max_unrolled_statements);
    }
    for (std::int64_t step = 0; step < loop->end->value; ++step) {
      append(out, copy_for_step(loop->body, loop->variable, step));
    }
  }
  block = std::move(out);
}

}  // namespace texc::lowering
