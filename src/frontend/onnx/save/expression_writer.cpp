#include "frontend/onnx/save/expression_writer.h"

#include <algorithm>
#include <cctype>

#include "base/diagnostics.h"
#include "frontend/onnx/save/plain_forms.h"
#include "frontend/onnx/save/write_read.h"
#include "frontend/onnx/save/write_reduction.h"
#include "interpreter/scalar.h"
#include "ir/math_function.h"
#include "ir/simplify.h"

namespace texc::onnx_io {

using namespace ir;

namespace {

/// The type and the attributes of the node for an expression in plain form.
std::pair<std::string, Attributes> node_for(const Expr& e) {
  const bool bools = e.dtype() == Bool;
  switch (e->op) {
    case Op::Neg: return {"Neg", {}};
    case Op::Abs: return {"Abs", {}};
    case Op::Add: return {"Add", {}};
    case Op::Sub: return {"Sub", {}};
    case Op::Mul: return {"Mul", {}};
    case Op::Div: return {"Div", {}};
    case Op::Mod: return {"Mod", {}};
    case Op::Min: return {"Min", {}};
    case Op::Max: return {"Max", {}};
    case Op::BitAnd: return {bools ? "And" : "BitwiseAnd", {}};
    case Op::BitOr: return {bools ? "Or" : "BitwiseOr", {}};
    case Op::BitXor: return {bools ? "Xor" : "BitwiseXor", {}};
    case Op::Shl: return {"BitShift", {{"direction", "LEFT"}}};
    case Op::Shr: return {"BitShift", {{"direction", "RIGHT"}}};
    case Op::Eq: return {"Equal", {}};
    case Op::Lt: return {"Less", {}};
    case Op::Le: return {"LessOrEqual", {}};
    case Op::Not: return {"Not", {}};
    case Op::And: return {"And", {}};
    case Op::Or: return {"Or", {}};
    case Op::Select: return {"Where", {}};
    case Op::Cast: return {"Cast", {{"to", e.dtype()}}};
    case Op::Math: {
      if (math_function(e) == MathFunction::Fmod) return {"Mod", {{"fmod", 1}}};
      std::string type(to_string(math_function(e)));
      type.front() = static_cast<char>(std::toupper(type.front()));
      return {type, {}};
    }
    default: bug("the operation has no ONNX node");
  }
}

}  // namespace

Expr ExpressionWriter::fixed(const Expr& e) { return simplify(fix_(e)); }

void ExpressionWriter::solve_sizes(const std::vector<Tensor>& inputs) {
  const auto solve = [&](const Tensor& input, int d, bool only_plain) {
    const Expr extent = fixed(input.shape()[d]);
    std::vector<Expr> unknown = collect({extent}, Op::Var);
    std::erase_if(unknown, [&](const Expr& size) { return done_[0].contains(size); });
    if (unknown.size() != 1 || (only_plain && extent->op != Op::Var)) return false;
    const std::optional<Linear> slope = stride_of(extent, unknown.front());
    if (!slope) return false;

    const std::string list =
        graph_.add("Shape", {graph_.value(input)}, {{"start", d}, {"end", d + 1}});
    Expr size = bind({graph_.add("Squeeze", {list}), {}}, Int64);
    const Expr offset = simplify(substitute(extent, {{unknown.front(), make_index(0)}}));
    if (!is_const(offset, 0)) size = size - offset;
    if (!is_const(slope->expr(), 1)) size = make(Op::Div, Int64, {size, slope->expr()});
    const Value value = evaluate(size, false);
    return done_[0].emplace(unknown.front(), value).second;
  };
  for (bool only_plain = true, progress = true; progress; only_plain = false) {
    progress = only_plain;
    for (const Tensor& input : inputs) {
      for (int d = 0; d < input.rank(); ++d) progress |= solve(input, d, only_plain);
    }
  }
}

std::string ExpressionWriter::scalar(const Expr& e) { return evaluate(fixed(e), false).name; }

std::string ExpressionWriter::sizes(const Shape& shape) {
  Names parts;
  std::vector<std::int64_t> run;
  for (const Expr& size : shape) {
    if (const std::optional<std::int64_t> value = to_integer(fixed(size))) {
      run.push_back(*value);
      continue;
    }
    if (!run.empty()) parts.push_back(graph_.integers(std::exchange(run, {})));
    parts.push_back(graph_.add("Unsqueeze", {scalar(size), graph_.integers({0})}));
  }
  if (!run.empty() || parts.empty()) parts.push_back(graph_.integers(run));
  return parts.size() == 1 ? parts.front() : graph_.add("Concat", parts, {{"axis", 0}});
}

Value ExpressionWriter::evaluate(const Expr& e, bool guarded) {
  for (int i = 0; i <= static_cast<int>(guarded); ++i) {
    if (const auto known = done_[i].find(e); known != done_[i].end()) return known->second;
  }
  Value value = translate(e, guarded);
  return done_[guarded && e->reads_memory ? 1 : 0][e] = std::move(value);
}

Value ExpressionWriter::translate(const Expr& e, bool guarded) {
  if (e->op == Op::Read) return write_read(*this, e, guarded);
  if (is_complex(e.dtype()) || (!e->operands.empty() && is_complex(e->operands.back().dtype()))) {
    throw Error("ONNX has no arithmetic on complex numbers",
                "keep the real and the imaginary parts in tensors of their own");
  }
  switch (e->op) {
    case Op::Const: {
      const Array array(e.dtype(), {});
      interpreter::store(e.dtype(), array.data(), 0, {e->value});
      return {graph_.constant(array), {}};
    }
    case Op::Var: return variable(e);
    case Op::Reduce: return write_reduction(*this, e, guarded);
    case Op::Bitcast:
      throw Error("the opsets of ONNX that texc saves have no operator for bitcast",
                  "random_normal uses it too, and random_uniform does not");
    case Op::StopGradient:
    case Op::Opaque: return evaluate(e->operands.front(), guarded);
    default: break;
  }

  std::vector<Value> operands;
  for (const Expr& operand : e->operands) {
    operands.push_back(evaluate(operand, guarded || (is_choice(e) && !operands.empty())));
  }
  if (e->op == Op::Ne && e->operands[0].same_as(e->operands[1]) &&
      is_float(e->operands[0].dtype())) {
    return {graph_.add("IsNaN", {operands[0].name}), operands[0].axes};
  }
  const Expr plain = plain_form(e, [this](const Expr& condition) { return proves(condition); });
  if (!plain.same_as(e)) return evaluate(plain, guarded);

  const Variables axes = axes_in(operands);
  Names inputs;
  for (const Value& operand : operands) inputs.push_back(aligned(operand, axes));
  const auto [type, attributes] = node_for(e);
  return {graph_.add(type, inputs, attributes), axes};
}

Value ExpressionWriter::variable(const Expr& e) {
  if (is_computed_size(e)) return {graph_.value({e->variable().source, 0}), {}};
  if (is_size(e)) {
    throw Error(fmt::format("no input's shape gives the size {}", name_of(e)),
                fmt::format("bind it, as in --size {}=N", name_of(e)));
  }
  return {graph_.add("Range", {scalar(0), scalar(extent_of(e)), scalar(1)}), {e}};
}

Expr ExpressionWriter::add_axis(const std::string& name, const Expr& extent) {
  Expr axis = make_variable(name, Variable::Kind::Axis);
  extents_[axis] = extent;
  return axis;
}

Expr ExpressionWriter::bind(Value value, DType dtype) {
  Expr name = make_variable(value.name, Variable::Kind::Value, dtype);
  done_[0].emplace(name, std::move(value));
  return name;
}

std::string ExpressionWriter::aligned(const Value& value, const Variables& axes) {
  std::vector<std::int64_t> order;
  std::vector<std::int64_t> added;
  for (const Expr& axis : axes) {
    if (const int d = position(value.axes, axis); d >= 0) {
      order.push_back(d);
    } else if (!order.empty()) {
      added.push_back(std::ssize(order) + std::ssize(added));
    }
  }
  std::string name = value.name;
  if (!std::ranges::is_sorted(order)) name = graph_.add("Transpose", {name}, {{"perm", order}});
  return added.empty() ? name : graph_.add("Unsqueeze", {name, graph_.integers(added)});
}

std::string ExpressionWriter::expanded(const Value& value, const Variables& axes) {
  std::string name = aligned(value, axes);
  if (value.axes.size() == axes.size()) return name;
  Shape shape;
  for (const Expr& axis : axes)
    shape.push_back(position(value.axes, axis) < 0 ? extent_of(axis) : 1);
  return graph_.add("Expand", {name, sizes(shape)});
}

bool ExpressionWriter::proves(const Expr& condition) const {
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Expr& axis : free_variables(condition)) {
    if (extents_.contains(axis)) scope.assume_range(axis, make_index(0), extent_of(axis));
  }
  return simplifier.proves(condition);
}

Variables axes_in(const std::vector<Value>& values) {
  Variables axes;
  for (const Value& value : values) {
    for (const Expr& axis : value.axes) {
      if (position(axes, axis) < 0) axes.push_back(axis);
    }
  }
  for (const Value& value : values) {
    if (value.axes.size() == axes.size()) return value.axes;
  }
  std::ranges::sort(axes, {}, [](const Expr& axis) { return axis->rank; });
  return axes;
}

}  // namespace texc::onnx_io
