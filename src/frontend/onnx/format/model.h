#pragma once

// What texc uses of an ONNX model, as plain values. The tensors' data stays where it is.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace texc::onnx_io {

struct StoredTensor {
  std::string name;
  std::int64_t element_type = 0;
  std::vector<std::int64_t> shape;
  /// The elements are in `raw`, or in the file that `external` describes, or else in the typed
  /// fields of `message`.
  std::optional<std::string_view> raw;
  std::optional<std::map<std::string, std::string>> external;
  std::string_view message;
};

struct SparseTensor {
  StoredTensor values;
  StoredTensor indices;
  std::vector<std::int64_t> shape;
};

struct Graph;
using Subgraph = std::shared_ptr<const Graph>;

struct NodeAttribute {
  std::string name;
  /// Nothing, for the kinds that no operator of texc takes, such as types.
  std::variant<std::monostate, std::int64_t, float, std::string, std::vector<std::int64_t>,
               std::vector<float>, std::vector<std::string>, StoredTensor, SparseTensor, Subgraph>
      value;
  /// Within a function, the attribute of its call that this one stands for.
  std::string reference = {};
};

/// Drops the empty names at the end of a node's inputs or outputs, which mean the same as none.
inline void drop_omitted(std::vector<std::string>& names) {
  while (!names.empty() && names.back().empty()) names.pop_back();
}

struct Node {
  std::string type;
  std::vector<std::string> inputs;  ///< An empty name leaves one out.
  std::vector<std::string> outputs;
  std::vector<NodeAttribute> attributes;
  std::string domain;  ///< Empty for ONNX's own.
  std::string name;
  std::string overload;  ///< Tells functions of one name apart.
};

/// An input or an output of the graph.
struct ValueInfo {
  /// A number, a name, or nothing known.
  using Extent = std::variant<std::monostate, std::int64_t, std::string>;

  std::string name;
  bool is_tensor = true;
  std::int64_t element_type = 0;
  std::optional<std::vector<Extent>> shape;
};

struct Graph {
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<SparseTensor> sparse_initializers;
};

using Opsets = std::map<std::string, std::int64_t>;  ///< By domain.

/// An operator that a model defines by others.
struct ModelFunction {
  /// Its type, domain and overload; the names of its parameters; and its attributes' defaults.
  Node signature;
  std::vector<Node> nodes;
  Opsets opsets;
};

struct Model {
  Opsets opsets;
  Graph graph;
  std::vector<ModelFunction> functions = {};
};

/// How deep graphs and calls of functions may lie within each other.
inline constexpr int max_nesting = 16;

/// Calls `f` on each graph among the node's attributes.
template <typename F>
void for_each_subgraph(const Node& node, F f) {
  for (const NodeAttribute& attribute : node.attributes) {
    if (const auto* graph = std::get_if<Subgraph>(&attribute.value)) f(**graph);
  }
}

/// The results point into `bytes`.
Model decode_model(std::string_view bytes);
StoredTensor decode_tensor(std::string_view bytes);

/// The bytes of a model, in pieces, so that no weight is copied.
struct Encoding {
  std::vector<std::variant<std::string, std::string_view>> parts;

  std::vector<std::string_view> pieces() const;
  std::size_t size() const;
};

/// The result points into the data of the initializers, which must be raw or external.
Encoding encode_model(const Model& model);

}  // namespace texc::onnx_io
