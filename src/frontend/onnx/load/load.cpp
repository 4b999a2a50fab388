// From a model to a program: each node in turn, through its loader.

#include <map>
#include <unordered_map>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/node_order.h"
#include "frontend/onnx/load/constants.h"
#include "frontend/onnx/load/graph_inputs.h"
#include "frontend/onnx/load/half_precision.h"
#include "frontend/onnx/load/node_reading.h"
#include "frontend/onnx/load/registry.h"
#include "frontend/onnx/load/shape_limits.h"

namespace texc {
namespace onnx_io {
namespace {

class ModelLoader {
 public:
  ModelLoader(const Model& model, const TensorReader& reader, const OnnxOptions& options)
      : model_(model),
        loaders_(loaders_for(model)),
        order_(all_nodes_in_order(model)),
        reader_(reader),
        inputs_(model, options) {}

  Program load() {
    if (model_.outputs.empty()) fail("the model has no output");
    read_initializers();
    Program program = translate();
    // An input that turned out to decide a shape must be that constant for all its readers.
    return compiled_in_.empty() ? program : translate();
  }

 private:
  static std::vector<const Node*> all_nodes_in_order(const Model& model) {
    std::vector<std::string> values;
    for (const Node& node : model.nodes) {
      values.insert(values.end(), node.outputs.begin(), node.outputs.end());
    }
    return nodes_behind(values, model.nodes);
  }

  void read_initializers() {
    for (const StoredTensor& stored : model_.initializers) {
      initializers_.push_back(constant_tensor(reader_.read(stored, stored.name), stored.name));
    }
    for (const SparseTensor& sparse : model_.sparse_initializers) {
      initializers_.push_back(constant_tensor(sparse, reader_, sparse.values.name));
    }
    for (Tensor& tensor : initializers_) {
      expect_workable(tensor);
      if (std::optional<Array> argument = inputs_.argument_for(tensor)) {
        tensor = constant_tensor(*std::move(argument), tensor.name());
      }
    }
  }

  Program translate() {
    // This call holds what the nodes require of the sizes, for all stages.
    const ir::OperatorScope scope(std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{.outer = ir::OperatorScope::current()}));
    Program program;
    values_.clear();
    for (const Tensor& tensor : initializers_) define(tensor.name(), {tensor});
    for (const Tensor& input : inputs_.placeholders()) {
      const auto fixed = compiled_in_.find(input.name());
      define(input.name(),
             {fixed != compiled_in_.end() ? constant_tensor(fixed->second, input.name())
                                          : program.inputs.emplace_back(input)});
    }
    ShapeArithmetic arithmetic([&](const Tensor& input) { return compile_in(input); });
    for (const Node* node : order_) {
      try {
        load_node(*node, arithmetic);
      } catch (const Error& error) {
        throw Error(fmt::format("cannot load {}: {}", describe(*node), error.message()),
                    error.note(), error.location());
      }
    }
    for (const ValueInfo& output : model_.outputs) program.outputs.push_back(result_for(output));
    return program;
  }

  Array compile_in(const Tensor& input) {
    const std::optional<Array> argument = inputs_.argument_for(input);
    if (argument) return compiled_in_.emplace(input.name(), *argument).first->second;
    throw Error(
        fmt::format("the value of the input \"{}\" decides a shape, so it must be known "
                    "when the model is loaded",
                    input.name()),
        fmt::format("give it with --in {}=FILE, or in OnnxOptions::arguments", input.name()));
  }

  void load_node(const Node& node, ShapeArithmetic& arithmetic) {
    std::vector<const GraphValue*> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs)
      inputs.push_back(name.empty() ? nullptr : &value(name));
    const BoundLoader& loader = loaders_[&node - model_.nodes.data()];
    const auto load = [&](NodeInputs tensors) {
      NodeReading reading{node, loader.opset, std::move(tensors), arithmetic, reader_};
      std::vector<Tensor> results = loader.entry->load(OnnxNode(reading));
      reading.expect_all_seen();
      return results;
    };
    std::vector<GraphValue> results;
    if (loader.is_builtin) {
      results = load_in_float32(node, inputs, load);
    } else {
      for (const Tensor& result : load(declared_inputs(inputs))) results.push_back({result});
    }
    if (results.size() < node.outputs.size()) {
      fail("it has {} outputs, but only {} supported", node.outputs.size(),
           counted(results.size(), "is", "are"));
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      expect_workable(results[i].declared);
      define(node.outputs[i], results[i]);
    }
  }

  Tensor result_for(const ValueInfo& output) const {
    const std::string subject = fmt::format("the output \"{}\"", output.name);
    if (!output.is_tensor) fail("{} is not a tensor", subject);
    const Tensor& tensor = value(output.name).declared;
    if (output.element_type != 0 && dtype_for(output.element_type, subject) != tensor.dtype()) {
      fail("{} is declared as {}, but is {}", subject,
           to_string(dtype_for(output.element_type, subject)), to_string(tensor.dtype()));
    }
    if (tensor.name() == output.name) return tensor;
    return apply_operator("identity", {tensor}, {}, {output.name}).front();
  }

  void define(const std::string& name, const GraphValue& given) {
    if (!values_.emplace(name, given).second) fail("the value \"{}\" is given twice", name);
  }

  const GraphValue& value(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) fail("no node, input or initializer gives the value \"{}\"", name);
    return found->second;
  }

  const Model& model_;
  const std::vector<BoundLoader> loaders_;
  const std::vector<const Node*> order_;
  TensorReader reader_;
  const GraphInputs inputs_;
  std::vector<Tensor> initializers_;
  std::map<std::string, Array> compiled_in_;
  std::unordered_map<std::string, GraphValue> values_;
};

}  // namespace
}  // namespace onnx_io

Program load_onnx(const std::string& path, const OnnxOptions& options) {
  return entry_point([&] {
    using namespace onnx_io;
    const SourceScope scope({path});
    const MappedFile file(path);
    const Model model = decode_model(file.bytes());
    return ModelLoader(model, TensorReader(file, path), options).load();
  });
}

Program parse_onnx(std::string_view bytes, const OnnxOptions& options) {
  return entry_point([&] {
    using namespace onnx_io;
    const Model model = decode_model(bytes);
    return ModelLoader(model, TensorReader(), options).load();
  });
}

}  // namespace texc
