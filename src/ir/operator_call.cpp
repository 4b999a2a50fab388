#include "ir/operator_call.h"

#include <unordered_set>
#include <utility>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "ir/simplify.h"
#include "ir/stage.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

thread_local const OperatorScope* innermost_scope = nullptr;

void expect_only_sizes(const std::vector<Expr>& list) {
  visit(list, [](const Expr& e) {
    const bool is_axis = e->op == Op::Var && !is_size(e);
    if (!is_axis && !e->reads_memory && !e->reduces && (e.dtype() == Int64 || e.dtype() == Bool)) {
      return;
    }
    fail("a requirement may use only integers and sizes, but uses {}", to_string(e));
  });
}

}  // namespace

OperatorScope::OperatorScope(OperatorCallPtr call)
    : call_(std::move(call)), outer_(std::exchange(innermost_scope, this)) {}

OperatorScope::~OperatorScope() { innermost_scope = outer_; }

OperatorCallPtr OperatorScope::current() {
  return innermost_scope != nullptr ? innermost_scope->call_ : nullptr;
}

void require(const Expr& condition, const std::string& message, const std::vector<Expr>& values,
             const std::string& context) {
  const Expr holds = simplify(as_condition(condition, "a requirement"));
  if (is_const(holds, 1)) return;
  const std::vector<Expr> shown = Simplifier()(values);
  if (is_const(holds, 0)) {
    std::vector<std::string> texts;
    texts.reserve(shown.size());
    for (const Expr& value : shown) texts.push_back(to_string(value));
    throw Error(fill_in(message, texts));
  }
  expect_only_sizes({holds});
  expect_only_sizes(shown);
  const OperatorCallPtr call = OperatorScope::current();
  if (call == nullptr) fail("only a definition or a gradient may state a requirement");
  call->requirements.push_back({holds, context + message, shown});
}

std::vector<Requirement> requirements_of(const std::vector<StagePtr>& stages) {
  std::vector<Requirement> found;
  std::unordered_set<const OperatorCall*> calls;
  ExprSet conditions;
  for (const StagePtr& stage : stages) {
    for (const OperatorCall* call = stage->call.get(); call != nullptr && calls.insert(call).second;
         call = call->outer.get()) {
      for (const Requirement& requirement : call->requirements) {
        if (conditions.insert(requirement.condition).second) found.push_back(requirement);
      }
    }
  }
  return found;
}

}  // namespace texc::ir
