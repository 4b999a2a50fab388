// let Y = operator(X, attribute=value), and let dX = gradient(Y, wrt=X).

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/text/builtins.h"
#include "frontend/text/evaluator.h"
#include "frontend/text/statements.h"
#include "texc/gradient.h"
#include "texc/ops.h"

namespace texc::text {
namespace {

using Kind = Syntax::Kind;
using Names = std::vector<std::string>;

bool makes_tensor_of_nothing(std::string_view op) {
  return std::ranges::binary_search(operator_names(), op) && find_operator(op).inputs.empty();
}

class CallEvaluator {
 public:
  explicit CallEvaluator(const Symbols& symbols) : symbols_(symbols), source_(symbols.source()) {}

  std::vector<Tensor> results(const Syntax& call, const Names& names) const {
    const Arguments arguments(call, source_);
    if (call.text == "gradient") return gradients(arguments, names);
    const Operator& op = *source_.blame(call.text, [&] { return &find_operator(call.text); });

    std::vector<Tensor> inputs;
    Attributes attributes;
    for (const Syntax* argument : arguments.positional()) {
      if (holds_tensor(*argument) || is_unknown(*argument)) {
        add_tensors(*argument, names.front(), inputs);
      } else {
        attributes.emplace_back("", attribute(*argument));
      }
    }
    for (const Syntax* keyword : arguments.keywords()) {
      const std::string name(keyword->text);
      const std::string next = inputs.size() < op.inputs.size() ? op.inputs[inputs.size()] : "";
      if (next == name || next == name + "?") {
        add_tensors(keyword->children.front(), names.front(), inputs);
      } else {
        attributes.emplace_back(name, attribute(keyword->children.front()));
      }
    }
    return apply_operator(call.text, inputs, attributes, names);
  }

 private:
  std::vector<Tensor> gradients(const Arguments& arguments, const Names& names) const {
    arguments.expect(1, {"wrt", "seed"}, "write it as in gradient(Y, wrt=(A, B), seed=dY)");
    std::vector<Tensor> outputs;
    std::vector<Tensor> inputs;
    std::vector<Tensor> seeds;
    add_tensors(*arguments.positional().front(), names.front(), outputs);
    add_tensors(arguments.require("wrt", "(A, B)"), names.front(), inputs);
    if (const Syntax* seed = arguments.find("seed")) add_tensors(*seed, names.front(), seeds);
    for (Tensor& output : outputs) output = symbols_.with_states(output);
    return gradient(outputs, inputs, seeds, names);
  }

  /// Tells `maximum(A, B)`, a nested operator, from `maximum(n, 1)`, an attribute.
  bool holds_tensor(const Syntax& syntax) const {
    if (syntax.kind == Kind::Name) return symbols_.find<Tensor>(syntax.text) != nullptr;
    if (syntax.kind == Kind::Call && makes_tensor_of_nothing(syntax.text)) return true;
    return std::ranges::any_of(syntax.children, [&](const Syntax& s) { return holds_tensor(s); });
  }

  bool is_unknown(const Syntax& syntax) const {
    const std::string_view name = syntax.text;
    return syntax.kind == Kind::Name && !symbols_.has(name) && name != "none" &&
           !find_constant(name) && !parse_dtype(name);
  }

  /// Adds a tensor, a list of them, or the result of a nested call, which is named after `owner`.
  void add_tensors(const Syntax& syntax, const std::string& owner, std::vector<Tensor>& to) const {
    for (const Syntax* element : elements_of(syntax)) {
      if (element->kind == Kind::Name) {
        to.push_back(symbols_.tensor(element->text));
      } else if (element->kind == Kind::Call) {
        const SourceScope scope(source_.locate(element->text));
        to.push_back(results(*element, {fmt::format("{}_{}", owner, element->text)}).front());
      } else {
        source_.fail(start_of(*element), "expected a tensor's name or a call of an operator",
                     "arithmetic on elements goes in a compute statement");
      }
    }
  }

  Attribute attribute(const Syntax& syntax) const {
    const std::string_view text = syntax.text;
    if (syntax.kind == Kind::String) return std::string(text.substr(1, text.size() - 2));
    if (syntax.kind == Kind::Tuple) return Evaluator(symbols_).values(syntax.children);
    if (syntax.kind == Kind::Name && !symbols_.has(text)) {
      if (text == "none") return {};
      if (const std::optional<DType> dtype = parse_dtype(text)) return *dtype;
      if (is_unknown(syntax)) {
        const std::string near = suggestion(text, symbols_.names<Expr>());
        source_.fail(
            text, fmt::format("there is no size called {}", text),
            near.empty() ? "declare it with var, or put it in quotes if it is text" : near);
      }
    }
    return Evaluator(symbols_).value(syntax);
  }

  const Symbols& symbols_;
  const Source& source_;
};

}  // namespace

void read_let(Parser& parser, Symbols& symbols) {
  const std::vector<std::string_view> names = parser.names("the name of the result");
  parser.expect("=", "and a call of an operator");
  const Syntax call = parser.expression();
  parser.expect_end_of_line();
  if (call.kind != Kind::Call) {
    parser.source().fail(start_of(call), "the right side of let must be a call of an operator",
                         "texc ops lists them; arithmetic on elements goes in a compute statement");
  }
  const std::vector<Tensor> results =
      CallEvaluator(symbols).results(call, {names.begin(), names.end()});
  for (std::size_t i = 0; i < names.size(); ++i) symbols.define(names[i], results.at(i));
}

}  // namespace texc::text
