#include "frontend/onnx/load/heads.h"

#include "ir/operator_call.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// The heads of the queries that share one of the keys'.
Expr group_of(const Attention& attention) {
  for (const Tensor* each : {&attention.query, &attention.key, &attention.value})
    ops::expect_rank(*each, 4);
  const Expr& heads = attention.query.shape()[1];
  const Expr shared = maximum(attention.key.shape()[1], 1);
  ir::require(heads % shared == 0, "{} heads of keys do not divide {} of queries", {shared, heads});
  return ir::simplify(floordiv(heads, shared));
}

/// [batch, head of the keys, head within the group, rows, columns]
Tensor in_groups(const OnnxNode& node, const Tensor& x, const Expr& group) {
  const Shape& shape = x.shape();
  return ops::tabulate(
      {shape[0], floordiv(shape[1], group), group, shape[2], shape[3]}, node.name(),
      [&](const Indices& at) { return x(at[0], at[1] * group + at[2], at[3], at[4]); });
}

Tensor out_of_groups(const OnnxNode& node, const Tensor& x) {
  const Shape& shape = x.shape();
  return reshaped(node, x, {shape[0], shape[1] * shape[2], shape[3], shape[4]});
}

}  // namespace

Tensor split_heads(const OnnxNode& node, const Tensor& x, std::int64_t heads) {
  ops::expect_rank(x, 3);
  if (heads < 1) fail("it cannot have {} heads", heads);
  const Shape& shape = x.shape();
  return transposed(node, reshaped(node, x, {shape[0], shape[1], heads, floordiv(shape[2], heads)}),
                    {0, 2, 1, 3});
}

Tensor merge_heads(const OnnxNode& node, const Tensor& x) {
  const Shape& shape = x.shape();
  return reshaped(node, transposed(node, x, {0, 2, 1, 3}),
                  {shape[0], shape[2], shape[1] * shape[3]});
}

Tensor rotated(const OnnxNode& node, const Tensor& x, const Tensor& cos, const Tensor& sin,
               std::int64_t features, bool is_interleaved) {
  Tensors inputs{x};
  for (const Tensor& table : {cos, sin}) {
    ops::expect_rank(table, 3);
    const Tensor used = features > 0 ? part_along(node, table, 2, 0, features / 2) : table;
    inputs.push_back(node.apply("unsqueeze", {used}, {{"axis", 1}}));
  }
  return node.apply("rotary_embedding", inputs, {{"interleaved", is_interleaved}});
}

Tensor Attention::result(const OnnxNode& node) const {
  if (softcap > 0) return weighted(node, probabilities(node, masked(node, capped_scores(node))));
  const Expr group = group_of(*this);
  const bool shares_heads = !ops::is_constant(group, 1);
  const auto grouped = [&](const Tensor& x, const Expr& size) {
    return shares_heads ? in_groups(node, x, size) : x;
  };
  Tensors inputs{grouped(query, group), grouped(key, 1), grouped(value, 1)};
  if (bias || is_visible) {
    const Shape scores = ops::with(query.shape(), 3, key.shape()[2]);
    // A mask that is the same for all heads, or for all items, is not repeated.
    const std::vector<Axis> axes = axes_of(scores);
    const Indices at = ops::indices_of(axes);
    const Expr added = bias ? ops::widened(bias(at), query.dtype()) : Expr();
    const Expr mask = !is_visible ? added
                      : bias      ? select(is_visible(at), added, min_value(added.dtype()))
                                  : is_visible(at);
    Shape shape = scores;
    for (const int d : {0, 1}) shape[d] = ir::uses(mask, at[d]) ? shape[d] : 1;
    const Tensor table = ops::tabulate(shape, node.name() + "_mask", [&](const Indices& own) {
      return ir::substitute(mask, ir::bind(at, own));
    });
    inputs.push_back(grouped(table, ir::uses(mask, at[1]) ? group : 1));
  }
  const Tensor result =
      node.apply("attention", inputs, {{"scale", scale ? Attribute(*scale) : Attribute()}});
  return shares_heads ? out_of_groups(node, result) : result;
}

Tensor Attention::capped_scores(const OnnxNode& node) const {
  const Tensor keys = in_groups(node, transposed(node, key, {0, 1, 3, 2}), 1);
  const Tensor products =
      out_of_groups(node, node.apply("matmul", {in_groups(node, query, group_of(*this)), keys}));
  return ops::tabulate(products.shape(), node.name(), [&](const Indices& at) {
    const Expr score =
        ops::widened(products(at)) *
        (scale ? Expr(*scale) : rsqrt(ops::widened(query.shape()[3], query.dtype())));
    return cast(softcap > 0 ? tanh(score / softcap) * softcap : score, products.dtype());
  });
}

Tensor Attention::masked(const OnnxNode& node, const Tensor& scores) const {
  return ops::tabulate(scores.shape(), node.name(), [&](const Indices& at) {
    const Expr score = bias ? scores(at) + cast(bias(at), scores.dtype()) : scores(at);
    return is_visible ? select(is_visible(at), score, min_value(scores.dtype())) : score;
  });
}

Tensor Attention::probabilities(const OnnxNode& node, const Tensor& scores) const {
  Tensor all = node.apply("softmax", {scores});
  if (!bias && !is_visible) return all;
  const Tensor peaks = node.apply("reduce_max", {scores}, {{"axis", -1}});
  return ops::tabulate(all.shape(), node.name(), [&](const Indices& at) {
    return select(peaks(ops::part_of(at, 0, -1)) == min_value(scores.dtype()), 0, all(at));
  });
}

Tensor Attention::weighted(const OnnxNode& node, const Tensor& probabilities) const {
  const Tensor sums = node.apply(
      "matmul", {in_groups(node, probabilities, group_of(*this)), in_groups(node, value, 1)});
  return cast_to(node, out_of_groups(node, sums), query.dtype());
}

void Attention::add_bias(const std::function<Expr(const Indices&)>& more) {
  bias = !bias ? more : [before = bias, more](const Indices& at) { return before(at) + more(at); };
}

void Attention::hide_unless(const std::function<Expr(const Indices&)>& condition) {
  is_visible = !is_visible ? condition : [before = is_visible, condition](const Indices& at) {
    return before(at) && condition(at);
  };
}

void Attention::expect_fits(const Tensor& x) const {
  if (x.rank() < 1 || x.rank() > 4)
    fail("\"{}\" must have 1 to 4 dimensions, but has {}", x.name(), x.rank());
  for (int d = 0; d + 1 < x.rank(); ++d) {
    const Expr& wanted = query.shape().end()[d - x.rank()];
    if (ops::is_constant(x.shape()[d], 1)) continue;
    ir::require(
        x.shape()[d] == wanted,
        fmt::format("\"{}\" has the extent {{}} in dimension {}, but must have {{}}", x.name(), d),
        {x.shape()[d], wanted});
  }
}

}  // namespace texc::onnx_io
