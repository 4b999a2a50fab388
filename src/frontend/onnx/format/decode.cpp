// From bytes to a `Model`.

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/diagnostics.h"
#include "frontend/onnx/format/model.h"
#include "frontend/onnx/format/schema.h"
#include "frontend/onnx/format/wire.h"

namespace texc::onnx_io {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores numbers little-endian");

void append(FieldReader& fields, std::vector<std::int64_t>& list) {
  fields.integers([&](std::int64_t value) { list.push_back(value); });
}

void append(FieldReader& fields, std::vector<float>& list) {
  const std::string_view run = fields.fixed(sizeof(float));
  for (std::size_t i = 0; i < run.size(); i += sizeof(float)) {
    std::memcpy(&list.emplace_back(), &run[i], sizeof(float));
  }
}

/// Each stage of a node bears a name, so long ones would multiply the size of the file.
std::string name_from(std::string_view bytes) {
  constexpr std::size_t max_length = 4096;
  if (bytes.size() > max_length)
    fail("a name has {} bytes; the limit is {}", bytes.size(), max_length);
  return std::string(bytes);
}

std::string domain_in(FieldReader& fields) {
  const std::string_view domain = fields.bytes();
  return std::string(domain == "ai.onnx" ? "" : domain);
}

/// The last string or message with this number.
std::optional<std::string_view> find_bytes(std::string_view message, Field field) {
  std::optional<std::string_view> found;
  for (FieldReader fields(message); fields.next();) {
    if (fields.field() == field) found = fields.bytes();
  }
  return found;
}

SparseTensor decode_sparse(std::string_view bytes) {
  SparseTensor tensor;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case sparse_field::values: tensor.values = decode_tensor(fields.bytes()); break;
      case sparse_field::indices: tensor.indices = decode_tensor(fields.bytes()); break;
      case sparse_field::dims: append(fields, tensor.shape); break;
      default: break;
    }
  }
  return tensor;
}

template <typename List>
List& list_in(NodeAttribute& attribute) {
  List* list = std::get_if<List>(&attribute.value);
  return list != nullptr ? *list : attribute.value.emplace<List>();
}

/// A zero or an empty list may be left out, and is then known by its type alone.
void take_default(NodeAttribute& attribute, std::int64_t type) {
  switch (type) {
    case attribute_type::number: attribute.value = 0.0F; break;
    case attribute_type::integer: attribute.value = std::int64_t{0}; break;
    case attribute_type::text: attribute.value = std::string(); break;
    case attribute_type::numbers: attribute.value = std::vector<float>(); break;
    case attribute_type::integers: attribute.value = std::vector<std::int64_t>(); break;
    case attribute_type::texts: attribute.value = std::vector<std::string>(); break;
    default: break;
  }
}

/// `depth` counts the graphs around it.
void decode_graph(std::string_view bytes, Graph& graph, int depth);

Subgraph decode_subgraph(std::string_view bytes, int depth) {
  if (depth >= max_nesting) fail("graphs lie more than {} deep within each other", max_nesting);
  Graph graph;
  decode_graph(bytes, graph, depth + 1);
  return std::make_shared<const Graph>(std::move(graph));
}

NodeAttribute decode_attribute(std::string_view bytes, int depth) {
  namespace field = attribute_field;
  NodeAttribute attribute;
  std::int64_t type = 0;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case field::name: attribute.name = fields.bytes(); break;
      case field::type: type = fields.integer(); break;
      case field::number: attribute.value = fields.number(); break;
      case field::integer: attribute.value = fields.integer(); break;
      case field::text: attribute.value = std::string(fields.bytes()); break;
      case field::tensor: attribute.value = decode_tensor(fields.bytes()); break;
      case field::sparse_tensor: attribute.value = decode_sparse(fields.bytes()); break;
      case field::graph: attribute.value = decode_subgraph(fields.bytes(), depth); break;
      case field::reference: attribute.reference = fields.bytes(); break;
      case field::texts:
        list_in<std::vector<std::string>>(attribute).emplace_back(fields.bytes());
        break;
      case field::numbers: append(fields, list_in<std::vector<float>>(attribute)); break;
      case field::integers: append(fields, list_in<std::vector<std::int64_t>>(attribute)); break;
      default: break;
    }
  }
  if (std::holds_alternative<std::monostate>(attribute.value)) take_default(attribute, type);
  return attribute;
}

Node decode_node(std::string_view bytes, int depth) {
  Node node;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case node_field::input: node.inputs.emplace_back(fields.bytes()); break;
      case node_field::output: node.outputs.push_back(name_from(fields.bytes())); break;
      case node_field::name: node.name = fields.bytes(); break;
      case node_field::op_type: node.type = name_from(fields.bytes()); break;
      case node_field::domain: node.domain = domain_in(fields); break;
      case node_field::overload: node.overload = fields.bytes(); break;
      case node_field::attribute:
        node.attributes.push_back(decode_attribute(fields.bytes(), depth));
        break;
      default: break;
    }
  }
  drop_omitted(node.inputs);
  drop_omitted(node.outputs);
  return node;
}

std::vector<ValueInfo::Extent> decode_shape(std::string_view bytes) {
  std::vector<ValueInfo::Extent> shape;
  for (FieldReader dimensions(bytes); dimensions.next();) {
    if (dimensions.field() != value_field::dim) continue;
    ValueInfo::Extent& extent = shape.emplace_back();
    for (FieldReader fields(dimensions.bytes()); fields.next();) {
      if (fields.field() == value_field::dim_value) {
        extent = fields.integer();
      } else if (fields.field() == value_field::dim_param) {
        extent = name_from(fields.bytes());
      }
    }
  }
  return shape;
}

ValueInfo decode_value_info(std::string_view bytes) {
  ValueInfo info{name_from(find_bytes(bytes, value_field::name).value_or(""))};
  const std::string_view type = find_bytes(bytes, value_field::type).value_or("");
  const std::optional<std::string_view> tensor = find_bytes(type, value_field::tensor_type);
  info.is_tensor = tensor || type.empty();
  for (FieldReader fields(tensor.value_or("")); fields.next();) {
    switch (fields.field()) {
      case value_field::element_type: info.element_type = fields.integer(); break;
      case value_field::shape: info.shape = decode_shape(fields.bytes()); break;
      default: break;
    }
  }
  return info;
}

void decode_graph(std::string_view bytes, Graph& graph, int depth) {
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case graph_field::node: graph.nodes.push_back(decode_node(fields.bytes(), depth)); break;
      case graph_field::input: graph.inputs.push_back(decode_value_info(fields.bytes())); break;
      case graph_field::output: graph.outputs.push_back(decode_value_info(fields.bytes())); break;
      case graph_field::initializer:
        graph.initializers.push_back(decode_tensor(fields.bytes()));
        break;
      case graph_field::sparse_initializer:
        graph.sparse_initializers.push_back(decode_sparse(fields.bytes()));
        break;
      default: break;
    }
  }
}

void decode_opset(std::string_view bytes, Opsets& opsets) {
  std::string domain;
  std::int64_t version = 0;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case opset_field::domain: domain = domain_in(fields); break;
      case opset_field::version: version = fields.integer(); break;
      default: break;
    }
  }
  // Of several imports of one domain, nodes bind to the highest.
  opsets[domain] = std::max(opsets[domain], version);
}

ModelFunction decode_function(std::string_view bytes) {
  namespace field = function_field;
  ModelFunction function;
  Node& signature = function.signature;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case field::name: signature.type = name_from(fields.bytes()); break;
      case field::domain: signature.domain = domain_in(fields); break;
      case field::overload: signature.overload = fields.bytes(); break;
      case field::input: signature.inputs.emplace_back(fields.bytes()); break;
      case field::output: signature.outputs.emplace_back(fields.bytes()); break;
      case field::attribute:
        signature.attributes.push_back(decode_attribute(fields.bytes(), 0));
        break;
      case field::node: function.nodes.push_back(decode_node(fields.bytes(), 0)); break;
      case field::opset_import: decode_opset(fields.bytes(), function.opsets); break;
      default: break;
    }
  }
  return function;
}

}  // namespace

StoredTensor decode_tensor(std::string_view bytes) {
  StoredTensor tensor{.message = bytes};
  std::map<std::string, std::string> entries;
  bool is_external = false;
  for (FieldReader fields(bytes); fields.next();) {
    switch (fields.field()) {
      case tensor_field::name: tensor.name = name_from(fields.bytes()); break;
      case tensor_field::data_type: tensor.element_type = fields.integer(); break;
      case tensor_field::dims: append(fields, tensor.shape); break;
      case tensor_field::raw_data: tensor.raw = fields.bytes(); break;
      case tensor_field::data_location: is_external = fields.integer() != 0; break;
      case tensor_field::external_data: {
        const std::string_view entry = fields.bytes();
        entries[std::string(find_bytes(entry, entry_field::key).value_or(""))] =
            find_bytes(entry, entry_field::value).value_or("");
        break;
      }
      default: break;
    }
  }
  if (is_external) tensor.external = std::move(entries);
  return tensor;
}

Model decode_model(std::string_view bytes) {
  if (bytes.empty()) throw Error("the file is empty");
  if (bytes.starts_with("version https://git-lfs")) {
    throw Error("the file is a Git LFS pointer, not an ONNX model", "fetch it with git lfs pull");
  }
  Model model;
  bool has_graph = false;
  for (FieldReader fields(bytes); fields.next();) {
    if (fields.field() == model_field::graph) {
      decode_graph(fields.bytes(), model.graph, 0);
      has_graph = true;
    } else if (fields.field() == model_field::opset_import) {
      decode_opset(fields.bytes(), model.opsets);
    } else if (fields.field() == model_field::function) {
      model.functions.push_back(decode_function(fields.bytes()));
    }
  }
  if (has_graph && !model.opsets.empty()) return model;
  throw Error(std::string("the file is truncated, or is not an ONNX model: it has no ") +
              (has_graph ? "opset" : "graph"));
}

}  // namespace texc::onnx_io
