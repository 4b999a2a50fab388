#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/target.h"
#include "ir/walk.h"
#include "schedule/plan.h"
#include "texc/schedule.h"

namespace texc::autoschedule {

/// Sizes for which a different schedule would be much faster, and values that stand for them.
struct Variant {
  Expr condition = true;
  ir::Substitution guesses = {};
  std::string reason = {};
};

/// A schedule as the rules write it. Each directive is applied at once, so later rules see its
/// effect.
class ScheduleBuilder {
 public:
  ScheduleBuilder(schedule::Plan plain, const ir::Target& target, const Variant& variant);

  const schedule::Plan& plan() const { return plan_; }
  const ir::Target& target() const { return target_; }
  const Schedule& schedule() const { return schedule_; }
  bool is_variant() const { return !ir::is_const(assumed_, 1); }
  /// Whether the schedule is only for sizes at which `condition` holds.
  bool assumes(const Expr& condition) const {
    return ir::is_const(condition, 1) || condition.same_as(assumed_);
  }

  /// The value of an extent, with a guess for each symbolic size.
  std::int64_t estimate(const Expr& extent);
  /// The estimated number of points in the ranges of `axes`.
  double points(const std::vector<Axis>& axes);
  double points(const schedule::Nest& nest) { return points(nest.axes) * points(nest.reduce_axes); }

  /// Whether the contents are known when the kernel is built: they are a constant, or come from a
  /// nest that is folded, so long as it is computed whole.
  bool is_constant(const ir::BufferPtr& buffer) const { return constants_.contains(buffer); }
  bool is_constant(schedule::NestId id) const { return is_constant(plan_[id].results.front()); }

  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void explain(fmt::format_string<Args...> format, Args&&... args) {
    schedule_.comment(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Splits a loop, and returns the names of the new ones: those given, made unique.
  std::pair<std::string, std::string> split(schedule::NestId id, const std::string& loop,
                                            std::int64_t factor, const std::string& outer,
                                            const std::string& inner);
  /// Fuses adjacent loops into one called `name`, unless there is just one. Returns its name.
  std::string fuse(schedule::NestId id, const std::vector<std::string>& loops,
                   const std::string& name);
  /// Puts the named loops in this order, unless they are.
  void reorder(schedule::NestId id, const std::vector<std::string>& loops);
  /// Adds a directive that makes a stage, and returns that stage.
  schedule::NestId add_stage(const std::string& directive, const std::string& wanted_name);

  std::vector<Variant> variants;

 private:
  void add_line(const std::string& line);
  void note_if_constant(schedule::NestId id);

  schedule::Plan plan_;
  const ir::Target& target_;
  Expr assumed_;
  ir::Substituter guess_;
  Schedule schedule_;
  std::unordered_set<ir::BufferPtr> constants_;
};

}  // namespace texc::autoschedule
