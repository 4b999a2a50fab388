#include "ir/sizes.h"

#include "ir/linear.h"
#include "ir/typing.h"

namespace texc::ir {
namespace {

/// The sides of `condition`, if it equates a size with another, or with a constant.
std::optional<std::pair<Expr, Expr>> equated_by(const Expr& condition) {
  if (condition->op != Op::Eq || condition->operands[0].dtype() != Int64) return std::nullopt;
  const auto [terms, constant] =
      Linear::of(condition->operands[0]) - Linear::of(condition->operands[1]);
  for (const auto& [atom, coefficient] : terms) {
    if (atom->op != Op::Var || is_computed_size(atom) || std::abs(coefficient) != 1)
      return std::nullopt;
  }
  if (terms.size() == 1 && constant * terms[0].coefficient <= 0)
    return std::pair(terms[0].atom, make_index(std::abs(constant)));
  if (terms.size() == 2 && constant == 0 && terms[0].coefficient != terms[1].coefficient)
    return std::pair(terms[0].atom, terms[1].atom);
  return std::nullopt;
}

}  // namespace

Substitution given_sizes(const Graph& graph, const Sizes& given) {
  Substitution values;
  const std::vector<std::string> names = graph.size_names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto found = given.find(names[i]);
        found != given.end() && !is_computed_size(graph.sizes[i]))
      values[graph.sizes[i]] = make_index(found->second);
  }
  return values;
}

Substitution equal_sizes(const Graph& graph, Substitution given) {
  const auto stand_in = [&](Expr e) {
    while (given.contains(e)) e = given.at(e);
    return e;
  };
  for (const Requirement& requirement : requirements_of(graph.stages)) {
    const auto sides = equated_by(requirement.condition);
    if (!sides) continue;
    Expr kept = stand_in(sides->first);
    Expr replaced = stand_in(sides->second);
    // A constant is at no position, which counts as the first.
    if (position(graph.sizes, replaced) < position(graph.sizes, kept)) std::swap(kept, replaced);
    if (!is_const(replaced) && !replaced.same_as(kept)) given[replaced] = kept;
  }
  for (auto& [size, value] : given) value = stand_in(value);
  return given;
}

ExprPrinter size_printer(const Graph& graph) {
  ExprPrinter printer;
  const std::vector<std::string> names = graph.size_names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != name_of(graph.sizes[i])) printer.set_name(graph.sizes[i], names[i]);
  }
  return printer;
}

}  // namespace texc::ir
