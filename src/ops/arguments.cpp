#include "ops/arguments.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/limits.h"
#include "ir/simplify.h"
#include "ir/stage.h"

namespace texc::ops {
namespace {

using Kind = Operator::Parameter::Kind;

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::Flag: return "true or false";
    case Kind::Integer: return "a constant integer";
    case Kind::Integers: return "a list of constant integers";
    case Kind::Number: return "a number";
    case Kind::Size: return "an integer or a size";
    case Kind::Sizes: return "a list of integers or sizes";
    case Kind::Text: return "a string";
    case Kind::Type: return "a type";
  }
  bug("an unknown kind of attribute");
}

bool is_none(const Attribute& a) { return std::holds_alternative<std::monostate>(a.value); }

std::optional<Expr> scalar_as(Kind kind, const Expr& e) {
  if (!e.defined() || e->reads_memory || !ir::free_variables(e).empty()) return std::nullopt;
  if (kind == Kind::Number) return e.dtype() != Bool ? std::optional(e) : std::nullopt;
  if (e.dtype() == Bool && kind == Kind::Flag && ir::is_const(e)) return e;
  if (!is_integer(e.dtype())) return std::nullopt;
  Expr value = ir::simplify(cast(e, Int64));
  if (kind == Kind::Size || kind == Kind::Sizes) return value;
  if (!ir::is_const(value)) return std::nullopt;
  if (kind != Kind::Flag) return value;
  return value->value == 0 || value->value == 1 ? std::optional<Expr>(value->value == 1)
                                                : std::nullopt;
}

std::optional<Attribute> converted(Kind kind, const Attribute& given) {
  const auto* text = std::get_if<std::string>(&given.value);
  const auto* scalar = std::get_if<Expr>(&given.value);
  const auto* list = std::get_if<std::vector<Expr>>(&given.value);
  switch (kind) {
    case Kind::Text: return text != nullptr ? std::optional(given) : std::nullopt;
    case Kind::Type:
      if (text != nullptr) return parse_dtype(*text);
      return std::holds_alternative<DType>(given.value) ? std::optional(given) : std::nullopt;
    case Kind::Integers:
    case Kind::Sizes: {
      if (scalar == nullptr && list == nullptr) return std::nullopt;
      std::vector<Expr> items = list != nullptr ? *list : std::vector<Expr>{*scalar};
      for (Expr& item : items) {
        const std::optional<Expr> checked = scalar_as(kind, item);
        if (!checked) return std::nullopt;
        item = *checked;
      }
      return Attribute(std::move(items));
    }
    default:
      if (scalar == nullptr) return std::nullopt;
      return scalar_as(kind, *scalar);
  }
}

[[noreturn]] void fail_usage(const Operator& op, std::string message,
                             const std::string& hint = {}) {
  throw Error(std::move(message), hint.empty() ? "it is called as " + to_string(op) : hint);
}

}  // namespace

std::string describe(const Attribute& attribute) {
  const Attribute::Value& value = attribute.value;
  if (const auto* scalar = std::get_if<Expr>(&value)) return to_string(*scalar);
  if (const auto* text = std::get_if<std::string>(&value)) return '"' + *text + '"';
  if (const auto* dtype = std::get_if<DType>(&value)) return std::string(to_string(*dtype));
  if (is_none(attribute)) return "none";
  std::vector<std::string> items;
  for (const Expr& item : std::get<std::vector<Expr>>(value)) items.push_back(to_string(item));
  return "[" + join(items, ", ") + "]";
}

Attribute checked_attribute(const Operator& op, const Operator::Parameter& parameter,
                            const Attribute& given) {
  if (const auto* list = std::get_if<Shape>(&given.value)) {
    for (const Expr& e : *list)
      if (e.defined()) ir::check_depth(e, parameter.name);
  } else if (const auto* e = std::get_if<Expr>(&given.value); e != nullptr && e->defined()) {
    ir::check_depth(*e, parameter.name);
  }
  if (is_none(given) && parameter.fallback && is_none(*parameter.fallback)) return given;
  if (std::optional<Attribute> result = converted(parameter.kind, given)) return *result;
  fail("the attribute {} of {} must be {}, but is {}", parameter.name, op.name,
       describe(parameter.kind), describe(given));
}

std::vector<Attribute> bind_attributes(const Operator& op, const Attributes& given) {
  std::vector<std::string> names;
  names.reserve(op.attributes.size());
  for (const Operator::Parameter& parameter : op.attributes) names.push_back(parameter.name);

  std::vector<const Attribute*> chosen(names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto& [name, value] = given[i];
    std::size_t at = i;
    if (!name.empty()) {
      at = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
      if (at == names.size()) {
        fail_usage(op, fmt::format("{} has no attribute called {}", op.name, name),
                   suggestion(name, names));
      }
    } else if (i > 0 && !given[i - 1].first.empty()) {
      fail_usage(op, fmt::format("an attribute of {} without a name follows one with", op.name));
    } else if (i >= names.size()) {
      fail_usage(op, fmt::format("{} takes {}, but is given {}", op.name,
                                 counted(names.size(), "attribute", "attributes"), given.size()));
    }
    if (chosen[at] != nullptr) fail("the attribute {} of {} is given twice", names[at], op.name);
    chosen[at] = &value;
  }

  std::vector<Attribute> values;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Operator::Parameter& parameter = op.attributes[i];
    if (chosen[i] == nullptr && parameter.fallback) chosen[i] = &*parameter.fallback;
    if (chosen[i] == nullptr) {
      fail_usage(op, fmt::format("{} needs the attribute {}", op.name, names[i]));
    }
    values.push_back(checked_attribute(op, parameter, *chosen[i]));
  }
  return values;
}

std::vector<std::string> input_names(const Operator& op, std::size_t count) {
  const bool open_ended = !op.inputs.empty() && op.inputs.back().ends_with("...");
  const auto least = static_cast<std::size_t>(std::ranges::count_if(
      op.inputs, [](const std::string& name) { return !name.ends_with('?'); }));
  if (count < least || (count > op.inputs.size() && !open_ended)) {
    std::string_view bound = count < least ? "at least " : "at most ";
    if (least == op.inputs.size() && !open_ended) bound = "";
    fail_usage(
        op,
        fmt::format("{} takes {}{}, but is given {}", op.name, bound,
                    counted(count < least ? least : op.inputs.size(), "tensor", "tensors"), count));
  }
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& declared = op.inputs[std::min(i, op.inputs.size() - 1)];
    names.push_back(declared.substr(0, declared.find_first_of("?.")));
    if (declared.ends_with("...")) names.back() += std::to_string(i + 1 - op.inputs.size());
  }
  return names;
}

}  // namespace texc::ops
