// An operator applied to tensors, and what its definition sees of the call.

#include "ops/apply.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "ir/stage.h"
#include "ops/arguments.h"

namespace texc {
namespace {

using Kind = Operator::Parameter::Kind;

std::size_t position_of(const Operator& op, std::string_view attribute) {
  const auto found = std::ranges::find(op.attributes, attribute, &Operator::Parameter::name);
  if (found == op.attributes.end()) fail("it declares no attribute called {}", attribute);
  return static_cast<std::size_t>(found - op.attributes.begin());
}

template <typename T>
const T& value_of(const ir::OperatorCall& call, std::string_view attribute, Kind kind) {
  const std::size_t at = position_of(*call.op, attribute);
  if (call.op->attributes[at].kind != kind) {
    fail("the attribute {} is read as another kind than it is declared", attribute);
  }
  const T* value = std::get_if<T>(&call.attributes[at].value);
  if (value == nullptr) fail("the attribute {} is needed here", attribute);
  return *value;
}

}  // namespace

const std::vector<Tensor>& Call::inputs() const { return record_->inputs; }

const Tensor& Call::input(std::size_t index) const {
  if (index >= inputs().size())
    fail("it has no input {}, as it is given {}", index, inputs().size());
  return inputs()[index];
}

bool Call::has(std::string_view attribute) const {
  const Attribute& found = record_->attributes[position_of(*record_->op, attribute)];
  return !std::holds_alternative<std::monostate>(found.value);
}

bool Call::flag(std::string_view attribute) const {
  return value_of<Expr>(*record_, attribute, Kind::Flag)->value != 0;
}

std::int64_t Call::integer(std::string_view attribute) const {
  return value_of<Expr>(*record_, attribute, Kind::Integer)->value;
}

std::vector<std::int64_t> Call::integers(std::string_view attribute) const {
  std::vector<std::int64_t> values;
  for (const Expr& e : value_of<Shape>(*record_, attribute, Kind::Integers)) {
    values.push_back(e->value);
  }
  return values;
}

Expr Call::number(std::string_view attribute) const {
  return value_of<Expr>(*record_, attribute, Kind::Number);
}

Expr Call::size(std::string_view attribute) const {
  return value_of<Expr>(*record_, attribute, Kind::Size);
}

Shape Call::sizes(std::string_view attribute) const {
  return value_of<Shape>(*record_, attribute, Kind::Sizes);
}

const std::string& Call::text(std::string_view attribute) const {
  return value_of<std::string>(*record_, attribute, Kind::Text);
}

DType Call::type(std::string_view attribute) const {
  return value_of<DType>(*record_, attribute, Kind::Type);
}

std::string Call::name(std::size_t result) const {
  return result < record_->names.size() ? record_->names[result] : name(std::to_string(result));
}

std::string Call::name(std::string_view part) const {
  return fmt::format("{}_{}", record_->names.front(), part);
}

void Call::require(const Expr& condition, std::string_view message,
                   const std::vector<Expr>& values) const {
  const std::string asker = record_->op != nullptr ? record_->op->name : name();
  ir::require(condition, std::string(message), values, asker + ": ");
}

bool ops::is_made_by(const ir::Stage& stage, const ir::OperatorCallPtr& record) {
  const ir::OperatorCall* call = stage.call.get();
  while (call != nullptr && call != record.get()) call = call->outer.get();
  return call != nullptr;
}

std::vector<Tensor> ops::define_results(const ir::OperatorCallPtr& record) {
  const ir::OperatorScope scope(record);
  const Operator& op = *record->op;
  const Call call(record);
  std::vector<Tensor> results;
  try {
    results = op.define(call);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", op.name, error.message()), error.note(), error.location());
  }
  if (results.size() < record->names.size()) {
    fail("{} gives {}, but {} named", op.name, counted(results.size(), "result", "results"),
         counted(record->names.size(), "is", "are"));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    Tensor& result = results[i];
    if (result.name() != call.name(i) || !is_made_by(*result.stage(), record)) {
      const std::vector<Axis> axes = axes_of(result.shape());
      result = compute(axes, result(std::vector<Expr>(axes.begin(), axes.end())), call.name(i));
    }
    record->results.push_back({result.stage(), result.output()});
  }
  return results;
}

std::vector<Tensor> ops::apply_to(const Operator& op, const std::vector<Tensor>& inputs,
                                  const Attributes& attributes,
                                  const std::vector<std::string>& names) {
  input_names(op, inputs.size());  // It checks their count.
  return define_results(std::make_shared<const ir::OperatorCall>(ir::OperatorCall{
      &op, inputs, bind_attributes(op, attributes), names.empty() ? std::vector{op.name} : names,
      ir::OperatorScope::current()}));
}

std::vector<Tensor> apply_operator(std::string_view op, const std::vector<Tensor>& inputs,
                                   const Attributes& attributes,
                                   const std::vector<std::string>& names) {
  return entry_point([&] { return ops::apply_to(find_operator(op), inputs, attributes, names); });
}

}  // namespace texc
