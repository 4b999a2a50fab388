#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/onnx/format/model.h"
#include "ir/tensor_key.h"
#include "texc/ops.h"

namespace texc::onnx_io {

using Names = std::vector<std::string>;

/// A model's nodes, constants and names, as they are added. Nodes may come in any order; a node or
/// a constant that is added twice is there once, and those that no output needs are dropped.
class GraphBuilder {
 public:
  /// Each returns the name that the model gives the tensor: its own, unless that is taken.
  std::string declare_input(const Tensor& tensor);
  std::string declare_output(const Tensor& tensor);

  /// The name of a tensor's value. Unless it is an input, it is pending until it is defined.
  std::string value(const Tensor& tensor);
  /// A pending tensor, after which new values are then named; nothing once all are defined.
  std::optional<Tensor> next_pending();
  void define(const Tensor& tensor, const std::string& value);

  /// Attributes must be constants.
  Names add(std::string_view type, const Names& inputs, const Attributes& attributes,
            std::size_t outputs);
  std::string add(std::string_view type, const Names& inputs, const Attributes& attributes = {}) {
    return add(type, inputs, attributes, 1).front();
  }
  /// A Loop. `body` has only inputs and outputs: `finish` moves in the nodes that lie between them.
  Names add_loop(const Names& inputs, Graph body);
  std::string cast(const std::string& value, DType from, DType to) {
    return from == to ? value : add("Cast", {value}, {{"to", to}});
  }
  std::string constant(const Array& array);
  std::string integers(const std::vector<std::int64_t>& values);
  void require_opset(const std::string& domain, int version);

  /// The model, whose initializers point into this builder.
  Model finish(std::vector<ValueInfo> inputs, std::vector<ValueInfo> outputs);

 private:
  struct Entry {
    std::shared_ptr<const ir::Stage> stage;  ///< Held, so that no other takes its address.
    std::string name;
    bool defined = false;
  };

  Entry& entry(const Tensor& tensor);
  std::string claim(const std::string& wanted);
  const std::string& final_name(const std::string& name) const;
  void take_final_names(Node& node) const;
  void fill_body(Node& loop, std::vector<Node>& earlier);

  std::map<std::string, std::int64_t> opsets_;
  std::vector<Node> nodes_;
  std::map<std::string, Array> constants_;
  /// The outputs of each node and the name of each small constant, by all that defines it.
  std::unordered_map<std::string, Names> known_;

  std::map<ir::TensorKey, Entry> tensors_;
  std::vector<Tensor> pending_;
  std::set<std::string> outputs_;

  std::string stem_ = "size";
  std::unordered_map<std::string, int> last_suffix_;
  /// Outputs of nodes that may still take the name of a tensor.
  std::unordered_set<std::string> unnamed_;
  std::unordered_map<std::string, std::string> renamed_;
};

}  // namespace texc::onnx_io
