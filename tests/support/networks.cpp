#include "support/networks.h"

#include <cmath>

namespace texc::test {
namespace {

std::int64_t extent(const Tensor& x, int dimension) {
  return to_integer(x.shape()[dimension]).value();
}

}  // namespace

Tensor op(std::string_view name, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  return apply_operator(name, inputs, attributes).front();
}

Tensor Weights::operator()(const std::vector<std::int64_t>& shape, float low, float high) {
  const Array data(Float32, shape);
  std::uniform_real_distribution<float> draw(low, high);
  for (float& value : data.values<float>()) value = draw(random_);
  return constant(data, "W");
}

Tensor Weights::conv(const Tensor& x, std::int64_t outputs, std::int64_t taps,
                     const Attributes& attributes, std::int64_t groups) {
  const std::int64_t inputs = extent(x, 1) / groups;
  const float scale = std::sqrt(3.0F / static_cast<float>(inputs * taps * taps));
  Attributes all = attributes;
  all.emplace_back("groups", groups);
  return op("conv", {x, (*this)({outputs, inputs, taps, taps}, -scale, scale), (*this)({outputs})},
            all);
}

Tensor Weights::batch_norm(const Tensor& x) {
  const std::vector<std::int64_t> each{extent(x, 1)};
  return op("batch_norm", {x, (*this)(each), (*this)(each), (*this)(each), (*this)(each, 1, 2)});
}

Tensor Weights::dense(const Tensor& x, std::int64_t outputs) {
  const std::int64_t inputs = extent(x, x.rank() - 1);
  const float scale = std::sqrt(3.0F / static_cast<float>(inputs));
  return op("add",
            {op("matmul", {x, (*this)({inputs, outputs}, -scale, scale)}), (*this)({outputs})});
}

Tensor Weights::encoder(const Tensor& x, std::int64_t heads) {
  const std::int64_t width = extent(x, 2);
  const auto turned = [](const Tensor& y, const std::vector<std::int64_t>& order) {
    return op("transpose", {y}, {{"perm", order}});
  };
  const auto by_head = [&](const std::vector<std::int64_t>& order) {
    const Shape shape{x.shape()[0], x.shape()[1], heads, width / heads};
    return turned(op("reshape", {dense(x, width)}, {{"shape", shape}}), order);
  };
  const auto add_and_norm = [&](const Tensor& a, const Tensor& b) {
    return op("layer_norm", {op("add", {a, b}), (*this)({width}), (*this)({width})});
  };
  const Tensor scores = op("matmul", {by_head({0, 2, 1, 3}), by_head({0, 2, 3, 1})});
  const Tensor seen = op("matmul", {op("softmax", {scores}), by_head({0, 2, 1, 3})});
  const Tensor joined = op("reshape", {turned(seen, {0, 2, 1, 3})}, {{"shape", x.shape()}});
  const Tensor attended = add_and_norm(dense(joined, width), x);
  return add_and_norm(dense(op("gelu", {dense(attended, 2 * width)}), width), attended);
}

}  // namespace texc::test
