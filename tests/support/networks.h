#pragma once

// Layers with random constant weights, for small models.

#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "texc/ops.h"

namespace texc::test {

/// The one result of an operator.
Tensor op(std::string_view name, const std::vector<Tensor>& inputs,
          const Attributes& attributes = {});

/// Makes layers whose results are about as large as their inputs.
class Weights {
 public:
  explicit Weights(unsigned seed = 1) : random_(seed) {}

  /// Uniform between `low` and `high`.
  Tensor operator()(const std::vector<std::int64_t>& shape, float low = -1, float high = 1);

  /// A square filter with a bias; `attributes` are those of `conv`.
  Tensor conv(const Tensor& x, std::int64_t outputs, std::int64_t taps,
              const Attributes& attributes = {}, std::int64_t groups = 1);
  Tensor batch_norm(const Tensor& x);
  /// A matrix product along the last dimension, with a bias.
  Tensor dense(const Tensor& x, std::int64_t outputs);
  /// Attention and a feed-forward layer over [batch, length, width], as a model's file spells them.
  Tensor encoder(const Tensor& x, std::int64_t heads);

 private:
  std::mt19937 random_;
};

}  // namespace texc::test
