#pragma once

// A scan as a chain of steps, each of which combines the total so far with one operand.

#include <memory>
#include <string>
#include <vector>

#include "ir/gradient/domain.h"

namespace texc::ir {

/// Defines a scan of tuples by a combiner that has its types already, and gives its first result.
Tensor scan_of_tuples(const Domain& axes, int along, std::vector<Expr> values,
                      std::shared_ptr<const Combiner> combiner, const std::string& name);

/// The slopes of the steps of a scan, of whose values only the first is a float. They are
/// expressions of the scan's axes.
class ScanSteps {
 public:
  /// `name` begins those of the stages that it adds.
  ScanSteps(const Tensor& scan, const std::string& name);

  /// The index of the present element, moved to `step`.
  std::vector<Expr> at(const Expr& step) const;
  Expr operand(const Expr& step) const { return Tensor(operands_, 0)(at(step)); }
  Expr slope_in_total(const Expr& step) const { return slope(combiner().earlier[0], step); }
  Expr slope_in_operand(const Expr& step) const { return slope(combiner().later[0], step); }

 private:
  const Combiner& combiner() const { return *totals_->combiner; }
  Expr slope(const Expr& variable, const Expr& step) const;

  StagePtr operands_;
  StagePtr totals_;
};

}  // namespace texc::ir
