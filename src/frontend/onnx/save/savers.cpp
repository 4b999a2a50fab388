#include "frontend/onnx/save/savers.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/onnx/table.h"
#include "ir/operator_call.h"
#include "ir/typing.h"
#include "ops/types.h"

namespace texc {
namespace onnx_io {
namespace {

Table<OnnxSaver>& savers() {
  static auto* const table = new Table(saver_families, &OnnxSaver::op);
  return *table;
}

}  // namespace

std::shared_ptr<const OnnxSaver> find_saver(const std::string& op) { return savers().find(op); }

bool is_among(DType dtype, Types types) {
  const bool wide_integer = dtype == Int32 || dtype == Int64;
  switch (types) {
    case Types::Bools: return dtype == Bool;
    case Types::ShortFloats: return is_float(dtype) && dtype != Float64;
    case Types::Floats: return is_float(dtype);
    case Types::Integers: return wide_integer;
    case Types::Numbers: return wide_integer || is_float(dtype);
  }
  bug("an unknown set of types");
}

std::string value_as(OnnxGraph& graph, const Tensor& tensor, DType dtype) {
  const std::string value = graph.value(tensor);
  return tensor.dtype() == dtype ? value : graph.add("Cast", {value}, {{"to", dtype}});
}

Tensor result_of(const Call& call) {
  const auto& [stage, output] = call.record().results.front();
  return {stage.lock(), output};
}

std::optional<Expr> float_attribute(const Call& call, std::string_view name, DType dtype) {
  const Expr number = call.number(name);
  if (!ir::is_const(number) && !ir::is_literal(number)) return std::nullopt;
  const double value = ir::number_in(number);
  if (dtype == Float64 && value != static_cast<float>(value)) return std::nullopt;
  return value;
}

Save with_operands(Types types, std::function<std::string(Operands&)> add) {
  return [types, add = std::move(add)](const Call& call, OnnxGraph& graph) -> Names {
    const auto is_real = [](const Tensor& x) {
      return !is_complex(x.dtype()) && x.dtype() != UInt64;
    };
    if (!std::ranges::all_of(call.inputs(), is_real)) return {};
    const DType common = ops::common_type(call.inputs());
    if (!is_among(common, types)) return {};
    // Few nodes take bfloat16.
    Operands operands{call, graph, common == BFloat16 ? Float32 : common, {}};
    for (const Tensor& input : call.inputs()) {
      operands.values.push_back(value_as(graph, input, operands.dtype));
    }
    const std::string value = add(operands);
    if (value.empty()) return {};
    const DType dtype = result_of(call).dtype();
    const bool differs = is_float(dtype) && dtype != operands.dtype;
    return {differs ? graph.add("Cast", {value}, {{"to", dtype}}) : value};
  };
}

Save as_node(Types types, const char* type, const Attributes& attributes) {
  return with_operands(types, [=](Operands& x) { return x.graph.add(type, x.values, attributes); });
}

}  // namespace onnx_io

void register_onnx_saver(OnnxSaver saver) {
  if (!saver.save) fail("the ONNX saver for {} has no function", saver.op);
  find_operator(saver.op);
  onnx_io::savers().put(std::move(saver));
}

}  // namespace texc
