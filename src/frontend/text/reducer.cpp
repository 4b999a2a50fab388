// reducer name(a, b) = expression identity value [commutative] [as "other name"]

#include <algorithm>
#include <memory>

#include "base/diagnostics.h"
#include "frontend/text/builtins.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"

namespace texc::text {
namespace {

using Kind = Syntax::Kind;
using Names = std::vector<std::string_view>;

/// A reducer as it is written. It is evaluated for each use, with that use's types.
struct Definition {
  const Source& source;
  std::string_view name;
  Names earlier;
  Names later;
  Syntax result;
  Syntax identity;

  std::vector<Expr> combine(const std::vector<Expr>& a, const std::vector<Expr>& b) const {
    if (a.size() != earlier.size()) {
      fail("{} reduces {} at a time, but is given {}", name,
           counted(earlier.size(), "value", "values"), a.size());
    }
    const Symbols none(source);
    Evaluator evaluator(none);
    for (std::size_t i = 0; i < a.size(); ++i) {
      evaluator.bind(earlier[i], a[i]);
      evaluator.bind(later[i], b[i]);
    }
    return evaluator.tuple(result);
  }

  std::vector<Expr> start(const std::vector<DType>& dtypes) const {
    const Symbols none(source);
    Evaluator evaluator(none);
    std::vector<Expr> values;
    for (const Syntax* element : elements_of(identity)) {
      evaluator.set_extreme_type(dtypes.at(values.size()));
      values.push_back(evaluator.value(*element));
    }
    return values;
  }
};

/// Names are checked at once, so that a slip shows even in a reducer that nothing uses.
void check_names(const Syntax& syntax, const Names& operands, const Symbols& symbols) {
  if (is_let(syntax)) {
    Names visible = operands;
    for (const Syntax& child : syntax.children) {
      check_names(child, visible, symbols);
      if (child.kind == Kind::Keyword) visible.push_back(child.text);
    }
    return;
  }
  const std::string_view name = syntax.text;
  if (syntax.kind == Kind::Name || syntax.kind == Kind::Call || syntax.kind == Kind::Read) {
    std::vector<std::string> known;
    if (syntax.kind == Kind::Call) known = function_names();
    if (syntax.kind == Kind::Name) {
      known = constant_names();
      known.insert(known.begin(), operands.begin(), operands.end());
    }
    if (std::ranges::find(known, name) == known.end()) {
      symbols.source().fail(
          name,
          fmt::format("a reducer may use only its operands, constants and functions, not {}", name),
          syntax.kind == Kind::Call && (name == "min" || name == "max")
              ? fmt::format("for two values, use {}imum", name)
              : suggestion(name, known));
    }
    // The last operand of these is a type.
    if (is_extreme(name)) return;
    if (name == "bitcast" && !syntax.children.empty())
      return check_names(syntax.children.front(), operands, symbols);
  }
  for (const Syntax& child : syntax.children) check_names(child, operands, symbols);
}

void check_count(const Definition& reducer, const Syntax& syntax, std::string_view role) {
  if (is_let(syntax)) return;  // Each use counts its values.
  const std::size_t count = elements_of(syntax).size();
  if (count == reducer.earlier.size()) return;
  reducer.source.fail(start_of(syntax),
                      fmt::format("the {} of {} must have {}, but has {}", role, reducer.name,
                                  counted(reducer.earlier.size(), "value", "values"), count));
}

void check(const Definition& reducer, const Symbols& symbols) {
  if (reducer.earlier.size() != reducer.later.size()) {
    reducer.source.fail(reducer.later.front(),
                        fmt::format("the operands of {} must be alike, but have {} and {} values",
                                    reducer.name, reducer.earlier.size(), reducer.later.size()));
  }
  Names operands;
  for (const Names* side : {&reducer.earlier, &reducer.later}) {
    for (const std::string_view name : *side) {
      if (std::ranges::find(operands, name) != operands.end()) {
        reducer.source.fail(name, fmt::format("the operand {} is named twice", name));
      }
      operands.push_back(name);
    }
  }
  check_count(reducer, reducer.result, "result");
  check_count(reducer, reducer.identity, "identity");
  check_names(reducer.result, operands, symbols);
  check_names(reducer.identity, {}, symbols);
}

}  // namespace

void read_reducer(Parser& parser, Symbols& symbols) {
  const std::string_view name = parser.name("the name of the reducer");
  std::vector<Names> sides;
  parser.list("(", "and two operands", [&] { sides.push_back(parser.names("an operand")); });
  if (sides.size() != 2) {
    parser.source().fail(name,
                         fmt::format("a reducer has 2 operands, but {} has {}", name, sides.size()),
                         "each may be a tuple, as in ((ai, av), (bi, bv))");
  }
  parser.expect("=", "and an expression");
  Syntax result = parser.expression();
  parser.expect("identity", "and the value that changes nothing");
  const auto reducer = std::make_shared<const Definition>(Definition{
      parser.source(), name, sides[0], sides[1], std::move(result), parser.expression()});
  const bool commutative = parser.accept("commutative");
  const std::string_view label = parser.accept("as") ? parser.string("a name in quotes") : name;
  parser.expect_end_of_line();
  check(*reducer, symbols);

  using Tuple = std::vector<Expr>;
  symbols.define_reducer(
      name,
      comm_reducer([reducer](const Tuple& a, const Tuple& b) { return reducer->combine(a, b); },
                   [reducer](const std::vector<DType>& dtypes) { return reducer->start(dtypes); },
                   {std::string(label), commutative}));
}

}  // namespace texc::text
