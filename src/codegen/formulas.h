#pragma once

#include <vector>

#include "ir/node.h"
#include "runtime/signature.h"

namespace texc::codegen {

/// Writes expressions over sizes as terms, each subexpression once.
class Formulas {
 public:
  Formulas(const std::vector<Expr>& sizes, std::vector<runtime::Term>& terms);

  /// Whether `e` is arithmetic on the sizes that terms can express. Only that may be written.
  bool accepts(const Expr& e) const;
  runtime::Formula operator()(const Expr& e);

 private:
  runtime::Formula translate(const Expr& e);
  runtime::Formula apply(runtime::Term::Op op, const std::vector<Expr>& operands);
  runtime::Formula push(const runtime::Term& term);

  std::vector<runtime::Term>& terms_;
  ir::ExprMap<runtime::Formula> done_;
};

}  // namespace texc::codegen
