// What a loader sees of its node.

#include "base/diagnostics.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/constants.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/shape_limits.h"

namespace texc {

using namespace onnx_io;

namespace {

const NodeAttribute* find(NodeReading& reading, std::string_view name) {
  const std::vector<NodeAttribute>& attributes = reading.node.attributes;
  for (std::size_t i = 0; i < attributes.size(); ++i) {
    if (attributes[i].name != name) continue;
    reading.seen_attributes[i] = true;
    return &attributes[i];
  }
  return nullptr;
}

template <typename T>
const T& value_of(NodeReading& reading, std::string_view name, std::string_view kind) {
  const NodeAttribute* attribute = find(reading, name);
  if (attribute == nullptr) fail("it needs the attribute {}", name);
  const T* value = std::get_if<T>(&attribute->value);
  if (value == nullptr) fail("its attribute {} must be {}", name, kind);
  return *value;
}

}  // namespace

void NodeReading::expect_all_seen() const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && !seen_inputs[i]) {
      fail("it takes no input {} (\"{}\") in opset {}", i, node.inputs[i], opset);
    }
  }
  for (std::size_t i = 0; i < node.attributes.size(); ++i) {
    if (!seen_attributes[i]) {
      fail("its attribute {} is not supported in opset {}", node.attributes[i].name, opset);
    }
  }
}

int NodeReading::bits_of(std::size_t input) const {
  const auto* tensor = input < values.size() ? std::get_if<TensorValue>(&values[input]) : nullptr;
  return tensor != nullptr ? tensor->bits : 0;
}

const Graph& NodeReading::subgraph(std::string_view attribute) {
  return *value_of<Subgraph>(*this, attribute, "a graph");
}

int OnnxNode::opset() const { return reading_->opset; }
std::size_t OnnxNode::input_count() const { return reading_->inputs.size(); }
std::size_t OnnxNode::output_count() const { return reading_->node.outputs.size(); }

bool OnnxNode::has_input(std::size_t index) const {
  if (index >= input_count()) return false;
  reading_->seen_inputs[index] = true;
  return reading_->inputs[index].has_value();
}

const Tensor& OnnxNode::input(std::size_t index) const {
  if (!has_input(index)) fail("its input {} is missing", index);
  return *reading_->inputs[index];
}

Shape OnnxNode::sizes(std::size_t input) const {
  const Tensor& tensor = this->input(input);
  if (!is_integer(tensor.dtype())) {
    fail("\"{}\" must be of an integer type, but is {}", tensor.name(), to_string(tensor.dtype()));
  }
  ShapeArithmetic& arithmetic = reading_->graph.arithmetic();
  Shape sizes = arithmetic.elements(tensor);
  for (Expr& size : sizes) size = arithmetic.size_of(size, tensor.name());
  return sizes;
}

bool OnnxNode::has(std::string_view attribute) const {
  return find(*reading_, attribute) != nullptr;
}

std::int64_t OnnxNode::integer(std::string_view attribute,
                               std::optional<std::int64_t> fallback) const {
  if (fallback && !has(attribute)) return *fallback;
  return value_of<std::int64_t>(*reading_, attribute, "an integer");
}

double OnnxNode::number(std::string_view attribute, std::optional<double> fallback) const {
  if (fallback && !has(attribute)) return *fallback;
  return value_of<float>(*reading_, attribute, "a float");
}

std::string OnnxNode::text(std::string_view attribute, std::optional<std::string> fallback) const {
  if (fallback && !has(attribute)) return *std::move(fallback);
  return value_of<std::string>(*reading_, attribute, "a string");
}

std::vector<std::int64_t> OnnxNode::integers(std::string_view attribute) const {
  return value_of<std::vector<std::int64_t>>(*reading_, attribute, "a list of integers");
}

std::vector<double> OnnxNode::numbers(std::string_view attribute) const {
  const auto& list = value_of<std::vector<float>>(*reading_, attribute, "a list of floats");
  return {list.begin(), list.end()};
}

std::vector<std::string> OnnxNode::texts(std::string_view attribute) const {
  return value_of<std::vector<std::string>>(*reading_, attribute, "a list of strings");
}

Tensor OnnxNode::tensor(std::string_view attribute) const {
  const NodeAttribute* found = find(*reading_, attribute);
  if (found != nullptr && std::holds_alternative<SparseTensor>(found->value)) {
    return constant_tensor(std::get<SparseTensor>(found->value), reading_->graph.tensors(), name());
  }
  const auto& stored = value_of<StoredTensor>(*reading_, attribute, "a tensor");
  reading_->result_bits = narrow_bits_of(stored.element_type);
  return constant_tensor(reading_->graph.tensors().read(stored, name()), name());
}

std::string OnnxNode::name(std::size_t result) const {
  const Node& node = reading_->node;
  return result < output_count() && !node.outputs[result].empty() ? node.outputs[result]
                                                                  : node.type;
}

Tensor OnnxNode::apply(std::string_view op, const std::vector<Tensor>& inputs,
                       const Attributes& attributes) const {
  Tensor result = apply_operator(op, inputs, attributes, {name()}).front();
  expect_workable(result);
  return result;
}

}  // namespace texc
