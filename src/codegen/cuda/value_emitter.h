#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codegen/cuda/function_text.h"

namespace texc::codegen::cuda {

/// Turns expressions into CUDA C, a statement at a time. A part that is long or shared gets a name,
/// in a line before the statement.
class ValueEmitter {
 public:
  ValueEmitter(Source& source, FunctionText& out) : source_(source), out_(out) {}

  /// Starts a statement that evaluates `roots`: counts the uses of their parts, and emits their
  /// shuffles.
  void prepare(const std::vector<Expr>& roots);
  /// What `f` writes is indented, and what it names is then forgotten.
  void in_scope(const std::function<void()>& f);

  Code value(const Expr& e);
  /// `e` in just the C type that its own type has.
  Code typed(const Expr& e);
  /// Gives `code`, which is the value of `e`, a name.
  Code name(const Expr& e, const Code& code, std::string_view wanted = "t");
  /// The element that a load names; for a vector, the first.
  std::string place(const Expr& load);
  /// A failed check gives index 0. In this statement, even that may be out of range.
  bool loads_need_check() const { return loads_need_check_; }

 private:
  void remember(const Expr& e, const Code& code);
  Code compute(const Expr& e);
  Code constant(const Expr& e);
  Code index_operation(const Expr& e);
  Code integer_operation(const Expr& e);
  Code float_operation(const Expr& e);
  Code conversion(const Expr& e);
  Code choice(const Expr& e, const Expr& if_true, const Expr& if_false);
  Code checked_index(const Expr& e);
  Code call(std::string_view function, const std::vector<Expr>& operands);
  Code load(const Expr& e);
  std::string swizzled_place(const ir::Buffer& buffer, const Expr& offset);

  Source& source_;
  FunctionText& out_;

  // Of the current statement.
  ir::ExprMap<int> uses_;
  ir::ExprMap<Code> values_;
  std::vector<Expr> learned_;
  bool loads_need_check_ = false;
};

}  // namespace texc::codegen::cuda
