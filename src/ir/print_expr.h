#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/node.h"

namespace texc::ir {

/// Prints expressions in `.te` syntax, with no more brackets than that needs.
class ExprPrinter {
 public:
  /// From now on, `e` prints as `name`.
  void set_name(const Expr& e, std::string name) { names_[e] = std::move(name); }
  void forget_name(const Expr& e) { names_.erase(e); }

  std::string operator()(const Expr& e) { return print(e, 0); }
  /// The list with commas between.
  std::string operator()(const std::vector<Expr>& list);

 private:
  std::string print(const Expr& e, int least_precedence);
  std::string print_call(const Expr& e);
  std::string print_reduction(const Expr& e);

  ExprMap<std::string> names_;
  int depth_ = 0;
  int nodes_ = 0;
};

std::string to_string(Type type);

/// How an operation is written between its two operands, if it is.
std::optional<std::string_view> symbol_of(Op op);
/// The name of an operation that is written as a call.
std::string function_name(const Expr& e);

}  // namespace texc::ir
