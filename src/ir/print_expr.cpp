#include "ir/print_expr.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "base/printable.h"
#include "ir/buffer.h"
#include "ir/dot_products.h"
#include "ir/limits.h"
#include "ir/math_function.h"
#include "ir/precedence.h"
#include "ir/stage.h"

namespace texc::ir {
namespace {

/// Shared subexpressions print once per use, so an expression is cut short past this many nodes.
constexpr int max_printed_nodes = 20000;

}  // namespace

std::optional<std::string_view> symbol_of(Op op) {
  switch (op) {
    case Op::Or: return "or";
    case Op::And: return "and";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    case Op::BitOr: return "|";
    case Op::BitXor: return "^";
    case Op::BitAnd: return "&";
    case Op::Shl: return "<<";
    case Op::Shr: return ">>";
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul: return "*";
    case Op::Div: return "/";
    case Op::FloorDiv: return "//";
    case Op::Mod: return "%";
    default: return std::nullopt;
  }
}

std::string function_name(const Expr& e) {
  switch (e->op) {
    case Op::Abs: return "abs";
    case Op::Min: return "minimum";
    case Op::Max: return "maximum";
    case Op::Math: return std::string(to_string(math_function(e)));
    case Op::Select: return "select";
    case Op::Cast: return to_string(e->type);
    case Op::Complex: return "complex";
    case Op::Real: return "real";
    case Op::Imag: return "imag";
    case Op::Fma: return "fma";
    case Op::Word: return "word";
    case Op::Dot: return std::string(Dot::of(e).instruction->name);
    case Op::Bitcast: return "bitcast";
    case Op::Popcount: return "popcount";
    case Op::StopGradient: return "stop_gradient";
    case Op::Ramp: return fmt::format("ramp<{}>", e->type.lanes);
    case Op::Broadcast: return fmt::format("broadcast<{}>", e->type.lanes);
    case Op::Shuffle:
      return fmt::format("shuffle<{}>", fmt::join(e->payload_as<std::vector<int>>(), " "));
    case Op::SamePlace: return "same_place";
    case Op::AnyLane: return "any_lane";
    case Op::OtherThread: return "other_thread";
    default: bug("this operation does not print as a call");
  }
}

namespace {

std::string number(const Expr& e) {
  const DType dtype = e.dtype();
  if (dtype == Bool) return e->value != 0 ? "true" : "false";
  if (dtype == UInt64) return std::to_string(static_cast<std::uint64_t>(e->value));
  if (is_integer(dtype)) return std::to_string(e->value);
  const FloatModeScope standard;
  const double value = e->float_value();
  if (std::isnan(value)) return "nan";
  const std::string digits = dtype == Float64 || e->op == Op::Literal
                                 ? fmt::format("{}", value)
                                 : fmt::format("{}", static_cast<float>(value));
  return digits.find_first_of(".ei") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

std::string to_string(Type type) {
  const std::string_view name = texc::to_string(type.dtype);
  return type.is_vector() ? fmt::format("{}x{}", name, type.lanes) : std::string(name);
}

std::string ExprPrinter::operator()(const std::vector<Expr>& list) {
  std::vector<std::string> texts;
  texts.reserve(list.size());
  for (const Expr& e : list) texts.push_back((*this)(e));
  return join(texts, ", ");
}

std::string ExprPrinter::print(const Expr& e, int least_precedence) {
  if (const auto named = names_.find(e); named != names_.end()) return named->second;
  if (depth_ == 0) nodes_ = 0;
  if (++nodes_ > max_printed_nodes) return "...";
  ++depth_;
  std::string text;
  int precedence = Precedence::Sign;
  descend(e, [&] {
    if (const std::optional<std::string_view> symbol = symbol_of(e->op)) {
      precedence = precedence_of(*symbol).value();
      text = print(e->operands[0], precedence == Precedence::Compare ? precedence + 1 : precedence);
      text += fmt::format(" {} {}", *symbol, print(e->operands[1], precedence + 1));
    } else if (e->op == Op::Not) {
      precedence = Precedence::Not;
      text = "not " + print(e->operands[0], precedence);
    } else if (e->op == Op::Neg) {
      text = "-" + print(e->operands[0], precedence);
    } else if (e->op == Op::Opaque) {
      text = print(e->operands[0], least_precedence);
    } else {
      text = print_call(e);
    }
  });
  --depth_;
  return precedence < least_precedence ? "(" + text + ")" : text;
}

std::string ExprPrinter::print_call(const Expr& e) {
  switch (e->op) {
    case Op::Literal:
    case Op::Const: return number(e);
    case Op::Var: return printable(name_of(e));
    case Op::Read:
      return fmt::format("{}[{}]", printable(tensor_of(e).name()), (*this)(e->operands));
    case Op::Load: return fmt::format("{}[{}]", buffer_of(e)->name, (*this)(e->operands));
    case Op::Bounded: return fmt::format("checked({})", (*this)(e->operands[0]));
    case Op::Reduce: return print_reduction(e);
    case Op::Bitcast:
      return fmt::format("bitcast({}, {})", (*this)(e->operands), to_string(e->type));
    default: return fmt::format("{}({})", function_name(e), (*this)(e->operands));
  }
}

std::string ExprPrinter::print_reduction(const Expr& e) {
  const Reduction reduction = Reduction::of(e);
  const auto tuple = [&](const std::vector<Expr>& list) {
    return list.size() == 1 ? (*this)(list) : "(" + (*this)(list) + ")";
  };
  std::string text =
      fmt::format("{}({}, axis={}", reduction.combiner->name, tuple(reduction.sources),
                  tuple({reduction.axes.begin(), reduction.axes.end()}));
  if (!is_const(reduction.where, 1)) text += ", where=" + (*this)(reduction.where);
  return reduction.sources.size() == 1 ? text + ")" : fmt::format("{})[{}]", text, e->value);
}

}  // namespace texc::ir

std::string texc::to_string(const Expr& e) {
  return e.defined() ? ir::ExprPrinter()(e) : "(empty)";
}
