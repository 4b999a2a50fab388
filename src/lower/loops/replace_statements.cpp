#include "lower/loops/replace_statements.h"

#include <utility>

namespace texc::lowering {

using namespace ir;

void replace_loops(Block& block, const std::function<std::optional<Block>(For&)>& replacement) {
  Block out;
  for (Statement& statement : block) {
    for_each_block(statement, [&](Block& inner) { replace_loops(inner, replacement); });
    auto* loop = statement.as<For>();
    if (std::optional<Block> parts = loop != nullptr ? replacement(*loop) : std::nullopt) {
      append(out, std::move(*parts));
    } else {
      out.push_back(std::move(statement));
    }
  }
  block = std::move(out);
}

void replace_store_runs(Block& block, const std::function<Block(Block)>& replacement) {
  Block out;
  Block run;
  const auto end_run = [&] {
    if (!run.empty()) append(out, replacement(std::exchange(run, {})));
  };
  for (Statement& statement : block) {
    if (statement.as<Store>() != nullptr) {
      run.push_back(std::move(statement));
      continue;
    }
    end_run();
    for_each_block(statement, [&](Block& inner) { replace_store_runs(inner, replacement); });
    out.push_back(std::move(statement));
  }
  end_run();
  block = std::move(out);
}

}  // namespace texc::lowering
