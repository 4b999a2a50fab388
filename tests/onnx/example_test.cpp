#include <texc/onnx.h>
#include <texc/texc.h>

#include "onnx/round_trip.h"

namespace {

using namespace texc;

/// x where it is above a threshold, and 0 elsewhere.
std::vector<Tensor> threshold(const Call& call) {
  const Tensor& x = call.input(0);
  const auto element = [&](const std::vector<Expr>& at) {
    return select(x(at) > call.number("level"), x(at), 0);
  };
  return {compute(x.shape(), element, call.name())};
}

std::vector<Tensor> load_threshold(const OnnxNode& node) {
  return {node.apply("threshold", {node.input(0)}, {{"level", node.number("alpha", 1)}})};
}

std::vector<std::string> save_threshold(const Call& call, OnnxGraph& graph) {
  // ONNX's attribute is a float, so this lets an integer such as 1 become one.
  const Expr alpha = constant(call.number("level"), Float32);
  return {graph.add("ThresholdedRelu", {graph.value(call.input(0))}, {{"alpha", alpha}})};
}

using AddingAnOnnxOperator = test::WithOnnxTools;

TEST_F(AddingAnOnnxOperator, Threshold) {
  register_operator({
      .name = "threshold",
      .inputs = {"x"},
      .attributes = {{"level", Operator::Parameter::Kind::Number}},
      .define = threshold,
  });
  register_onnx_loader({.type = "ThresholdedRelu", .since = 10, .load = load_threshold});
  register_onnx_saver({.op = "threshold", .save = save_threshold});

  EXPECT_TRUE(test::round_trips(R"(
      placeholder X: float32[n, 4]
      let Y = threshold(X, level=0.25)
      output Y)",
                                {.sizes = {{"n", 3}}, .nodes = {"ThresholdedRelu"}}));
}

}  // namespace
