#include "onnx/round_trip.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/onnx/format/model.h"
#include "measure/random_inputs.h"
#include "measure/sizes.h"
#include "texc/kernel.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

using Arrays = std::vector<Array>;
using ::testing::AssertionResult;

void demand(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

void demand_equal(const Arrays& actual, const Arrays& expected, const RoundTrip& trip,
                  std::string_view who) {
  demand(actual.size() == expected.size(), fmt::format("{} gives {} results", who, actual.size()));
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const AssertionResult agree = arrays_agree(
        actual[i], expected[i], trip.tolerance.value_or(rounding_of(expected[i].dtype())));
    demand(agree, fmt::format("in result {} of {}, {}", i, who, agree.message()));
  }
}

Sizes among(const std::vector<std::string>& names, Sizes sizes) {
  std::erase_if(sizes,
                [&](const auto& size) { return std::ranges::count(names, size.first) == 0; });
  return sizes;
}

void demand_names(const std::vector<Tensor>& loaded, const std::vector<Tensor>& original) {
  demand(std::ranges::equal(loaded, original, {}, &Tensor::name, &Tensor::name),
         "the names of the inputs or outputs have changed");
}

void demand_nodes(const ModelFolder& folder, const std::vector<std::string>& types) {
  const std::string bytes = read_file(folder.model());
  const std::vector<onnx_io::Node> nodes = onnx_io::decode_model(bytes).graph.nodes;
  for (const std::string& type : types) {
    demand(std::ranges::count(nodes, type, &onnx_io::Node::type) > 0, "there is no node " + type);
  }
}

/// Any exception is a failure that shows `text`.
AssertionResult attempt(std::string_view text, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return ::testing::AssertionFailure() << error.what() << "\n" << text;
  }
  return ::testing::AssertionSuccess();
}

void demand_round_trip(const Program& program, const RoundTrip& trip) {
  const Sizes sizes = among(measure::size_names(program.inputs, program.outputs), trip.sizes);
  const Arrays inputs = measure::random_inputs(program, sizes, 1, trip.inputs);
  const std::vector<View> arguments(inputs.begin(), inputs.end());
  const Arrays expected = interpret(program.inputs, program.outputs, arguments, sizes);

  Sizes beyond_inputs = sizes;
  for (const Tensor& input : program.inputs) {
    for (const std::string& name : measure::size_names({input}, {input})) beyond_inputs.erase(name);
  }
  for (const bool symbolic : {true, false}) {
    if (!symbolic && sizes.size() == beyond_inputs.size()) break;
    const std::string form = symbolic ? " with symbolic sizes" : " with fixed sizes";
    const ModelFolder folder;
    save_onnx(folder.model(), program, symbolic ? beyond_inputs : sizes);
    folder.check();
    demand_nodes(folder, trip.nodes);
    demand_equal(folder.run(inputs), expected, trip, "ONNX Runtime" + form);

    const Program loaded = load_onnx(folder.model());
    demand_names(loaded.inputs, program.inputs);
    demand_names(loaded.outputs, program.outputs);
    // Compiling once is enough, and takes most of the time.
    demand_equal(symbolic ? build(loaded.inputs, loaded.outputs).run(arguments)
                          : interpret(loaded.inputs, loaded.outputs, arguments),
                 expected, trip, "the loaded model" + form);
  }
}

}  // namespace

AssertionResult round_trips(const Program& program, const RoundTrip& trip) {
  return attempt("", [&] { demand_round_trip(program, trip); });
}

AssertionResult round_trips(std::string_view text, const RoundTrip& trip) {
  return attempt(text, [&] { demand_round_trip(parse_program(text), trip); });
}

AssertionResult loads_right(int opset, std::string_view graph, const RoundTrip& trip) {
  return attempt(graph, [&] {
    const ModelFolder folder(opset, graph);
    const Program program = load_onnx(folder.model());
    const Sizes sizes = among(measure::size_names(program.inputs, program.outputs), trip.sizes);
    const Arrays inputs = measure::random_inputs(program, sizes, 1, trip.inputs);
    const std::vector<View> arguments(inputs.begin(), inputs.end());
    demand_equal(build(program.inputs, program.outputs).run(arguments), folder.run(inputs), trip,
                 "texc");
  });
}

}  // namespace texc::test
