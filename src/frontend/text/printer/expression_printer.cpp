#include "frontend/text/printer/expression_printer.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/diagnostics.h"
#include "base/quoting.h"
#include "frontend/text/printer/idioms.h"
#include "frontend/text/printer/numbers.h"
#include "ir/limits.h"
#include "ir/precedence.h"
#include "ir/print_expr.h"

namespace texc::text {

using namespace ir;

namespace {

/// A shared part of up to this many characters reads better in place than under a name.
constexpr std::size_t max_repeated_length = 24;
/// A part that nests deeper gets a name, which keeps the statement within the parser's limit.
constexpr int max_nesting = 32;
/// The precedence of a name, a number or a call.
constexpr int atom = Precedence::Power;

/// What is printed once: the results of a reduction of tuples come from one call.
Expr part_for(const Expr& e) {
  return e->op == Op::Reduce && e->value != 0 ? Reduction::of(e).result(0) : e;
}

std::vector<Expr> printed_operands(const Expr& e) {
  return as_arg_extreme(e) ? e->operands[2]->operands : as_written(e)->operands;
}

Expr unless_true(const Expr& where) { return is_const(where, 1) ? Expr() : where; }

}  // namespace

std::string as_tuple(const std::vector<std::string>& items) {
  return items.size() == 1 ? items.front() : "(" + join(items, ", ") + ")";
}

ExpressionPrinter::ExpressionPrinter(const Names& names, Reducers& reducers,
                                     const std::vector<Expr>& roots)
    : names_(names), reducers_(reducers), scopes_(1) {
  count_uses(roots);
}

void ExpressionPrinter::count_uses(const std::vector<Expr>& roots) {
  for (std::vector<Expr> pending = roots; !pending.empty();) {
    const Expr part = part_for(pending.back());
    pending.pop_back();
    if (uses_[part]++ > 0) continue;
    if (part->op == Op::Var) variable_names_.insert(UniqueNames().claim(ir::name_of(part)));
    std::ranges::move(printed_operands(part), std::back_inserter(pending));
  }
}

ExpressionPrinter::Scope& ExpressionPrinter::home_of(const Expr& e) {
  const std::vector<Expr>& used = free_variables_(e);
  for (Scope& scope : std::views::reverse(scopes_)) {
    if (std::ranges::any_of(used, [&](const Expr& v) { return scope.variables.contains(v); })) {
      return scope;
    }
  }
  return scopes_.front();
}

/// An axis gets the name that its loop has in a schedule: its own, with a suffix if an enclosing
/// axis of that name is in use.
std::string ExpressionPrinter::declare(const Expr& variable) {
  Scope& scope = scopes_.back();
  std::string name;
  do {
    name = scope.claimed.claim(ir::name_of(variable));
  } while (is_operator_word(name) || is_constant_word(name));
  return scope.variables[variable] = name;
}

std::vector<std::string> ExpressionPrinter::declare(const std::vector<Expr>& variables) {
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const Expr& variable : variables) names.push_back(declare(variable));
  return names;
}

std::string ExpressionPrinter::name_of(const Expr& variable) const {
  const std::string& own = ir::name_of(variable);
  for (const Scope& scope : std::views::reverse(scopes_)) {
    const auto found = scope.variables.find(variable);
    if (found != scope.variables.end()) return found->second;
    // An axis hides a size of its name.
    if (is_size(variable) && scope.claimed.taken(own)) {
      return in_quotes(own);
    }
  }
  return names_.of_size(variable);
}

std::string ExpressionPrinter::define(const Expr& part, const Text& text) {
  std::string name;
  do {
    name = fmt::format("v{}", ++parts_);
  } while (names_.taken(name) || variable_names_.contains(name));
  Scope& home = home_of(part);
  home.definitions.push_back(fmt::format("{} = {}", name, text.text));
  home.nesting = std::max(home.nesting, text.nesting);
  return home.parts[part] = name;
}

/// Those of the innermost scope, a line each. Their names are then no longer known.
std::string ExpressionPrinter::take_definitions() {
  Scope& scope = scopes_.back();
  const std::string line = "\n" + std::string(2 * scopes_.size(), ' ');
  scope.parts.clear();
  return line + join(std::exchange(scope.definitions, {}), "," + line);
}

std::string ExpressionPrinter::with_definitions(const std::string& text) {
  if (scopes_.back().definitions.empty()) return text;
  return fmt::format("let({},\n{:{}}{})", take_definitions(), "", 2 * scopes_.size(), text);
}

std::string ExpressionPrinter::whole(const std::vector<Expr>& values) {
  int nesting = 0;
  return with_definitions(as_tuple(print_each(values, Place::SettlesLiteral, nesting)));
}

std::string ExpressionPrinter::scatter(const Stage& stage, const std::string& initial) {
  int nesting = 0;
  const std::string domain = declare_domain(stage.axes, nesting);
  const std::string index = join(print_each(stage.index, Place::GivesType, nesting), ", ");
  const std::string values = as_tuple(print_each(stage.values, Place::GivesType, nesting));
  const std::string rest = last_arguments(unless_true(stage.where), nesting);
  return fmt::format("[{}] = {}({}, axis={}, initial={}{})", index,
                     reducers_.name_of(*stage.combiner), values, domain, initial, rest);
}

ExpressionPrinter::Text ExpressionPrinter::print(const Expr& e, Place place) {
  if (e->op == Op::Var) return {name_of(e), atom};
  if (e->op == Op::Const || e->op == Op::Literal) {
    const std::string literal = literal_for(e, names_);
    const bool is_default = e.dtype() == Int64 || e.dtype() == Float32;
    if (e.dtype() == Bool || place == Place::GivesType ||
        (place == Place::SettlesLiteral && is_default)) {
      return {literal, Precedence::Sign, 2};
    }
    return {fmt::format("{}({})", to_string(e.dtype()), literal), atom, 3};
  }

  const Expr part = part_for(e);
  const ExprMap<std::string>& named = home_of(part).parts;
  const auto found = named.find(part);
  const bool is_new = found == named.end();
  Text result =
      is_new ? descend(e, [&] { return print_operation(part); }) : Text{found->second, atom};
  // Each call of a reducer in the text is a reduction of its own, so none may be repeated.
  const bool is_shared =
      uses_[part] > 1 && (e->reduces || result.text.size() > max_repeated_length);
  if (is_new && (is_shared || result.nesting > max_nesting)) result = {define(part, result), atom};
  if (e->op == Op::Reduce && e->payload_as<Combiner>().results.size() > 1) {
    result.text += fmt::format("[{}]", e->value);
  }
  return result;
}

ExpressionPrinter::Text ExpressionPrinter::print_operation(const Expr& e) {
  if (std::optional<Reduction> extreme = as_arg_extreme(e)) {
    extreme->sources.erase(extreme->sources.begin());
    const bool is_least = extreme->combiner->kind == ReducerKind::ArgMin;
    return print_reduction(e, *extreme, is_least ? "argmin" : "argmax");
  }
  if (e->op == Op::Reduce) {
    Reduction reduction = Reduction::of(e);
    reduction.where = unless_true(reduction.where);
    return print_reduction(e, reduction, reducers_.name_of(*reduction.combiner));
  }
  const Expr written = as_written(e);
  if (const auto symbol = symbol_of(written->op)) return print_operator(written, *symbol);
  if (e->op == Op::Not) return print_operator(e, "not ");
  return e->op == Op::Neg ? print_operator(e, "-") : print_call(e);
}

ExpressionPrinter::Text ExpressionPrinter::print_operator(const Expr& e, std::string_view symbol) {
  const auto operand = [&](const Expr& x, Place place, int least_precedence) {
    Text text = print(x, place);
    if (text.precedence >= least_precedence) return text;
    return Text{"(" + text.text + ")", atom, text.nesting + 1};
  };
  if (e->operands.size() == 1) {
    const int precedence = e->op == Op::Not ? Precedence::Not : Precedence::Sign;
    const Text x = operand(e->operands[0], Place::NeedsType, precedence);
    return {std::string(symbol) + x.text, precedence, x.nesting + 1};
  }
  const int precedence = precedence_of(symbol).value();
  // Two literals would be folded, and comparisons would chain.
  const Text left =
      operand(e->operands[0], is_const(e->operands[1]) ? Place::NeedsType : Place::GivesType,
              precedence == Precedence::Compare ? precedence + 1 : precedence);
  const Text right = operand(e->operands[1], Place::GivesType, precedence + 1);
  return {fmt::format("{} {} {}", left.text, symbol, right.text), precedence,
          std::max(left.nesting, right.nesting + 1)};
}

ExpressionPrinter::Text ExpressionPrinter::print_call(const Expr& e) {
  const std::vector<Expr>& operands = e->operands;
  int nesting = 0;
  if (e->op == Op::Read) {
    const std::string indices = join(print_each(operands, Place::GivesType, nesting), ", ");
    return {fmt::format("{}[{}]", names_.of(tensor_of(e)), indices), atom, nesting + 1};
  }
  // The last two operands have one type, which either gives to the other.
  const bool has_typed =
      operands.size() > 1 && !(is_const(operands.back()) && is_const(operands.end()[-2]));
  Place place =
      e->op == Op::Select || e->op == Op::Complex ? Place::SettlesLiteral : Place::NeedsType;
  if (has_typed) place = Place::GivesType;
  const std::string arguments = join(print_each(operands, place, nesting), ", ");
  const std::string type = e->op == Op::Bitcast ? fmt::format(", {}", to_string(e.dtype())) : "";
  return {fmt::format("{}({}{})", function_name(e), arguments, type), atom, nesting + 1};
}

ExpressionPrinter::Text ExpressionPrinter::print_reduction(const Expr& e,
                                                           const Reduction& reduction,
                                                           const std::string& callee) {
  Scope scope;
  for (const Expr& variable : free_variables_(e)) scope.claimed.claim(name_of(variable));
  scopes_.push_back(std::move(scope));
  int nesting = 0;
  const std::string domain =
      reduction.axes.empty() ? "none" : declare_domain(reduction.axes, nesting);
  const std::string operand =
      as_tuple(print_each(reduction.sources, Place::SettlesLiteral, nesting));
  const std::string rest = last_arguments(reduction.where, nesting);
  nesting = std::max(nesting, scopes_.back().nesting + 1);
  scopes_.pop_back();
  return {fmt::format("{}({}, axis={}{})", callee, operand, domain, rest), atom, nesting + 2};
}

std::vector<std::string> ExpressionPrinter::print_each(const std::vector<Expr>& list, Place place,
                                                       int& nesting) {
  std::vector<std::string> texts;
  for (const Expr& e : list) {
    Text text = print(e, place);
    nesting = std::max(nesting, text.nesting);
    texts.push_back(std::move(text.text));
  }
  return texts;
}

/// Bounds are read before `let=`, so each defines its own shared parts.
std::string ExpressionPrinter::declare_domain(const std::vector<Axis>& axes, int& nesting) {
  const auto bound = [&](const Expr& e) {
    return with_definitions(print_each({e}, Place::GivesType, nesting).front());
  };
  std::vector<std::string> ranges;
  for (const Axis& axis : axes) {
    const std::string lo = bound(axis.lo());
    const std::string hi = bound(axis.hi());
    ranges.push_back(fmt::format("{}: {}..{}", declare(axis), lo, hi));
  }
  return as_tuple(ranges);
}

/// `where=` and `let=`, if the innermost scope needs them.
std::string ExpressionPrinter::last_arguments(const Expr& where, int& nesting) {
  std::string text;
  if (where.defined()) text = ", where=" + print_each({where}, Place::GivesType, nesting).front();
  if (scopes_.back().definitions.empty()) return text;
  return fmt::format("{}, let=({})", text, take_definitions());
}

}  // namespace texc::text
