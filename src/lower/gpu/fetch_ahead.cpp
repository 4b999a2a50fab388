#include "lower/gpu/fetch_ahead.h"

#include <algorithm>
#include <ranges>

#include "ir/walk.h"

namespace texc::lowering {

using namespace ir;

FetchedAhead::FetchedAhead(For& loop, Fill::Kind kind) : counter_(loop.variable) {
  Substitution names;
  Block work;
  for (Statement& statement : loop.body) {
    if (const auto* let = statement.as<Let>()) names[let->variable] = substitute(let->value, names);
    if (auto* fill = statement.as<Fill>(); fill != nullptr && fill->kind == kind) {
      transform_expressions(fill->body, Substituter(names));
      for (const BufferPtr& buffer : fill->buffers) multiplied_.emplace_back(buffer, nullptr);
      fills.push_back(std::move(*fill));
    } else {
      work.push_back(std::move(statement));
    }
  }
  std::erase_if(work, [&](const Statement& statement) {
    const auto* allocate = statement.as<Allocate>();
    return allocate != nullptr &&
           std::ranges::count(multiplied_ | std::views::keys, allocate->buffer) > 0;
  });
  loop.body = std::move(work);
}

Block FetchedAhead::allocate(std::int64_t count) {
  Block block;
  for (auto& [single, several] : multiplied_) {
    std::vector<Expr> shape = single->shape;
    shape.insert(shape.begin(), make_index(count));
    several = with_shape(*single, std::move(shape));
    block.emplace_back(Allocate{several});
  }
  return block;
}

std::vector<BufferPtr> FetchedAhead::buffers() const {
  const auto all = multiplied_ | std::views::values;
  return {all.begin(), all.end()};
}

Block FetchedAhead::at_step(const Expr& step, Block block) const {
  transform_expressions(block, Substituter(Substitution{{counter_, step}}));
  return block;
}

Block FetchedAhead::in_buffer(const Expr& number, Block block) const {
  const auto in_it = [&](const Expr& e) {
    for (const auto& [single, several] : multiplied_) {
      if (e->op != Op::Load || buffer_of(e) != single) continue;
      std::vector<Expr> indices = e->operands;
      indices.insert(indices.begin(), number);
      return make_load(several, std::move(indices), e->value);
    }
    return e;
  };
  transform_expressions(block, Rewriter(in_it));
  return block;
}

}  // namespace texc::lowering
