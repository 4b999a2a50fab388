// What a saver sees of the graph.

#include "base/diagnostics.h"
#include "frontend/onnx/save/expression_writer.h"
#include "texc/onnx.h"

namespace texc {

std::string OnnxGraph::value(const Tensor& tensor) { return writer_->graph().value(tensor); }

std::string OnnxGraph::scalar(const Expr& number, DType dtype) {
  const Expr value = cast(number, dtype);
  if (!ir::free_variables(value).empty())
    fail("{} is no scalar: it uses an axis", to_string(value));
  return writer_->scalar(value);
}

std::string OnnxGraph::sizes(const Shape& sizes) { return writer_->sizes(sizes); }

std::optional<std::int64_t> OnnxGraph::integer(const Expr& size) {
  return to_integer(writer_->fixed(size));
}

std::string OnnxGraph::add(std::string_view type, const std::vector<std::string>& inputs,
                           const Attributes& attributes) {
  return add(type, inputs, attributes, 1).front();
}

std::vector<std::string> OnnxGraph::add(std::string_view type,
                                        const std::vector<std::string>& inputs,
                                        const Attributes& attributes, std::size_t outputs) {
  if (outputs == 0) fail("a {} node needs an output", type);
  return writer_->graph().add(type, inputs, attributes, outputs);
}

void OnnxGraph::require_opset(const std::string& domain, int version) {
  writer_->graph().require_opset(domain, version);
}

}  // namespace texc
