#include "conformance/operator_case.h"

#include <fmt/core.h>

#include "frontend/onnx/format/tensor_reader.h"
#include "support/expected.h"
#include "texc/error.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

namespace fs = std::filesystem;

std::vector<Array> arrays_in(const fs::path& data_set, std::string_view stem) {
  std::vector<Array> arrays;
  for (fs::path path; fs::exists(path = data_set / fmt::format("{}_{}.pb", stem, arrays.size()));) {
    const MappedFile file(path);
    arrays.push_back(
        onnx_io::TensorReader().read(onnx_io::decode_tensor(file.bytes()), path.filename()));
  }
  return arrays;
}

/// The inputs that have no default, in the order of their files.
std::vector<std::string> input_names(const fs::path& path) {
  const MappedFile file(path);
  const onnx_io::Model model = onnx_io::decode_model(file.bytes());
  std::vector<std::string> names;
  for (const onnx_io::ValueInfo& input : model.inputs) names.push_back(input.name);
  for (const onnx_io::StoredTensor& tensor : model.initializers) std::erase(names, tensor.name);
  return names;
}

/// The bounds that ONNX's own runner uses.
Tolerance tolerance_for(DType dtype) { return {dtype == BFloat16 ? 0x1p-6 : 1e-3, 1e-7}; }

Finding run_data_set(const fs::path& model, const fs::path& data_set, bool dynamic) {
  const std::vector<std::string> names = input_names(model);
  const std::vector<Array> inputs = arrays_in(data_set, "input");
  if (inputs.size() != names.size()) return {Verdict::Wrong, "the data does not fit the model"};
  OnnxOptions options{.dynamic = dynamic};
  for (std::size_t i = 0; i < names.size(); ++i) options.arguments.emplace(names[i], inputs[i]);

  const Program program = load_onnx(model, options);
  std::vector<View> arguments;
  for (const Tensor& input : program.inputs)
    arguments.push_back(options.arguments.at(input.name()));
  const std::vector<Array> results =
      build(program.inputs, program.outputs, {.cache = false}).run(arguments);

  const std::vector<Array> expected = arrays_in(data_set, "output");
  if (results.size() != expected.size()) return {Verdict::Wrong, "the number of outputs differs"};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto agree = arrays_agree(results[i], expected[i], tolerance_for(expected[i].dtype()));
    if (!agree) return {Verdict::Wrong, program.outputs[i].name() + ": " + agree.message()};
  }
  return {Verdict::Passed, ""};
}

}  // namespace

Finding run_operator_case(const fs::path& folder, bool dynamic) {
  Finding finding{Verdict::Wrong, "it has no data set"};
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      if (!entry.path().filename().string().starts_with("test_data_set_")) continue;
      finding = run_data_set(folder / "model.onnx", entry, dynamic);
      if (finding.verdict != Verdict::Passed) break;
    }
  } catch (const Error& error) {
    return {Verdict::Refused, error.message()};
  } catch (const std::exception& error) {
    return {Verdict::Crashed, error.what()};
  }
  return finding;
}

}  // namespace texc::test
