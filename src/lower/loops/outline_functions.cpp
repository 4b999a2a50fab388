#include <string>
#include <unordered_map>

#include "lower/loops/fingerprint.h"
#include "lower/loops/module.h"

namespace texc::lowering {

using namespace ir;

namespace {

bool is_extern(const Statement& group) {
  const auto* branch = group.as<If>();
  return branch != nullptr && !branch->body.empty() &&
         branch->body.front().as<CallFunction>() != nullptr;
}

}  // namespace

Module outline_functions(Function program) {
  Module module{std::move(program), {}};
  using Numbers = std::unordered_map<std::string, std::size_t>;
  Numbers of_nests;
  for_each_version(module.entry.body, [&](Block& version) {
    Numbers of_launches;
    for (Statement& group : version) {
      if (!is_group(group) || is_extern(group)) continue;
      const bool is_launch = group.as<Launch>() != nullptr;
      const Fingerprint fingerprint(group, module.entry.parameters);
      const auto [known, is_new] = (is_launch ? of_launches : of_nests)
                                       .try_emplace(fingerprint.text(), module.functions.size());
      if (is_new) module.functions.push_back({fingerprint.parameters(), block_of(group)});
      if (!is_new || !is_launch)
        group = CallFunction{FunctionId{known->second}, fingerprint.parameters().buffers()};
    }
  });
  return module;
}

}  // namespace texc::lowering
