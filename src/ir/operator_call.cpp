#include "ir/operator_call.h"

#include <unordered_set>
#include <utility>

#include "ir/stage.h"

namespace texc::ir {
namespace {

thread_local const OperatorScope* innermost_scope = nullptr;

}  // namespace

OperatorScope::OperatorScope(OperatorCallPtr call)
    : call_(std::move(call)), outer_(std::exchange(innermost_scope, this)) {}

OperatorScope::~OperatorScope() { innermost_scope = outer_; }

OperatorCallPtr OperatorScope::current() {
  return innermost_scope != nullptr ? innermost_scope->call_ : nullptr;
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
