// From a model to a program: its inputs and its outputs, around its graph.

#include <algorithm>
#include <map>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/load/constants.h"
#include "frontend/onnx/load/graph_inputs.h"
#include "frontend/onnx/load/graph_loader.h"
#include "frontend/onnx/load/registry.h"

namespace texc {
namespace onnx_io {
namespace {

class ModelLoader {
 public:
  ModelLoader(Model model, const TensorReader& reader, const OnnxOptions& options)
      : model_(with_loaders(std::move(model))), reader_(reader), inputs_(model_, options) {}

  Program load() {
    if (model_.graph.outputs.empty()) fail("the model has no output");
    for (const ValueInfo& output : model_.graph.outputs) {
      if (!output.is_tensor) fail("the output \"{}\" is not a tensor", output.name);
    }
    initializers_ = read_initializers(model_.graph, reader_);
    for (auto& [name, value] : initializers_) {
      Tensor& tensor = std::get<TensorValue>(value).declared;
      if (std::optional<Array> argument = inputs_.argument_for(tensor))
        tensor = constant_tensor(*std::move(argument), name);
    }
    // An input that turned out to decide a shape must be that constant for all its readers.
    for (;;) {
      const std::size_t known = compiled_in_.size();
      Program program = translate();
      if (compiled_in_.size() == known) return program;
    }
  }

 private:
  Program translate() {
    // This call holds what the nodes require of the sizes, for all stages.
    const ir::OperatorScope scope(std::make_shared<const ir::OperatorCall>(
        ir::OperatorCall{.outer = ir::OperatorScope::current()}));
    Program program;
    GraphLoader::Scope given = initializers_;
    for (const Tensor& input : inputs_.placeholders()) {
      const auto fixed = compiled_in_.find(input.name());
      const Tensor tensor = fixed != compiled_in_.end()
                                ? constant_tensor(fixed->second, input.name())
                                : program.inputs.emplace_back(input);
      const auto declared = std::ranges::find(model_.graph.inputs, input.name(), &ValueInfo::name);
      if (!given
               .emplace(input.name(),
                        TensorValue{tensor, {}, narrow_bits_of(declared->element_type)})
               .second)
        fail("the value \"{}\" is given twice", input.name());
    }
    const ShapeArithmetic::Arguments arguments{
        [&](const Tensor& input) { return inputs_.has_argument_for(input); },
        [&](const Tensor& input) {
          return compiled_in_.emplace(input.name(), inputs_.argument_for(input).value())
              .first->second;
        }};
    GraphLoader loader(model_.opsets, reader_, ShapeArithmetic(arguments));
    const GraphValues results = loader.load(model_.graph, std::move(given));
    for (std::size_t i = 0; i < results.size(); ++i)
      program.outputs.push_back(result_for(model_.graph.outputs[i], results[i]));
    if (loader.seed_input()) program.inputs.push_back(*loader.seed_input());
    return program;
  }

  static Tensor result_for(const ValueInfo& output, const GraphValue& value) {
    const std::string subject = fmt::format("the output \"{}\"", output.name);
    const Tensor& tensor = tensor_in(value, subject).declared;
    if (output.element_type != 0 && dtype_for(output.element_type, subject) != tensor.dtype()) {
      fail("{} is declared as {}, but is {}", subject,
           to_string(dtype_for(output.element_type, subject)), to_string(tensor.dtype()));
    }
    if (tensor.name() == output.name) return tensor;
    return apply_operator("identity", {tensor}, {}, {output.name}).front();
  }

  const Model model_;
  TensorReader reader_;
  const GraphInputs inputs_;
  GraphLoader::Scope initializers_;
  std::map<std::string, Array> compiled_in_;
};

}  // namespace
}  // namespace onnx_io

Program load_onnx(const std::string& path, const OnnxOptions& options) {
  return entry_point([&] {
    using namespace onnx_io;
    const SourceScope scope({path});
    const MappedFile file(path);
    return ModelLoader(decode_model(file.bytes()), TensorReader(file, path), options).load();
  });
}

Program parse_onnx(std::string_view bytes, const OnnxOptions& options) {
  return entry_point([&] {
    using namespace onnx_io;
    return ModelLoader(decode_model(bytes), TensorReader(), options).load();
  });
}

}  // namespace texc
