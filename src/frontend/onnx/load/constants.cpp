#include "frontend/onnx/load/constants.h"

#include "frontend/onnx/load/shape_arithmetic.h"
#include "texc/ops.h"

namespace texc::onnx_io {

Tensor constant_tensor(Array array, const std::string& name) {
  if (array.size() != 1 || is_complex(array.dtype())) return constant(std::move(array), name);
  const Expr value = constant_at(array, 0);
  return apply_operator("full", {},
                        {{"shape", Shape(array.shape().size(), 1)},
                         {"value", array.dtype() == Bool ? Expr(value->value) : value},
                         {"dtype", array.dtype()}},
                        {name})[0];
}

Tensor constant_tensor(const SparseTensor& sparse, TensorReader& reader, const std::string& name) {
  const auto apply = [&](const char* op, const std::vector<Tensor>& inputs,
                         const Attributes& attributes) {
    return apply_operator(op, inputs, attributes, {name})[0];
  };
  const Tensor values = constant(reader.read(sparse.values, name), name + "_values");
  const Tensor indices = constant(reader.read(sparse.indices, name), name + "_indices");
  const View dense(static_cast<void*>(nullptr), values.dtype(), sparse.shape);
  // The indices are coordinates, or positions in row-major order.
  const bool flat = indices.rank() == 1;
  const Attribute shape = flat ? Attribute(dense.size()) : Attribute(sparse.shape);
  const Tensor zeros =
      apply("full", {}, {{"shape", shape}, {"value", 0}, {"dtype", dense.dtype()}});
  const Tensor places = flat ? apply("unsqueeze", {indices}, {{"axis", 1}}) : indices;
  return apply("reshape", {apply("scatter_nd", {zeros, places, values}, {})},
               {{"shape", sparse.shape}});
}

}  // namespace texc::onnx_io
