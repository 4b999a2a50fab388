// From a `Model` to bytes.

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/onnx/format/model.h"
#include "frontend/onnx/format/schema.h"
#include "frontend/onnx/format/wire.h"

namespace texc::onnx_io {
namespace {

/// The version of the format that came with an opset.
std::int64_t ir_version_for(std::int64_t opset) {
  return opset < 23 ? 10 : std::min<std::int64_t>(opset - 12, 13);
}

/// All of it but its initializers.
std::string encode(const Graph& graph, std::string_view name);

std::string encode(const NodeAttribute& attribute) {
  namespace field = attribute_field;
  FieldWriter out;
  out.bytes(field::name, attribute.name);
  const auto& value = attribute.value;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    out.integer(field::integer, *integer).integer(field::type, attribute_type::integer);
  } else if (const auto* number = std::get_if<float>(&value)) {
    out.number(field::number, *number).integer(field::type, attribute_type::number);
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    out.bytes(field::text, *text).integer(field::type, attribute_type::text);
  } else if (const auto* numbers = std::get_if<std::vector<float>>(&value)) {
    for (const float item : *numbers) out.number(field::numbers, item);
    out.integer(field::type, attribute_type::numbers);
  } else if (const auto* graph = std::get_if<Subgraph>(&value)) {
    out.bytes(field::graph, encode(**graph, attribute.name))
        .integer(field::type, attribute_type::graph);
  } else {
    for (const std::int64_t item : std::get<std::vector<std::int64_t>>(value)) {
      out.integer(field::integers, item);
    }
    out.integer(field::type, attribute_type::integers);
  }
  return out.message();
}

std::string encode(const Node& node) {
  FieldWriter out;
  for (const std::string& input : node.inputs) out.bytes(node_field::input, input);
  for (const std::string& output : node.outputs) out.bytes(node_field::output, output);
  if (!node.name.empty()) out.bytes(node_field::name, node.name);
  out.bytes(node_field::op_type, node.type);
  for (const NodeAttribute& attribute : node.attributes) {
    out.bytes(node_field::attribute, encode(attribute));
  }
  if (!node.domain.empty()) out.bytes(node_field::domain, node.domain);
  return out.message();
}

std::string encode(const ValueInfo& info) {
  FieldWriter tensor;
  tensor.integer(value_field::element_type, info.element_type);
  if (info.shape) {
    FieldWriter shape;
    for (const ValueInfo::Extent& extent : *info.shape) {
      FieldWriter out;
      if (const auto* value = std::get_if<std::int64_t>(&extent)) {
        out.integer(value_field::dim_value, *value);
      } else if (const auto* name = std::get_if<std::string>(&extent)) {
        out.bytes(value_field::dim_param, *name);
      }
      shape.bytes(value_field::dim, out.message());
    }
    tensor.bytes(value_field::shape, shape.message());
  }
  const std::string type =
      FieldWriter().bytes(value_field::tensor_type, tensor.message()).message();
  return FieldWriter().bytes(value_field::name, info.name).bytes(value_field::type, type).message();
}

std::string encode(const Graph& graph, std::string_view name) {
  FieldWriter out;
  for (const Node& node : graph.nodes) out.bytes(graph_field::node, encode(node));
  out.bytes(graph_field::name, name);
  for (const ValueInfo& input : graph.inputs) out.bytes(graph_field::input, encode(input));
  for (const ValueInfo& output : graph.outputs) out.bytes(graph_field::output, encode(output));
  return out.message();
}

/// All of an initializer but the raw data, which is to follow.
std::string encode_head(const StoredTensor& tensor) {
  FieldWriter out;
  for (const std::int64_t extent : tensor.shape) out.integer(tensor_field::dims, extent);
  out.integer(tensor_field::data_type, tensor.element_type).bytes(tensor_field::name, tensor.name);
  const std::size_t data = tensor.raw.value_or("").size();
  if (tensor.external) {
    for (const auto& [key, value] : *tensor.external) {
      out.bytes(
          tensor_field::external_data,
          FieldWriter().bytes(entry_field::key, key).bytes(entry_field::value, value).message());
    }
    out.integer(tensor_field::data_location, 1);
  }
  if (tensor.raw) out.announce(tensor_field::raw_data, data);
  return FieldWriter().announce(graph_field::initializer, out.message().size() + data).message() +
         out.message();
}

}  // namespace

std::vector<std::string_view> Encoding::pieces() const {
  std::vector<std::string_view> all;
  for (const auto& part : parts) {
    std::visit([&](const auto& piece) { all.emplace_back(piece); }, part);
  }
  return all;
}

std::size_t Encoding::size() const {
  std::size_t total = 0;
  for (const std::string_view piece : pieces()) total += piece.size();
  return total;
}

Encoding encode_model(const Model& model) {
  ensure(model.graph.sparse_initializers.empty(), "a saved model has no sparse tensors");
  Encoding encoding{{encode(model.graph, "main")}};
  for (const StoredTensor& tensor : model.graph.initializers) {
    encoding.parts.emplace_back(encode_head(tensor));
    if (tensor.raw) encoding.parts.emplace_back(*tensor.raw);
  }

  FieldWriter head;
  const auto own = model.opsets.find("");
  head.integer(model_field::ir_version, ir_version_for(own != model.opsets.end() ? own->second : 0))
      .bytes(model_field::producer_name, "texc");
  for (const auto& [domain, version] : model.opsets) {
    head.bytes(model_field::opset_import, FieldWriter()
                                              .bytes(opset_field::domain, domain)
                                              .integer(opset_field::version, version)
                                              .message());
  }
  head.announce(model_field::graph, encoding.size());
  encoding.parts.emplace(encoding.parts.begin(), head.message());
  return encoding;
}

}  // namespace texc::onnx_io
