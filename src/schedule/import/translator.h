#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ir/tensor_key.h"
#include "ir/walk.h"
#include "schedule/import/access_checks.h"
#include "schedule/import/wrapping.h"
#include "schedule/plan.h"

namespace texc::schedule {

/// The buffer that holds each tensor of the graph.
using BufferTable = std::map<ir::TensorKey, ir::BufferPtr>;

/// Fills in one nest from expressions of the tensor graph. Reads become safe loads. The nest keeps
/// one reduction; each other one is lifted into a nest of its own, with the guards around it.
class Translator {
 public:
  /// `stage` is the user's name for what the nest is part of.
  Translator(Plan& plan, const BufferTable& buffers, Nest& nest, const std::string& stage);

  /// Adds an axis to `list`, the nest's `axes` or its `reduce_axes`. It gets a new variable, as
  /// recorded in `renamed`, which must be applied to all that is translated under it.
  void add_axis(const Axis& axis, std::vector<Axis>& list, ir::Substitution& renamed);
  /// Sets the nest's `where`, which guards all that is translated after it.
  void set_where(const Expr& condition);
  /// With `may_keep`, a reduction in `e` may become the nest's own.
  Expr translate(const Expr& e, bool may_keep = false);
  AccessChecks& checks() { return checks_; }

 private:
  /// An axis or a guard around the expression that is being translated, with a cache of what was
  /// translated under it. The cache holds for the contexts within it too.
  ///
  /// The axis and the guard are as `with_lifted_loads` gives them, since lifted nests translate
  /// them again. A reduction left in them would be lifted under its own guard, without end.
  struct Context {
    std::optional<Axis> axis;
    Expr guard;
    ir::Substitution done;
    ir::Substitution with_loads;
  };

  void enter_guard(const Expr& guard, const Expr& translated);
  void leave_to(std::size_t depth);
  Expr convert(const Expr& e);
  Expr convert_choice(const Expr& e);
  Expr convert_reduction(const Expr& reduce);
  /// Makes `reduction` the nest's own, and returns its results.
  std::vector<Expr> keep(const ir::Reduction& reduction);
  /// Gives `reduction` a nest of its own, and returns the loads of its results.
  std::vector<Expr> lift(ir::Reduction reduction);
  /// `e`, which has been translated, in the graph's terms but for a load of each lifted reduction.
  Expr with_lifted_loads(const Expr& e) const;
  bool is_always_safe(const Expr& reduce) const;
  std::vector<Expr> guards_for(const Expr& reduce) const;

  Plan& plan_;
  const BufferTable& buffers_;
  Nest& nest_;
  std::string stage_;
  AccessChecks checks_;
  WrapAnalysis wrapping_;
  std::vector<Context> contexts_ = std::vector<Context>(1);
  bool may_keep_ = false;
  bool is_in_step_ = false;
  std::size_t steps_ = 0;
};

}  // namespace texc::schedule
