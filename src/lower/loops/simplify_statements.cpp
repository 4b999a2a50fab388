#include <algorithm>

#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/loops/passes.h"

namespace texc::lowering {

using namespace ir;

namespace {

bool does_nothing(const Block& block) {
  return std::ranges::all_of(block, [](const Statement& statement) {
    return statement.as<Let>() != nullptr || statement.as<Allocate>() != nullptr;
  });
}

class StatementSimplifier {
 public:
  Block operator()(Block block) {
    Simplifier::Scope scope(simplify_);
    Block out;
    for (Statement& statement : block) {
      for_each_expression(statement, [&](Expr& e) { e = simplify_(e); });
      if (auto* loop = statement.as<For>()) {
        append(out, simplify(std::move(*loop)));
      } else if (auto* branch = statement.as<If>()) {
        append(out, simplify(std::move(*branch)));
      } else if (auto* launch = statement.as<Launch>()) {
        append(out, simplify(std::move(*launch)));
      } else if (auto* fill = statement.as<Fill>()) {
        fill->body = (*this)(std::move(fill->body));
        out.push_back(std::move(statement));
      } else if (const auto* check = statement.as<Assert>()) {
        if (is_const(check->condition, 1)) continue;
        scope.assume(check->condition);
        out.push_back(std::move(statement));
      } else {
        if (const auto* let = statement.as<Let>(); let != nullptr && let->extent.defined()) {
          scope.assume_range(let->variable, make_index(0), let->extent);
        }
        out.push_back(std::move(statement));
      }
    }
    return out;
  }

 private:
  Block simplify(For loop) {
    if (simplify_.proves(loop.end <= loop.begin)) return {};
    if (simplify_.proves(loop.end == loop.begin + 1)) {
      transform_expressions(loop.body, Substituter(Substitution{{loop.variable, loop.begin}}));
      return (*this)(std::move(loop.body));
    }
    const Simplifier::Scope scope(simplify_, loop.variable, loop.begin, loop.end);
    loop.body = (*this)(std::move(loop.body));
    return does_nothing(loop.body) ? Block() : block_of(std::move(loop));
  }

  Block simplify(If branch) {
    if (is_const(branch.condition)) {
      return (*this)(std::move(branch.condition->value != 0 ? branch.body : branch.otherwise));
    }
    for (const auto& [side, holds] : {std::pair(&branch.body, branch.condition),
                                      std::pair(&branch.otherwise, !branch.condition)}) {
      if (side->empty()) continue;
      const Simplifier::Scope scope(simplify_, holds);
      *side = (*this)(std::move(*side));
    }
    return does_nothing(branch.body) && does_nothing(branch.otherwise)
               ? Block()
               : block_of(std::move(branch));
  }

  Block simplify(Launch launch) {
    Simplifier::Scope scope(simplify_);
    for (const Axis& thread : launch.threads) scope.assume_range(thread, thread.lo(), thread.hi());
    launch.body = (*this)(std::move(launch.body));
    return does_nothing(launch.body) ? Block() : block_of(std::move(launch));
  }

  Simplifier simplify_;
};

/// Puts a constant or a variable in place of the name that a `Let` gives it, and drops unused
/// names.
void drop_needless_lets(Block& block) {
  for (std::size_t i = block.size(); i-- > 0;) {
    for_each_block(block[i], drop_needless_lets);
    const auto* let = block[i].as<Let>();
    if (let == nullptr || !let->variable->is_index) continue;
    if (is_size(let->variable)) continue;  // Shapes may use it.
    const Expr variable = let->variable;
    const Expr value = let->value;
    if (value->operands.empty() && value->is_index) {
      transform_expressions(block, Substituter(Substitution{{variable, value}}));
    } else if (std::ranges::any_of(expressions_in(block),
                                   [&](const Expr& e) { return uses(e, variable); })) {
      continue;
    }
    block.erase(block.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace

void simplify_statements(Block& block) {
  block = StatementSimplifier()(std::move(block));
  drop_needless_lets(block);
}

}  // namespace texc::lowering
