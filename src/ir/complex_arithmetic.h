#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "ir/reduction.h"
#include "ir/walk.h"

namespace texc::ir {

/// Writes complex arithmetic in terms of real parts. It expects no reads of complex tensors.
class ComplexArithmetic {
 public:
  ComplexArithmetic() = default;
  ComplexArithmetic(const ComplexArithmetic&) = delete;
  ComplexArithmetic& operator=(const ComplexArithmetic&) = delete;

  /// The same value with no complex node in it, but for an `Op::Complex` on top.
  Expr operator()(const Expr& e) { return rewriter_(e); }
  /// The list with two real expressions in place of each complex one.
  std::vector<Expr> parts(const std::vector<Expr>& list);
  /// The combiner of tuples that hold two parts in place of each complex operand.
  std::shared_ptr<const Combiner> parts(const std::shared_ptr<const Combiner>& combiner);

 private:
  Expr rewrite(const Expr& e);
  Expr rewrite_reduction(const Expr& e);

  Rewriter rewriter_{[this](const Expr& e) { return rewrite(e); }};
  std::unordered_map<std::shared_ptr<const Combiner>, std::shared_ptr<const Combiner>> combiners_;
};

}  // namespace texc::ir
