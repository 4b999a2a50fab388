#include "schedule/random_network.h"

#include <fmt/core.h>

#include "support/networks.h"

namespace texc::test {
namespace {

using Integers = std::vector<std::int64_t>;

class Generator {
 public:
  explicit Generator(std::mt19937& random) : random_(random), weights_(random()) {}

  Network run() {
    network_.sizes = {{"n", pick({1, 1, 2})}, {"h", pick({1, 5, 8, 11})}, {"w", pick({2, 7, 10})}};
    Tensor x = placeholder({var("n"), pick({3, 16, 17, 32}), var("h"), var("w")}, Float32, "X");
    network_.program.inputs = {x};
    for (std::int64_t layers = pick({2, 3, 5}); layers > 0; --layers) {
      x = layer(x);
      if (layers == 1 || random_() % 8 == 0) network_.program.outputs.push_back(x);
    }
    if (random_() % 3 == 0) {
      const Tensor means = op("flatten", {op("global_avg_pool", {x})});
      network_.program.outputs.back() = weights_.dense(means, 10);
    }
    return network_;
  }

 private:
  std::int64_t pick(const Integers& choices) { return choices[random_() % choices.size()]; }

  Tensor conv(const Tensor& x, std::int64_t outputs, std::int64_t taps, std::int64_t stride = 1,
              std::int64_t groups = 1, std::int64_t dilation = 1) {
    network_.description += fmt::format("conv(outputs={} taps={} stride={} groups={} dilation={}) ",
                                        outputs, taps, stride, groups, dilation);
    return weights_.conv(
        x, outputs, taps,
        {{"stride", stride}, {"padding", taps / 2 * dilation}, {"dilation", dilation}}, groups);
  }

  Tensor noted(const char* name, const std::vector<Tensor>& inputs,
               const Attributes& attributes = {}) {
    network_.description += fmt::format("{} ", name);
    return op(name, inputs, attributes);
  }

  Tensor layer(const Tensor& x) {
    const std::int64_t channels = to_integer(x.shape()[1]).value();
    const std::int64_t outputs = pick({5, 8, 16, 20, 24, 40});
    const Attributes window{{"kernel", 3}, {"stride", pick({1, 2})}, {"padding", 1}};
    switch (random_() % 12) {
      case 0: return conv(x, outputs, pick({1, 3, 5}), 2);
      case 1: return conv(x, outputs, 3, 1, 1, 2);
      case 2: return conv(x, channels, 3, pick({1, 2}), channels);
      case 3: return conv(x, 32, pick({1, 3}), 1, channels % 4 == 0 ? pick({2, 4}) : 1);
      case 4: return noted(random_() % 2 == 0 ? "max_pool" : "avg_pool", {x}, window);
      case 5: return noted("relu", {noted("add", {conv(x, channels, pick({1, 3})), x})});
      case 6: return noted("concat", {conv(x, outputs, 1), x}, {{"axis", 1}});
      case 7: return noted("softmax", {x}, {{"axis", pick({1, 3})}});
      case 8: return noted("transpose", {x}, {{"perm", Integers{0, 1, 3, 2}}});
      case 9: return noted("multiply", {x, conv(noted("global_avg_pool", {x}), channels, 1)});
      default: return noted("relu", {weights_.batch_norm(conv(x, outputs, pick({1, 3, 3})))});
    }
  }

  std::mt19937& random_;
  Weights weights_;
  Network network_;
};

}  // namespace

Network random_network(std::mt19937& random) { return Generator(random).run(); }

}  // namespace texc::test
