#include "base/diagnostics.h"
#include "ir/walk.h"
#include "schedule/lower/passes.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Each stage limits its own unrolling, but a stage inside another's unrolled loop multiplies it.
constexpr std::int64_t max_unrolled_statements = 50'000;

/// Each copy of a loop's body gets its own names and buffers, as the copies share one block.
Block copy_for_step(Block body, const Expr& variable, std::int64_t step) {
  Substitution variables{{variable, make_index(step)}};
  std::unordered_map<const Buffer*, BufferPtr> buffers;
  for (Statement& statement : body) {
    if (auto* let = statement.as<Let>()) {
      const Expr fresh = make_variable(name_of(let->variable), let->variable->variable().kind,
                                       let->variable->type);
      variables[std::exchange(let->variable, fresh)] = fresh;
    } else if (auto* allocate = statement.as<Allocate>()) {
      allocate->buffer = buffers[allocate->buffer.get()] =
          std::make_shared<const Buffer>(*allocate->buffer);
    }
  }
  transform_expressions(body, Substituter(std::move(variables)));
  if (buffers.empty()) return body;
  transform_expressions(
      body, Rewriter([&](const Expr& e) {
        const auto fresh = e->op == Op::Load ? buffers.find(buffer_of(e).get()) : buffers.end();
        return fresh == buffers.end() ? e : make_load(fresh->second, e->operands, e->value);
      }));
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

}  // namespace texc::schedule
