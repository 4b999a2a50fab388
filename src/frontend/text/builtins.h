#pragma once

// The operators, functions, reducers and constants that the language has built in.

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/precedence.h"
#include "texc/expr.h"
#include "texc/reduce.h"

namespace texc::text {

using ir::Precedence;

using UnaryFunction = Expr (*)(const Expr&);
using BinaryFunction = Expr (*)(const Expr&, const Expr&);
using TernaryFunction = Expr (*)(const Expr&, const Expr&, const Expr&);

struct BinaryOperator {
  std::string_view symbol;
  BinaryFunction apply;

  int precedence() const { return ir::precedence_of(symbol).value(); }
};

struct Function {
  std::string_view name;
  std::variant<UnaryFunction, BinaryFunction, TernaryFunction> pointer;

  std::size_t arity() const { return pointer.index() + 1; }
  Expr operator()(const std::vector<Expr>& arguments) const;
};

/// Each gives null, or nothing, for a name that it does not know.
const BinaryOperator* find_binary_operator(std::string_view symbol);
const Function* find_function(std::string_view name);
const Reducer* find_builtin_reducer(std::string_view name);
std::optional<Expr> find_constant(std::string_view name);

inline bool is_extreme(std::string_view name) { return name == "min_value" || name == "max_value"; }
inline bool is_arg_reducer(std::string_view name) { return name == "argmin" || name == "argmax"; }

/// For suggestions.
std::vector<std::string> function_names();
std::vector<std::string> builtin_reducer_names();
std::vector<std::string> constant_names();
std::vector<std::string> dtype_names();

/// The literal that a number token spells.
Expr parse_number(std::string_view text);

}  // namespace texc::text
