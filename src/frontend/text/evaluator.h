#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "frontend/text/arguments.h"
#include "frontend/text/symbols.h"
#include "frontend/text/syntax.h"

namespace texc::text {

/// Turns the expressions of one statement into calls of the public interface, which does all the
/// checking of types.
class Evaluator {
 public:
  explicit Evaluator(const Symbols& symbols) : symbols_(symbols), source_(symbols.source()) {}

  /// Gives a name to an axis or a reducer's operand. It hides sizes and reduce axes, not tensors.
  void bind(std::string_view name, Expr value) { locals_.push_back({name, {std::move(value)}}); }
  /// Binds the names that a `let=` argument defines, if there is one.
  void bind_let(const Arguments& arguments);
  /// Gives a type to each `min_value` and `max_value` that has no operand beside it.
  void set_extreme_type(DType dtype) { extreme_type_ = dtype; }

  Expr value(const Syntax& syntax);
  std::vector<Expr> values(const std::vector<Syntax>& list);
  /// The values of a tuple or of a tuple reducer; one value otherwise.
  std::vector<Expr> tuple(const Syntax& syntax);

  /// The axis that `lo..hi` declares.
  Axis declared_axis(const Syntax& syntax);
  /// The axes of an `axis=` argument. Those that it declares in place are bound from now on.
  std::vector<Axis> domain(const Syntax& syntax);
  /// The `where=` argument, if there is one.
  Expr condition(const Arguments& arguments);

 private:
  /// An axis, a reducer's operand, or what `let` has named. Only the last can be a tuple.
  struct Local {
    std::string_view name;
    std::vector<Expr> values;
  };

  const std::vector<Expr>* find_local(std::string_view name) const;
  void bind_definitions(std::span<const Syntax> definitions);
  std::vector<Expr> let(const Syntax& call);
  Expr quoted_size(std::string_view token) const;
  bool is_bare_extreme(const Syntax& syntax) const;
  Expr value_beside(const Syntax& syntax, const Expr& other);
  Expr named_value(std::string_view name);
  Expr read(const Syntax& syntax);
  Expr pick(const std::vector<Expr>& all, const Syntax& position) const;
  Expr unary(const Syntax& syntax);
  Expr chain(const Syntax& syntax);
  Expr call(const Syntax& syntax);
  Axis named_axis(const Syntax& syntax) const;
  std::vector<Expr> reduction(const Syntax& call);
  [[noreturn]] void refuse_call(std::string_view name) const;

  const Symbols& symbols_;
  const Source& source_;
  std::vector<Local> locals_;
  std::optional<DType> extreme_type_;
};

/// The element type called `name`; an error if there is none.
DType dtype_named(std::string_view name, const Source& source);

}  // namespace texc::text
