#pragma once

// A group is a root nest and the producers that are computed, a block at a time, inside its outer
// loops. The blocks run along the root's *shared* axes: those that every member follows, so that
// no block repeats another's work, but for a stencil's halo.

#include <map>
#include <optional>
#include <vector>

#include "autoschedule/analysis/access_analysis.h"

namespace texc::autoschedule {

struct Group {
  /// A member's axis moves `scale` steps for each of the root's, and reaches `halo` further.
  struct Follow {
    std::size_t axis;
    std::int64_t scale = 1;
    std::int64_t halo = 0;
  };
  struct Member {
    NestId nest;
    std::map<std::size_t, Follow> follows;  ///< By the root's axis.
  };
  struct SharedAxis {
    std::size_t axis;
    std::int64_t block = 0;  ///< Or 0 for all of it.
  };

  std::vector<Member> members;     ///< The root first, and readers before their producers.
  std::vector<SharedAxis> shared;  ///< Outermost first.

  /// Just the root.
  Group(const schedule::Plan& plan, NestId root);
  NestId root() const { return members.front().nest; }
  bool contains(NestId id) const { return std::ranges::count(members, id, &Member::nest) > 0; }

  /// Adds a nest that only members read, and keeps those shared axes that it follows and that
  /// `may_cut(its axis, the root's)`. Returns false if there are none.
  bool add(const schedule::Plan& plan, NestId id,
           const std::function<bool(std::size_t, std::size_t)>& may_cut);

  /// How many blocks there are. A last one that is short counts as the part that it is.
  double blocks(ScheduleBuilder& builder, Guess guess) const;
  /// Each member's part of a block. The loops are yet to be made.
  std::vector<RemainingLoops> parts(ScheduleBuilder& builder) const;
};

}  // namespace texc::autoschedule
