#include "ops/call_signature.h"

#include <algorithm>
#include <numeric>

#include "base/diagnostics.h"
#include "base/size_limits.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "ops/arguments.h"

namespace texc::ops {
namespace {

using Kind = Operator::Parameter::Kind;

/// Sizes up to this magnitude are compiled in: 1 broadcasts, -1 asks `reshape` to work an extent
/// out, and filters are this small.
constexpr std::int64_t max_fixed_size = 7;

/// From this many rows on, a narrow part of `concat` or `split` is compiled in after all. Joining
/// 3 columns to 1 is then 15 times as fast, and below it the difference is microseconds.
constexpr double many_rows = 256;

std::string symbol_name(std::size_t position) { return fmt::format("size{}", position); }

/// What the text of a number leaves out: 0.1 prints alike as a literal and as a `float32`.
std::string types_in(const Attribute& number) {
  std::string types;
  if (const auto* e = std::get_if<Expr>(&number.value); e != nullptr && !ir::is_literal(*e)) {
    ir::visit({*e}, [&](const Expr& part) { types += to_string(part.dtype()); });
  }
  return types;
}

/// The expressions in an attribute that holds one or a list.
std::span<Expr> items_of(Attribute& attribute) {
  if (auto* list = std::get_if<Shape>(&attribute.value)) return *list;
  auto* single = std::get_if<Expr>(&attribute.value);
  return {single, single != nullptr ? 1U : 0U};
}

bool holds_sizes(const Operator::Parameter& parameter) {
  return parameter.kind == Kind::Size || parameter.kind == Kind::Sizes;
}

/// The dimension along which `concat` joins its parts, or `split` cuts them, if it is a valid one.
std::optional<int> dimension_of_parts(const Operator& op, std::span<const View> inputs,
                                      const std::vector<Attribute>& attributes) {
  if (op.name != "concat" && op.name != "split") return std::nullopt;
  const auto at = std::ranges::find(op.attributes, "axis", &Operator::Parameter::name);
  const std::int64_t axis = std::get<Expr>(attributes[at - op.attributes.begin()].value)->value;
  const std::int64_t d = axis < 0 ? axis + inputs.front().rank() : axis;
  const auto has_it = [&](const View& input) { return d >= 0 && d < input.rank(); };
  return std::ranges::all_of(inputs, has_it) ? std::optional(static_cast<int>(d)) : std::nullopt;
}

/// How many times an operator meets each of its parts: once for each index before `dimension`.
double rows_before(const View& input, int dimension) {
  const auto outer = input.shape().first(dimension);
  return std::accumulate(outer.begin(), outer.end(), 1.0, std::multiplies());
}

}  // namespace

CallSignature::CallSignature(const Operator& op, std::span<const View> inputs,
                             const std::vector<Attribute>& attributes)
    : op_(op), inputs_(inputs), attributes_(attributes), key_(op.name) {
  input_names(op, inputs.size());  // It checks their count.
  const std::optional<int> parted = dimension_of_parts(op, inputs, attributes);
  has_few_rows_ = parted && rows_before(inputs.front(), *parted) < many_rows;
  for (const View& input : inputs) {
    key_ += fmt::format(" {} ", to_string(input.dtype()));
    for (int d = 0; d < input.rank(); ++d) add(input.shape()[d], d == parted);
  }
  add_attributes(parted.has_value());
}

void CallSignature::add(std::int64_t value, bool is_part) {
  const bool is_small = value >= -max_fixed_size && value <= max_fixed_size;
  // The extents decide in which order three or more operands are multiplied.
  const bool decides_order = op_.name == "einsum" && inputs_.size() > 2;
  if ((is_small && !(is_part && has_few_rows_)) || decides_order || value > max_size ||
      value < -max_size) {
    sizes_.push_back({value, std::nullopt});
    key_ += std::to_string(value) + ',';
    return;
  }
  // A symbol is never negative, so `-1 - symbol` tells the simplifier the sign of a negative size.
  const Symbol wanted{value < 0 ? -1 - value : value, value >= 0 && !is_part};
  const auto serves = [&](const Symbol& symbol) {
    return wanted.is_shared && symbol.is_shared && symbol.value == wanted.value;
  };
  const auto at =
      static_cast<std::size_t>(std::ranges::find_if(symbols_, serves) - symbols_.begin());
  if (at == symbols_.size()) symbols_.push_back(wanted);
  sizes_.push_back({value, at});
  key_ += (value < 0 ? "-" : "") + symbol_name(at) + ',';
}

void CallSignature::add_attributes(bool are_parts) {
  for (std::size_t i = 0; i < attributes_.size(); ++i) {
    Attribute attribute = attributes_[i];
    key_ += ';';
    if (holds_sizes(op_.attributes[i])) {
      for (Expr& item : items_of(attribute)) {
        if (ir::is_const(item)) add(std::exchange(item, 0)->value, are_parts);
      }
    }
    key_ += describe(attribute);
    if (op_.attributes[i].kind == Kind::Number) key_ += types_in(attribute);
  }
}

ir::OperatorCallPtr CallSignature::symbolic_call() const {
  std::vector<Expr> variables;
  variables.reserve(symbols_.size());
  for (std::size_t i = 0; i < symbols_.size(); ++i) variables.push_back(var(symbol_name(i)));
  auto next = sizes_.begin();
  const auto next_size = [&] {
    const auto& [value, symbol] = *next++;
    if (!symbol) return ir::make_index(value);
    return value < 0 ? -1 - variables[*symbol] : variables[*symbol];
  };

  const std::vector<std::string> names = input_names(op_, inputs_.size());
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    Shape shape(inputs_[i].shape().size());
    std::ranges::generate(shape, next_size);
    inputs.push_back(placeholder(shape, inputs_[i].dtype(), names[i]));
  }
  std::vector<Attribute> attributes = attributes_;
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    if (!holds_sizes(op_.attributes[i])) continue;
    for (Expr& item : items_of(attributes[i])) {
      if (ir::is_const(item)) item = next_size();
    }
  }
  return std::make_shared<const ir::OperatorCall>(
      ir::OperatorCall{&op_, std::move(inputs), std::move(attributes), {op_.name}});
}

Sizes CallSignature::sizes_for(const runtime::Signature& kernel) const {
  Sizes values;
  for (std::size_t i = 0; i < symbols_.size(); ++i) {
    const std::string name = symbol_name(i);
    if (std::ranges::count(kernel.sizes, name, &runtime::Signature::Size::name) > 0) {
      values.emplace(name, symbols_[i].value);
    }
  }
  return values;
}

}  // namespace texc::ops
