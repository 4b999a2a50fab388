#pragma once

#include <initializer_list>
#include <string>

#include "schedule/primitives/arguments.h"

namespace texc::autoschedule {

/// The loops of axes that are yet to be split or fused.
schedule::Loops loops_of(schedule::NestId id, const auto& axes) {
  schedule::Loops loops;
  for (const Expr& axis : axes) loops.push_back({id, axis});
  return loops;
}

inline schedule::Loops joined(std::initializer_list<schedule::Loops> lists) {
  schedule::Loops all;
  for (const schedule::Loops& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// The loops of a nest that has its plain loops, in the order of its axes.
inline schedule::Loops plain_loops(const schedule::Plan& plan, schedule::NestId id) {
  return joined({loops_of(id, plan[id].axes), loops_of(id, plan[id].reduce_axes)});
}

/// Such as "y_x", for a loop that is fused from these.
inline std::string stem_of(const schedule::Loops& loops) {
  std::string stem;
  for (const schedule::LoopId& loop : loops) stem += (stem.empty() ? "" : "_") + loop.name();
  return stem;
}

}  // namespace texc::autoschedule
