#include "ops/lift_numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/diagnostics.h"
#include "base/half.h"
#include "ir/rebuild.h"
#include "ir/typing.h"
#include "ir/walk.h"

namespace texc::ops {
namespace {

using ir::Op;

/// A smaller `int64` is as likely to be an extent that is compiled in, which must stay a constant.
constexpr double least_lifted_index = 8;

/// The magnitudes of the numbers that the caller chose. Defaults, zero and infinities are few, and
/// stay compiled in.
std::vector<double> chosen_magnitudes(const ir::OperatorCall& call) {
  std::vector<double> magnitudes;
  for (std::size_t i = 0; i < call.attributes.size(); ++i) {
    const Operator::Parameter& parameter = call.op->attributes[i];
    const auto* given = std::get_if<Expr>(&call.attributes[i].value);
    if (parameter.kind != Operator::Parameter::Kind::Number || given == nullptr) continue;
    const auto* by_default =
        parameter.fallback ? std::get_if<Expr>(&parameter.fallback->value) : nullptr;
    if (by_default != nullptr && by_default->same_as(*given)) continue;
    ir::visit({*given}, [&](const Expr& part) {
      if (!ir::is_literal(part) && !ir::is_const(part)) return;
      const double magnitude = std::abs(ir::number_in(part));
      if (std::isfinite(magnitude) && magnitude != 0) magnitudes.push_back(magnitude);
    });
  }
  return magnitudes;
}

/// Whether `constant` is what a number of that magnitude becomes in its type.
bool comes_from(const Expr& constant, double magnitude) {
  const DType dtype = constant.dtype();
  const double found = std::abs(ir::number_in(constant));
  if (is_float(dtype)) return found == round_to(dtype, magnitude);
  return dtype != Bool && found == std::trunc(magnitude) &&
         (dtype != Int64 || found >= least_lifted_index);
}

Array scalar_holding(const Expr& constant) {
  const DType dtype = constant.dtype();
  std::int64_t bits = constant->value;
  if (is_half(dtype)) bits = encode_half(dtype, constant->float_value());
  if (dtype == Float32)
    bits = std::bit_cast<std::int32_t>(static_cast<float>(constant->float_value()));
  Array scalar(dtype, {});
  static_assert(std::endian::native == std::endian::little);
  std::memcpy(scalar.data(), &bits, size_of(dtype));
  return scalar;
}

class Lifter {
 public:
  Lifter(const ir::Graph& graph, std::vector<double> magnitudes)
      : graph_(graph), magnitudes_(std::move(magnitudes)), inputs_(graph.inputs) {}

  LiftedProgram run() && {
    ir::Rebuilder rebuilder;
    for (const ir::StagePtr& old : graph_.stages) {
      if (old->values.empty()) {
        rebuilder.keep(old);
        continue;
      }
      ir::Stage stage = rebuilder.updated(*old);
      for (Expr& value : stage.values) value = lifted(value);
      for (const Tensor& now : ir::define(std::move(stage))) {
        rebuilder.replace({old, now.output()}, now);
      }
    }
    std::vector<Tensor> outputs = graph_.outputs;
    for (Tensor& output : outputs) output = rebuilder[output];
    ir::ExprMap<Tensor> sources = graph_.computed_sizes;
    for (auto& [size, source] : sources) source = rebuilder[source];
    return {ir::Graph(std::move(inputs_), std::move(outputs), std::move(sources)),
            std::move(numbers_)};
  }

 private:
  Expr lifted(const Expr& e) {
    if (e->op == Op::Read) return e;  // Its indices must stay provably in range.
    if (const auto found = done_.find(e); found != done_.end()) return found->second;
    const auto is_source = [&](double magnitude) { return comes_from(e, magnitude); };
    const Expr result = ir::is_const(e) && std::ranges::any_of(magnitudes_, is_source)
                            ? new_input(e)
                            : ir::map_operands(e, [&](const Expr& part) { return lifted(part); });
    return done_.emplace(e, result).first->second;
  }

  Expr new_input(const Expr& constant) {
    inputs_.push_back(placeholder({}, constant.dtype(), fmt::format("number{}", numbers_.size())));
    numbers_.push_back(scalar_holding(constant));
    return inputs_.back()();
  }

  const ir::Graph& graph_;
  std::vector<double> magnitudes_;
  std::vector<Tensor> inputs_;
  std::vector<Array> numbers_;
  ir::Substitution done_;
};

}  // namespace

LiftedProgram lift_numbers(const ir::Graph& graph, const ir::OperatorCall& call) {
  std::vector<double> magnitudes = chosen_magnitudes(call);
  if (magnitudes.empty()) return {graph, {}};
  return Lifter(graph, std::move(magnitudes)).run();
}

}  // namespace texc::ops
