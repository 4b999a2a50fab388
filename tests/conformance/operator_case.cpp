#include "conformance/operator_case.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontend/onnx/format/tensor_reader.h"
#include "support/expected.h"
#include "texc/array_files.h"
#include "texc/error.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

namespace fs = std::filesystem;

std::vector<Array> arrays_in(const fs::path& data_set, std::string_view stem) {
  std::vector<Array> arrays;
  for (fs::path path; fs::exists(path = data_set / fmt::format("{}_{}.pb", stem, arrays.size()));)
    arrays.push_back(load_array(path));
  return arrays;
}

/// What the runner needs to know of a model.
struct Outline {
  /// Those that have no default, in the order of their files.
  std::vector<std::string> inputs;
  bool has_only_tensors = true;
  bool draws = false;
  double absolute_error = 1e-7;
};

Outline outline_of(const fs::path& path) {
  const MappedFile file(path);
  const onnx_io::Graph graph = onnx_io::decode_model(file.bytes()).graph;
  Outline outline;
  for (const onnx_io::ValueInfo& input : graph.inputs) outline.inputs.push_back(input.name);
  for (const onnx_io::StoredTensor& tensor : graph.initializers)
    std::erase(outline.inputs, tensor.name);
  outline.has_only_tensors = std::ranges::all_of(graph.inputs, &onnx_io::ValueInfo::is_tensor);
  outline.draws = std::ranges::any_of(graph.nodes, [](const onnx_io::Node& node) {
    return node.type.starts_with("Random") || node.type == "Bernoulli" ||
           (node.type == "Dropout" && node.inputs.size() == 3);
  });
  // The expected results of a DFT have errors of their own: 2e-7 where the exact result is zero.
  if (std::ranges::count(graph.nodes, "DFT", &onnx_io::Node::type) > 0)
    outline.absolute_error = 1e-6;
  return outline;
}

/// The bound that ONNX's own runner uses.
double relative_error(DType dtype) { return dtype == BFloat16 ? 0x1p-6 : 1e-3; }

std::vector<double> sorted_elements(const Array& array) {
  const Tensor x = placeholder({array.shape().begin(), array.shape().end()}, array.dtype(), "x");
  const Array wide =
      interpret({x}, apply_operator("cast", {x}, {{"dtype", Float64}}), {array}).front();
  std::vector<double> elements(wide.values<double>().begin(), wide.values<double>().end());
  std::ranges::sort(elements);
  return elements;
}

/// Whether the elements may come from one distribution, by the Kolmogorov-Smirnov test at 0.1%.
testing::AssertionResult are_drawn_alike(const Array& actual, const Array& expected) {
  if (actual.dtype() != expected.dtype() || !std::ranges::equal(actual.shape(), expected.shape()))
    return testing::AssertionFailure() << "the type or the shape differs";
  const std::vector<double> a = sorted_elements(actual);
  const std::vector<double> b = sorted_elements(expected);
  const double most = 1.95 * std::sqrt(2 * static_cast<double>(a.size()));
  for (const std::vector<double>* sample : {&a, &b}) {
    for (const double x : *sample) {
      const auto gap = (std::ranges::upper_bound(a, x) - a.begin()) -
                       (std::ranges::upper_bound(b, x) - b.begin());
      if (static_cast<double>(std::abs(gap)) > most)
        return testing::AssertionFailure() << "the distributions differ at " << x;
    }
  }
  return testing::AssertionSuccess();
}

Finding run_data_set(const fs::path& model, const fs::path& data_set, bool dynamic) {
  const Outline outline = outline_of(model);
  if (!outline.has_only_tensors) load_onnx(model);  // It refuses.
  const std::vector<Array> inputs = arrays_in(data_set, "input");
  if (inputs.size() != outline.inputs.size())
    return {Verdict::Wrong, "the data does not fit the model"};
  const Array seed = make_array(Int64, {}, "0");
  OnnxOptions options{.arguments = {{random_seed_input, seed}}, .dynamic = dynamic};
  for (std::size_t i = 0; i < inputs.size(); ++i)
    options.arguments.emplace(outline.inputs[i], inputs[i]);

  const Program program = load_onnx(model, options);
  std::vector<View> arguments;
  for (const Tensor& input : program.inputs)
    arguments.push_back(options.arguments.at(input.name()));
  const std::vector<Array> results =
      build(program.inputs, program.outputs, {.cache = false}).run(arguments);

  const std::vector<Array> expected = arrays_in(data_set, "output");
  if (results.size() != expected.size()) return {Verdict::Wrong, "the number of outputs differs"};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto agree =
        outline.draws ? are_drawn_alike(results[i], expected[i])
                      : arrays_agree(results[i], expected[i],
                                     {relative_error(expected[i].dtype()), outline.absolute_error});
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
