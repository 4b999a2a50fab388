#pragma once

// What the loaders of attention share. Their tensors are [batch, head, position, feature].

#include <functional>
#include <optional>

#include "frontend/onnx/load/loaders.h"

namespace texc::onnx_io {

/// From [batch, position, heads * feature], and back.
Tensor split_heads(const OnnxNode& node, const Tensor& x, std::int64_t heads);
Tensor merge_heads(const OnnxNode& node, const Tensor& x);

/// `x`, turned by the angles of each item and position, whose `cos` and `sin` are [batch, position,
/// pair]. Only `features` are turned, if that is not 0.
Tensor rotated(const OnnxNode& node, const Tensor& x, const Tensor& cos, const Tensor& sin,
               std::int64_t features, bool is_interleaved);

/// Several heads of the queries may share one of the keys and values. The functions take the index
/// of a score: batch, head, query and key.
struct Attention {
  Tensor query;
  Tensor key;
  Tensor value;
  std::optional<double> scale = {};
  double softcap = 0;
  std::function<Expr(const Indices&)> bias = {};
  std::function<Expr(const Indices&)> is_visible = {};

  /// A query that sees no key gives 0.
  Tensor result(const OnnxNode& node) const;

  // The steps of `result`, for a node that outputs or modifies one of them.
  Tensor capped_scores(const OnnxNode& node) const;
  Tensor masked(const OnnxNode& node, const Tensor& scores) const;
  Tensor probabilities(const OnnxNode& node, const Tensor& scores) const;
  Tensor weighted(const OnnxNode& node, const Tensor& probabilities) const;

  /// Each adds to the biases or the conditions that were given before.
  void add_bias(const std::function<Expr(const Indices&)>& more);
  void hide_unless(const std::function<Expr(const Indices&)>& condition);
  /// Throws unless `x` broadcasts to the scores, but for its last extent.
  void expect_fits(const Tensor& x) const;
};

}  // namespace texc::onnx_io
