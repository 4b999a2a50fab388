#include "frontend/text/evaluator.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/quoting.h"
#include "frontend/text/builtins.h"
#include "ir/node.h"

namespace texc::text {
namespace {

using Kind = Syntax::Kind;

Expr extreme(std::string_view name, DType dtype, const Source& source) {
  return source.blame(name,
                      [&] { return name == "min_value" ? min_value(dtype) : max_value(dtype); });
}

void append(std::vector<std::string>& names, const std::vector<std::string>& more) {
  names.insert(names.end(), more.begin(), more.end());
}

}  // namespace

DType dtype_named(std::string_view name, const Source& source) {
  if (const std::optional<DType> dtype = parse_dtype(name)) return *dtype;
  const std::string near = suggestion(name, dtype_names());
  source.fail(name, fmt::format("there is no type called {}", name),
              near.empty() ? "the types are " + listed(dtype_names(), "and") : near);
}

Expr Evaluator::value(const Syntax& syntax) {
  const std::vector<Expr> all = tuple(syntax);
  if (all.size() == 1) return all.front();
  source_.fail(syntax.text, fmt::format("expected one value, but this gives {}", all.size()),
               all.empty() ? "" : "pick one by its position, as in (a, b)[0]");
}

std::vector<Expr> Evaluator::values(const std::vector<Syntax>& list) {
  std::vector<Expr> all;
  all.reserve(list.size());
  for (const Syntax& syntax : list) all.push_back(value(syntax));
  return all;
}

std::vector<Expr> Evaluator::tuple(const Syntax& syntax) {
  const std::string_view text = syntax.text;
  switch (syntax.kind) {
    case Kind::Number: return {source_.blame(text, [&] { return parse_number(text); })};
    case Kind::Name:
      if (const std::vector<Expr>* local = find_local(text)) return *local;
      return {named_value(text)};
    case Kind::Tuple: return values(syntax.children);
    case Kind::Unary: return {unary(syntax)};
    case Kind::Chain: return {chain(syntax)};
    case Kind::Read: return {read(syntax)};
    case Kind::Pick: return {pick(tuple(syntax.children[0]), syntax.children[1])};
    case Kind::Call:
      if (is_let(syntax)) return let(syntax);
      if (symbols_.find_reducer(text) != nullptr || is_arg_reducer(text)) return reduction(syntax);
      return {call(syntax)};
    case Kind::String: return {quoted_size(text)};
    case Kind::Axis: source_.fail(text, "an axis can only be declared in place after axis=");
    default: bug("this syntax is only part of an expression");
  }
}

const std::vector<Expr>* Evaluator::find_local(std::string_view name) const {
  for (std::size_t i = locals_.size(); i-- > 0;) {
    if (locals_[i].name == name) return &locals_[i].values;
  }
  return nullptr;
}

void Evaluator::bind_definitions(std::span<const Syntax> definitions) {
  for (const Syntax& definition : definitions) {
    if (definition.kind != Kind::Keyword) {
      source_.fail(start_of(definition), "expected a definition, as in t = a + b");
    }
    std::vector<Expr> values = tuple(definition.children.front());
    locals_.push_back({definition.text, std::move(values)});
  }
}

void Evaluator::bind_let(const Arguments& arguments) {
  if (const Syntax* list = arguments.find("let")) bind_definitions(list->children);
}

std::vector<Expr> Evaluator::let(const Syntax& call) {
  const Syntax& last = call.children.back();
  if (last.kind == Kind::Keyword) {
    source_.fail(last.text, "let must end with its result", "write it as in let(t = a + b, t * t)");
  }
  const std::size_t outer_locals = locals_.size();
  bind_definitions(std::span(call.children).first(call.children.size() - 1));
  std::vector<Expr> result = tuple(last);
  locals_.resize(outer_locals);
  return result;
}

Expr Evaluator::quoted_size(std::string_view token) const {
  const auto size = symbols_.sizes().find(without_quotes(token));
  if (size != symbols_.sizes().end()) return size->second;
  source_.fail(token, "a string can only be an attribute of an operator, or the name of a size",
               fmt::format("for a size, write var {} above", token));
}

Expr Evaluator::named_value(std::string_view name) {
  if (const auto* size = symbols_.find<Expr>(name)) return *size;
  if (const auto* axis = symbols_.find<Axis>(name)) return *axis;
  if (const auto* tensor = symbols_.find<Tensor>(name)) {
    source_.fail(
        name, fmt::format("{} is a tensor, not a value", name),
        fmt::format("read an element, as in {}[{}]", name, tensor->rank() > 0 ? "..." : ""));
  }
  if (const std::optional<Expr> constant = find_constant(name)) return *constant;
  if (is_extreme(name)) {
    if (extreme_type_) return extreme(name, *extreme_type_, source_);
    source_.fail(name, fmt::format("nothing here gives {} a type", name),
                 fmt::format("name one, as in {}(float32)", name));
  }

  std::vector<std::string> known;
  for (const auto& [local, meaning] : locals_) known.emplace_back(local);
  append(known, symbols_.names<Expr>());
  append(known, symbols_.names<Axis>());
  append(known, constant_names());
  const std::string near = suggestion(name, known);
  source_.fail(name, fmt::format("there is no size or axis called {}", name),
               near.empty() ? "declare a size with var, or an axis with reduce_axis" : near);
}

bool Evaluator::is_bare_extreme(const Syntax& syntax) const {
  return syntax.kind == Kind::Name && is_extreme(syntax.text) &&
         find_local(syntax.text) == nullptr && !symbols_.has(syntax.text);
}

/// Like a literal, `min_value` takes the type of the operand that it meets.
Expr Evaluator::value_beside(const Syntax& syntax, const Expr& other) {
  if (!other.defined() || !is_bare_extreme(syntax)) return value(syntax);
  return extreme(syntax.text, other.dtype(), source_);
}

Expr Evaluator::read(const Syntax& syntax) {
  const std::vector<Expr>* local = symbols_.has(syntax.text) ? nullptr : find_local(syntax.text);
  if (local != nullptr && local->size() > 1) {
    if (syntax.children.size() != 1) source_.fail(syntax.text, "a tuple takes one index");
    return pick(*local, syntax.children.front());
  }
  if (local != nullptr) {
    const bool is_axis = local->size() == 1 && local->front()->op == ir::Op::Var;
    source_.fail(syntax.text, fmt::format("{} is {}, not a tensor", syntax.text,
                                          is_axis ? "an axis" : "a value"));
  }
  const Tensor& tensor = symbols_.tensor(syntax.text);
  const std::vector<Expr> indices = values(syntax.children);
  return source_.blame(syntax.text, [&] { return tensor(indices); });
}

Expr Evaluator::pick(const std::vector<Expr>& all, const Syntax& position) const {
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (position.text == std::to_string(i)) return all[i];
  }
  source_.fail(start_of(position),
               fmt::format("the index of this tuple must be a number below {}", all.size()));
}

Expr Evaluator::unary(const Syntax& syntax) {
  const Expr x = value(syntax.children.front());
  return source_.blame(syntax.text, [&] {
    if (syntax.text == "not") return !x;
    if (syntax.text == "~") return ~x;
    return syntax.text == "-" ? -x : x;
  });
}

Expr Evaluator::chain(const Syntax& syntax) {
  const Syntax& first = syntax.children.front();
  Expr result = is_bare_extreme(first) ? Expr() : value(first);
  Expr compared;  // In a < b < c, b takes part in two comparisons.
  for (const Syntax& link : std::span(syntax.children).subspan(1)) {
    const BinaryOperator& op = *find_binary_operator(link.text);
    const bool compares = op.precedence() == Precedence::Compare;
    const bool continues = compares && compared.defined();
    const Expr right = value_beside(link.children.front(), continues ? compared : result);
    if (!result.defined()) result = value_beside(first, right);
    result = source_.blame(link.text, [&] {
      return continues ? result && op.apply(compared, right) : op.apply(result, right);
    });
    compared = compares ? right : Expr();
  }
  return result;
}

Expr Evaluator::call(const Syntax& syntax) {
  const std::string_view name = syntax.text;
  if (name == "bitcast") {
    Arguments(syntax, source_).expect(2, {}, "write it as in bitcast(x, int32)");
    const Expr x = value(syntax.children[0]);
    const DType wanted = dtype_named(syntax.children[1].text, source_);
    return source_.blame(name, [&] { return bitcast(x, wanted); });
  }
  const Function* function = find_function(name);
  const std::optional<DType> dtype = parse_dtype(name);
  if (function == nullptr && !dtype && !is_extreme(name)) refuse_call(name);
  Arguments(syntax, source_).expect(function != nullptr ? function->arity() : 1, {});

  const std::vector<Syntax>& operands = syntax.children;
  if (dtype) {
    if (is_bare_extreme(operands[0])) return extreme(operands[0].text, *dtype, source_);
    const Expr x = value(operands[0]);
    return source_.blame(name, [&] { return cast(x, *dtype); });
  }
  if (function == nullptr) {
    if (operands[0].kind == Kind::Name) {
      return extreme(name, dtype_named(operands[0].text, source_), source_);
    }
    source_.fail(start_of(operands[0]), fmt::format("{0} takes a type, as in {0}(float32)", name));
  }

  std::vector<Expr> arguments(operands.size());
  Expr typed;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_bare_extreme(operands[i])) continue;
    arguments[i] = value(operands[i]);
    if (!typed.defined() && (i > 0 || name != "select")) typed = arguments[i];
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!arguments[i].defined()) arguments[i] = value_beside(operands[i], typed);
  }
  return source_.blame(name, [&] { return (*function)(arguments); });
}

void Evaluator::refuse_call(std::string_view name) const {
  if (symbols_.find<Tensor>(name) != nullptr) {
    source_.fail(name, fmt::format("{} is a tensor, not a function", name),
                 fmt::format("read an element with square brackets: {}[...]", name));
  }
  std::vector<std::string> known = symbols_.reducer_names();
  append(known, function_names());
  source_.fail(name, fmt::format("there is no function or reducer called {}", name),
               suggestion(name, known));
}

Axis Evaluator::declared_axis(const Syntax& syntax) {
  const std::vector<Expr> bounds = values(syntax.children);
  return source_.blame(syntax.text,
                       [&] { return reduce_axis(bounds[0], bounds[1], std::string(syntax.text)); });
}

Axis Evaluator::named_axis(const Syntax& syntax) const {
  const std::string_view name = syntax.text;
  if (syntax.kind != Kind::Name) {
    source_.fail(start_of(syntax), "expected the name of an axis",
                 "write axis=k, axis=(i, j), or axis=k: 0..n to declare it here");
  }
  const std::string advice =
      fmt::format("declare it with reduce_axis, or write axis={}: 0..n", name);
  if (find_local(name) != nullptr) {
    source_.fail(name, fmt::format("cannot reduce over {}: it is an enclosing axis", name),
                 "give the reduction an axis of its own");
  }
  if (const auto* axis = symbols_.find<Axis>(name)) return *axis;
  if (symbols_.has(name)) {
    source_.fail(name, fmt::format("{} is {}, not a reduce axis", name, symbols_.kind_of(name)));
  }
  const std::string near = suggestion(name, symbols_.names<Axis>());
  source_.fail(name, fmt::format("there is no reduce axis called {}", name),
               near.empty() ? advice : near);
}

std::vector<Axis> Evaluator::domain(const Syntax& syntax) {
  std::vector<Axis> axes;
  std::vector<std::string_view> names;
  for (const Syntax* element : elements_of(syntax)) {
    const bool declares = element->kind == Kind::Axis;
    if (std::ranges::find(names, element->text) != names.end()) {
      source_.fail(element->text, fmt::format("the axis {} is named twice", element->text));
    }
    names.push_back(element->text);
    axes.push_back(declares ? declared_axis(*element) : named_axis(*element));
    if (declares) bind(element->text, axes.back());
  }
  return axes;
}

Expr Evaluator::condition(const Arguments& arguments) {
  const Syntax* where = arguments.find("where");
  return where != nullptr ? value(*where) : Expr();
}

std::vector<Expr> Evaluator::reduction(const Syntax& call) {
  const std::string_view name = call.text;
  const Arguments arguments(call, source_);
  const bool mistakable = (name == "min" || name == "max") && arguments.keywords().empty();
  arguments.expect(1, {"axis", "where", "let"},
                   mistakable
                       ? fmt::format("{0} reduces over an axis; for two values, use {0}imum", name)
                       : fmt::format("write it as in {}(value, axis=k)", name));

  const std::size_t outer_locals = locals_.size();
  const Syntax& axis_argument = arguments.require("axis", "k");
  const Reducer* reducer = symbols_.find_reducer(name);
  const bool has_none = reducer != nullptr && axis_argument.kind == Kind::Name &&
                        axis_argument.text == "none" && symbols_.find<Axis>("none") == nullptr;
  const std::vector<Axis> axes = has_none ? std::vector<Axis>() : domain(axis_argument);
  if (axes.empty() && !has_none) {
    source_.fail(axis_argument.text, fmt::format("{} needs an axis", name));
  }
  bind_let(arguments);
  const Syntax& operand = *arguments.positional().front();
  const bool built_in = reducer == nullptr || reducer == find_builtin_reducer(name);
  const std::vector<Expr> sources = built_in ? std::vector<Expr>{value(operand)} : tuple(operand);
  const Expr where = condition(arguments);
  locals_.resize(outer_locals);

  return source_.blame(name, [&]() -> std::vector<Expr> {
    if (reducer != nullptr) return (*reducer)(sources, axes, where);
    if (axes.size() > 1) fail("{} takes one axis, but is given {}", name, axes.size());
    return {(name == "argmin" ? argmin : argmax)(sources.front(), axes.front(), where)};
  });
}

}  // namespace texc::text
