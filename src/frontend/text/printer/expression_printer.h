#pragma once

// Prints the expressions of one statement so that parsing gives the very same nodes. Unlike
// ir/print_expr.h, which is for messages, it keeps the type of each number, declares each axis, and
// writes a shared part once:
//
//     sum(v1 * v1, axis=k: 0..m, let=(
//       v1 = X[i, k] * scale[k] - mean[i]))
//
// Such a part is defined in the innermost scope that has one of its axes.

#include <string>
#include <unordered_set>
#include <vector>

#include "frontend/text/printer/names.h"
#include "frontend/text/printer/reducers.h"

namespace texc::text {

/// "a" for one item, and otherwise "(a, b, ...)".
std::string as_tuple(const std::vector<std::string>& items);

class ExpressionPrinter {
 public:
  /// `roots` are all that will be printed, so that their shared parts are known.
  ExpressionPrinter(const Names& names, Reducers& reducers, const std::vector<Expr>& roots);

  /// Names the statement's axes, or a reducer's operands.
  std::vector<std::string> declare(const std::vector<Expr>& variables);
  /// A value or a tuple, within a `let(...)` if it has shared parts.
  std::string whole(const std::vector<Expr>& values);
  /// All of a scatter statement after its name. `initial` names its first values.
  std::string scatter(const ir::Stage& stage, const std::string& initial);

 private:
  struct Text {
    std::string text;
    int precedence;
    int nesting = 1;  ///< How many levels the parser takes for it.
  };

  /// The statement, or a reduction within it.
  struct Scope {
    ir::ExprMap<std::string> variables;
    /// The names that its variables cannot take: their own, and those that it uses from outside.
    UniqueNames claimed;
    ir::ExprMap<std::string> parts;
    std::vector<std::string> definitions;  ///< Of `parts`, in order.
    int nesting = 0;                       ///< Of the deepest definition.
  };

  /// Whether a constant can be a bare literal, because its place gives it the right type.
  enum class Place : std::uint8_t { GivesType, SettlesLiteral, NeedsType };

  void count_uses(const std::vector<Expr>& roots);
  Scope& home_of(const Expr& e);
  std::string declare(const Expr& variable);
  std::string name_of(const Expr& variable) const;
  std::string define(const Expr& part, const Text& text);
  std::string take_definitions();
  std::string with_definitions(const std::string& text);

  Text print(const Expr& e, Place place);
  Text print_operation(const Expr& e);
  Text print_operator(const Expr& e, std::string_view symbol);
  Text print_call(const Expr& e);
  Text print_reduction(const Expr& e, const ir::Reduction& reduction, const std::string& callee);
  std::vector<std::string> print_each(const std::vector<Expr>& list, Place place, int& nesting);
  std::string declare_domain(const std::vector<Axis>& axes, int& nesting);
  std::string last_arguments(const Expr& where, int& nesting);

  const Names& names_;
  Reducers& reducers_;
  ir::ExprMap<int> uses_;
  ir::FreeVariables free_variables_;
  std::vector<Scope> scopes_;
  std::unordered_set<std::string> variable_names_;
  int parts_ = 0;
};

}  // namespace texc::text
