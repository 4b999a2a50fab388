#include "ir/statement.h"

#include <iterator>

namespace texc::ir {

std::string_view to_string(LoopKind kind) {
  static constexpr std::string_view words[] = {
      "serial",       "unrolled",    "vectorized", "parallel",   "warp.rows",
      "warp.columns", "tensorized",  "blockIdx.x", "blockIdx.y", "blockIdx.z",
      "threadIdx.x",  "threadIdx.y", "threadIdx.z"};
  return words[static_cast<int>(kind)];
}

std::vector<BufferPtr> Parameters::buffers() const {
  std::vector<BufferPtr> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  all.insert(all.end(), constants.begin(), constants.end());
  return all;
}

Block block_of(Statement statement) {
  Block block;
  block.push_back(std::move(statement));
  return block;
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

void for_each_expression(Statement& statement, const std::function<void(Expr&)>& f) {
  if (auto* loop = statement.as<For>()) {
    f(loop->begin);
    f(loop->end);
    if (loop->kind == LoopKind::Parallel) f(loop->is_worth_forking);
  } else if (auto* branch = statement.as<If>()) {
    f(branch->condition);
  } else if (auto* store = statement.as<Store>()) {
    for (Expr& value : store->values) f(value);
    for (Expr& target : store->targets) f(target);
  } else if (auto* let = statement.as<Let>()) {
    f(let->value);
    if (let->extent.defined()) f(let->extent);
  } else if (auto* check = statement.as<Assert>()) {
    f(check->condition);
    for (Expr& value : check->values) f(value);
  } else if (auto* prefetch = statement.as<Prefetch>()) {
    f(prefetch->target);
  } else if (auto* sort = statement.as<SortRow>()) {
    for (Expr* e : {&sort->row, &sort->length, &sort->values, &sort->positions, &sort->count})
      f(*e);
  } else if (auto* launch = statement.as<Launch>()) {
    for (Expr& count : launch->blocks) f(count);
  } else if (auto* collective = statement.as<Collective>()) {
    for (Expr& operand : collective->operands) f(operand);
  }
}

void for_each_block(Statement& statement, const std::function<void(Block&)>& f) {
  if (auto* loop = statement.as<For>()) {
    f(loop->body);
  } else if (auto* branch = statement.as<If>()) {
    f(branch->body);
    f(branch->otherwise);
  } else if (auto* launch = statement.as<Launch>()) {
    f(launch->body);
  } else if (auto* fill = statement.as<Fill>()) {
    f(fill->body);
  }
}

void for_each_statement(Block& block, const std::function<void(Statement&)>& f) {
  for (Statement& statement : block) {
    f(statement);
    for_each_block(statement, [&](Block& inner) { for_each_statement(inner, f); });
  }
}

// The walks below only read, through the ones above.

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& f) {
  for_each_statement(const_cast<Block&>(block), [&](Statement& statement) { f(statement); });
}

std::vector<Expr> expressions_in(const Block& block) {
  std::vector<Expr> all;
  for_each_statement(const_cast<Block&>(block), [&](Statement& statement) {
    for_each_expression(statement, [&](const Expr& e) { all.push_back(e); });
  });
  return all;
}

void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& f) {
  for_each_statement(block, [&](Statement& statement) {
    for_each_expression(statement, [&](Expr& e) { e = f(e); });
  });
}

}  // namespace texc::ir
