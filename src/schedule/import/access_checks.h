#pragma once

#include <deque>
#include <string>
#include <vector>

#include "ir/simplify.h"
#include "ir/statement.h"

namespace texc::schedule {

/// Makes a stage's accesses safe. Each index is proved in range; or else checked against the sizes
/// before the kernel starts; or else checked as the kernel runs.
class AccessChecks {
 public:
  AccessChecks(std::string stage, std::vector<ir::Assert>& preconditions)
      : stage_(std::move(stage)), preconditions_(preconditions) {}
  ~AccessChecks() { leave_to(0); }
  AccessChecks(const AccessChecks&) = delete;
  AccessChecks& operator=(const AccessChecks&) = delete;

  /// The axes and guards under which accesses happen. They nest.
  void enter_axis(const Axis& axis);
  void enter_guard(const Expr& condition);
  void leave_to(std::size_t depth);
  std::size_t depth() const { return frames_.size(); }

  /// A safe load of `buffer` at `indices`. `action` is such as "reads A", and a failure
  /// also reports the values of `position`.
  Expr access(const ir::BufferPtr& buffer, const std::vector<Expr>& indices,
              std::string_view action, const std::vector<Expr>& position = {});

 private:
  struct Frame {
    Frame(ir::Simplifier& plain, ir::Simplifier& guarded) : of_axes(plain), of_guards(guarded) {}
    std::optional<Axis> axis;
    Expr guard;
    std::vector<Expr> checks;  ///< Those made while it is the innermost.
    ir::Simplifier::Scope of_axes;
    ir::Simplifier::Scope of_guards;
  };

  bool holds_in_each_phase(const Expr& condition) const;
  Expr earlier_check(const Expr& index, const Expr& extent) const;
  bool require_of_sizes(const Expr& index, const Expr& extent, const std::string& message);

  std::string stage_;
  std::vector<ir::Assert>& preconditions_;
  ir::Simplifier from_axes_;
  ir::Simplifier from_guards_;  ///< Knows the axes too.
  std::deque<Frame> frames_;
};

/// Adds a check of the sizes to `preconditions`. If it fails whatever they are, that is an `Error`
/// now. `message` has a `{}` for each of `values`.
void require(const Expr& condition, const std::string& message, const std::vector<Expr>& values,
             std::vector<ir::Assert>& preconditions);

}  // namespace texc::schedule
