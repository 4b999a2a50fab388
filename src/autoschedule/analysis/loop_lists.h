#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "ir/node.h"

namespace texc::autoschedule {

/// The names of loops, outermost first.
using Loops = std::vector<std::string>;

/// The loops of axes that are yet to be split or fused.
Loops loops_of(const auto& axes) {
  Loops loops;
  for (const Expr& axis : axes) loops.push_back(ir::name_of(axis));
  return loops;
}

inline Loops joined(std::initializer_list<Loops> lists) {
  Loops all;
  for (const Loops& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace texc::autoschedule
