#include "lower/loops/outline_layers.h"

#include <string>
#include <unordered_map>

#include "lower/loops/fingerprint.h"

namespace texc::lowering {

using namespace ir;

namespace {

class Outliner {
 public:
  explicit Outliner(const Function& program) : layers_{program, {}} {}

  Layers run() && {
    outline(layers_.entry.body);
    return std::move(layers_);
  }

 private:
  /// A nest is a branch with one side; the versions of a schedule are the sides of another.
  void outline(Block& block) {
    for (Statement& statement : block) {
      auto* branch = statement.as<If>();
      if (branch == nullptr) continue;
      if (!branch->otherwise.empty()) {
        outline(branch->body);
        outline(branch->otherwise);
      } else if (branch->body.empty() || branch->body.front().as<CallFunction>() == nullptr) {
        statement = call_for(std::move(statement));
      }
    }
  }

  CallFunction call_for(Statement nest) {
    const Fingerprint fingerprint(nest, layers_.entry.parameters);
    const Parameters& parameters = fingerprint.parameters();
    const auto [known, is_new] = numbers_.try_emplace(fingerprint.text(), numbers_.size());
    if (is_new) layers_.functions.push_back({parameters, block_of(std::move(nest))});
    return {FunctionId{known->second}, parameters.buffers()};
  }

  Layers layers_;
  std::unordered_map<std::string, std::size_t> numbers_;
};

}  // namespace

Layers outline_layers(const Function& program) { return Outliner(program).run(); }

}  // namespace texc::lowering
