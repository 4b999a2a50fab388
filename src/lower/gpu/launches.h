#pragma once

#include "ir/statement.h"

namespace texc::lowering {

/// Calls `f` on each launch, whatever conditions on sizes it is under.
template <typename Block, typename F>
void for_each_launch(Block& block, F f) {
  for (auto& statement : block) {
    if (auto* launch = statement.template as<ir::Launch>()) {
      f(*launch);
    } else if (auto* branch = statement.template as<ir::If>()) {
      for_each_launch(branch->body, f);
      for_each_launch(branch->otherwise, f);
    }
  }
}

inline bool is_warp_loop(const ir::Statement& statement) {
  const auto* loop = statement.as<ir::For>();
  return loop != nullptr && ir::is_of_warp(loop->kind);
}

}  // namespace texc::lowering
