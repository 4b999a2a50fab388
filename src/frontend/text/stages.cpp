// The statements that define a tensor from expressions.

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/text/builtins.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"
#include "texc/recurrence.h"

namespace texc::text {
namespace {

using Names = std::vector<std::string_view>;

/// `[i: n, j: m]`: the axes of a stage, with their names.
struct Header {
  Names names;
  std::vector<Axis> axes;
};

Header read_header(Parser& parser, const Symbols& symbols, Evaluator& body) {
  Header header;
  Evaluator extents(symbols);
  parser.list("[", "to list the axes, as in [i: n]", [&] {
    const std::string_view name = parser.name("the name of an axis");
    if (std::ranges::find(header.names, name) != header.names.end()) {
      parser.source().fail(name, fmt::format("the axis {} is named twice", name));
    }
    parser.expect(":", fmt::format("and the extent of {}", name));
    const Expr extent = extents.value(parser.expression());
    if (parser.peek().text == "..") {
      parser.source().fail(parser.peek().text, "the axis of a stage starts at 0",
                           fmt::format("give only its extent, as in {}: n", name));
    }
    header.names.push_back(name);
    header.axes.push_back(
        parser.source().blame(name, [&] { return axis(extent, std::string(name)); }));
    body.bind(name, header.axes.back());
    // No extent may use an axis. Knowing it lets the error say so, but a size of that name wins.
    if (!symbols.has(name)) extents.bind(name, header.axes.back());
  });
  return header;
}

Syntax read_definition(Parser& parser) {
  parser.expect("=", "and an expression");
  Syntax definition = parser.expression();
  parser.expect_end_of_line();
  return definition;
}

void define_all(const Names& names, const std::vector<Tensor>& tensors, Symbols& symbols) {
  for (std::size_t i = 0; i < names.size(); ++i) symbols.define(names[i], tensors[i]);
}

/// The reducer that the right side of a scatter or a scan calls.
const Reducer& called_reducer(const Syntax& call, const Symbols& symbols,
                              std::string_view statement) {
  const bool is_call = call.kind == Syntax::Kind::Call;
  if (const Reducer* reducer = is_call ? symbols.find_reducer(call.text) : nullptr) return *reducer;
  std::vector<std::string> known = symbols.reducer_names();
  std::erase_if(known, is_arg_reducer);
  const std::string near = is_call ? suggestion(call.text, known) : "";
  symbols.source().fail(
      start_of(call),
      fmt::format("the right side of a {} must be one call of a reducer", statement),
      near.empty() ? "it can call " + listed(known, "or") : near);
}

/// Only a user's reducer may take a tuple.
std::vector<Expr> operand_of(const Syntax& call, const Reducer& reducer, const Syntax& operand,
                             Evaluator& body) {
  return &reducer == find_builtin_reducer(call.text) ? std::vector<Expr>{body.value(operand)}
                                                     : body.tuple(operand);
}

}  // namespace

Tensor read_placeholder(Parser& parser, Symbols& symbols) {
  const std::string_view name = parser.name("the name of the input");
  parser.expect(":", "and a type, as in A: float32[n]");
  const DType dtype = dtype_named(parser.name("a type, such as float32"), parser.source());
  const std::vector<Syntax> extents = parser.indices("and a shape, which is [] for a scalar");
  for (const Syntax& extent : extents) symbols.define_new_sizes(extent);
  Tensor input = placeholder(Evaluator(symbols).values(extents), dtype, std::string(name));
  symbols.define(name, input);
  return input;
}

void read_state(Parser& parser, Symbols& symbols) {
  const std::string_view name = parser.name("the name of the state");
  parser.expect(":", "and a type, as in H: float32[steps, n]");
  const DType dtype = dtype_named(parser.name("a type, such as float32"), parser.source());
  const std::vector<Syntax> extents = parser.indices("and a shape");
  symbols.declare_state(name, state(Evaluator(symbols).values(extents), dtype, std::string(name)));
}

void read_compute(Parser& parser, Symbols& symbols) {
  const Names names = parser.names("the name of the stage");
  Evaluator body(symbols);
  const Header header = read_header(parser, symbols, body);
  const std::vector<Expr> values = body.tuple(read_definition(parser));
  define_all(names, compute(header.axes, values, {names.begin(), names.end()}), symbols);
}

void read_scatter(Parser& parser, Symbols& symbols) {
  const Names names = parser.names("the name of the stage");
  const std::vector<Syntax> index = parser.indices("and the index at which each value goes");
  const Syntax call = read_definition(parser);
  const Reducer& reducer = called_reducer(call, symbols, "scatter");
  const Arguments arguments(call, parser.source());
  arguments.expect(1, {"axis", "initial", "where", "let"});

  const Syntax& starts = arguments.require("initial", "T");
  std::vector<Tensor> initial;
  for (const Syntax* start : elements_of(starts)) {
    if (start->kind != Syntax::Kind::Name) {
      parser.source().fail(start_of(*start), "expected the name of a tensor",
                           "it gives the result its shape, its type and its first values");
    }
    initial.push_back(symbols.tensor(start->text));
  }
  if (initial.size() != names.size()) {
    parser.source().fail(
        starts.text,
        fmt::format("this scatter needs {}, but is given {}",
                    counted(names.size(), "initial tensor", "initial tensors"), initial.size()));
  }

  Evaluator body(symbols);
  const std::vector<Axis> domain = body.domain(arguments.require("axis", "k"));
  body.bind_let(arguments);
  const std::vector<Expr> place = body.values(index);
  const std::vector<Expr> values = operand_of(call, reducer, *arguments.positional().front(), body);
  define_all(names,
             scatter(initial, place, values, domain, reducer, {names.begin(), names.end()},
                     body.condition(arguments)),
             symbols);
}

void read_scan(Parser& parser, Symbols& symbols) {
  const Names names = parser.names("the name of the stage");
  Evaluator body(symbols);
  const Header header = read_header(parser, symbols, body);
  const Syntax call = read_definition(parser);
  const Reducer& reducer = called_reducer(call, symbols, "scan");
  const Arguments arguments(call, parser.source());
  arguments.expect(1, {"axis"});

  const Syntax& along = arguments.require("axis", "i");
  const auto found = std::ranges::find(header.names, along.text);
  if (along.kind != Syntax::Kind::Name || found == header.names.end()) {
    parser.source().fail(start_of(along),
                         fmt::format("{} must run along one of its own axes", names.front()));
  }
  define_all(names,
             scan(header.axes, operand_of(call, reducer, *arguments.positional().front(), body),
                  header.axes[found - header.names.begin()], reducer, {names.begin(), names.end()}),
             symbols);
}

}  // namespace texc::text
