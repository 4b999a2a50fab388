#include "lower/gpu/share_launches.h"

#include <unordered_map>

#include "lower/loops/fingerprint.h"
#include "lower/loops/outline_layers.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// The versions of a schedule share nothing, as each is simplified under its own conditions.
void share_within(Block& block, const Parameters& program, std::vector<Original>& originals) {
  std::unordered_map<std::string, std::size_t> numbers;
  for (Statement& statement : block) {
    if (auto* branch = statement.as<If>()) {
      share_within(branch->body, program, originals);
      share_within(branch->otherwise, program, originals);
    } else if (const auto* launch = statement.as<Launch>()) {
      const Fingerprint fingerprint(statement, program);
      std::vector<BufferPtr> buffers = fingerprint.parameters().buffers();
      const auto [known, is_new] = numbers.try_emplace(fingerprint.text(), originals.size());
      if (is_new) {
        originals.push_back({launch->name, std::move(buffers)});
      } else {
        statement = CallFunction{FunctionId{known->second}, std::move(buffers)};
      }
    }
  }
}

}  // namespace

std::vector<Original> share_launches(Function& program) {
  std::vector<Original> originals;
  share_within(program.body, program.parameters, originals);
  return originals;
}

}  // namespace texc::lowering
