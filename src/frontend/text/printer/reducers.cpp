#include "frontend/text/printer/reducers.h"

#include <utility>

#include "base/diagnostics.h"
#include "base/quoting.h"
#include "frontend/text/builtins.h"
#include "frontend/text/printer/expression_printer.h"

namespace texc::text {

Reducers::Reducers(const Names& names) : names_(names) {
  for (const char* word : {"and", "or", "not", "let"}) claimed_.claim(word);
  for (const std::string& name : function_names()) claimed_.claim(name);
  for (const std::string& name : builtin_reducer_names()) claimed_.claim(name);
}

std::string Reducers::name_of(const ir::Combiner& combiner) {
  if (combiner.kind <= ir::ReducerKind::All) return combiner.name;
  const std::string definition = definition_of(combiner);
  std::string& name = defined_[{combiner.name, definition}];
  if (!name.empty()) return name;
  name = claimed_.claim(combiner.name);
  // A schedule knows a nested reduction by the name of its reducer.
  statements_ += fmt::format("reducer {}{}{}\n", name, definition,
                             name == combiner.name ? "" : " as " + in_quotes(combiner.name));
  return name;
}

std::string Reducers::definition_of(const ir::Combiner& combiner) {
  ExpressionPrinter printer(names_, *this, combiner.results);
  const std::string earlier = as_tuple(printer.declare(combiner.earlier));
  const std::string later = as_tuple(printer.declare(combiner.later));
  const std::string result = printer.whole(combiner.results);
  std::vector<std::string> identity;
  identity.reserve(combiner.identity.size());
  for (const Expr& e : combiner.identity) {
    identity.push_back(ExpressionPrinter(names_, *this, {e}).whole({e}));
  }
  return fmt::format("({}, {}) = {} identity {}{}", earlier, later, result, as_tuple(identity),
                     combiner.commutative ? " commutative" : "");
}

std::string Reducers::take_statements() { return std::exchange(statements_, {}); }

}  // namespace texc::text
