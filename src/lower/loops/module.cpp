#include "lower/loops/module.h"

namespace texc::lowering {

using namespace ir;

void for_each_version(Block& body, const std::function<void(Block&)>& f) {
  // A group is a branch with one side. Versions are the two sides of a block's last statement.
  auto* choice = body.empty() ? nullptr : body.back().as<If>();
  if (choice == nullptr || choice->otherwise.empty()) return f(body);
  for_each_version(choice->body, f);
  for_each_version(choice->otherwise, f);
}

bool is_group(const Statement& statement) {
  if (const auto* call = statement.as<CallFunction>()) return call->calls<FunctionId>();
  return statement.as<If>() != nullptr || statement.as<Launch>() != nullptr;
}

void for_each_group(Block& body, const std::function<void(Statement&)>& f) {
  for_each_version(body, [&](Block& version) {
    for (Statement& statement : version) {
      if (is_group(statement)) f(statement);
    }
  });
}

}  // namespace texc::lowering
