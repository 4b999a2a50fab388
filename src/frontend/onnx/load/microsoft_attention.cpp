// The operators of attention that ONNX Runtime's tools put into a model.

#include "frontend/onnx/load/body.h"
#include "frontend/onnx/load/heads.h"
#include "ir/simplify.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

/// A scale of 0 stands for the default, 1 / sqrt(features).
std::optional<double> scale_of(const OnnxNode& node) {
  return node.number("scale", 0) != 0 ? std::optional(node.number("scale")) : std::nullopt;
}

/// Refuses a node that asks for what is not supported. It may state the default.
void expect_default(const OnnxNode& node, const char* attribute, std::int64_t fallback = 0) {
  if (node.integer(attribute, fallback) != fallback)
    fail("its attribute {} must be {}", attribute, fallback);
}

void add_bias(Attention& attention, const Tensor& bias) {
  ops::expect_rank(bias, 4);
  attention.expect_fits(bias);
  attention.add_bias([bias](const Indices& at) {
    return ops::read_broadcast(bias, ops::part_of(at, 0, -1), {at[3]});
  });
}

/// Adds a large negative number at the padding: beyond each item's length, before its start, or
/// where a table has zeros.
void add_padding(const OnnxNode& node, Attention& attention, const Tensor& mask) {
  ops::expect_integers(mask);
  const Expr& batch = attention.query.shape()[0];
  const bool has_starts = mask.rank() == 1 && ir::provably_equal(mask.shape()[0], 2 * batch);
  if (mask.rank() < 1 || mask.rank() > 3)
    fail("a mask of {} dimensions is not supported", mask.rank());
  if (!has_starts)
    ir::require(mask.shape()[0] == batch, "the mask has {} items, but the batch has {}",
                {mask.shape()[0], batch});
  const Expr hidden = constant(node.number("mask_filter_value", -10000), Float32);
  attention.add_bias([=](const Indices& at) {
    if (mask.rank() > 1)
      return select((mask.rank() == 2 ? mask(at[0], at[3]) : mask(at[0], at[2], at[3])) > 0, 0,
                    hidden);
    return select(at[3] < mask(at[0]) && (has_starts ? at[3] >= mask(batch + at[0]) : Expr(true)),
                  0, hidden);
  });
}

/// What Attention and MultiHeadAttention do once they have their heads.
Tensor attend(const OnnxNode& node, Attention attention, std::size_t mask, std::size_t bias) {
  ignore_attribute(node, "mask_filter_value");
  if (node.has_input(mask)) add_padding(node, attention, node.input(mask));
  if (node.has_input(bias)) add_bias(attention, node.input(bias));
  const Expr earlier = attention.key.shape()[2] - attention.query.shape()[2];
  if (node.integer("unidirectional", 0) != 0)
    attention.hide_unless([=](const Indices& at) { return at[3] <= at[2] + earlier; });
  return merge_heads(node, attention.result(node));
}

Tensors load_attention(const OnnxNode& node) {
  expect_default(node, "do_rotary");
  expect_default(node, "past_present_share_buffer");
  const Tensor& weights = node.input(1);
  ops::expect_rank(weights, 2);
  const Integers given =
      node.has("qkv_hidden_sizes") ? node.integers("qkv_hidden_sizes") : Integers();
  const Shape widths =
      given.empty() ? Shape(3, floordiv(weights.shape()[1], 3)) : Shape(given.begin(), given.end());
  if (widths.size() != 3) fail("qkv_hidden_sizes must have 3 values, but has {}", widths.size());
  Tensors parts;
  Expr start = 0;
  for (const Expr& width : widths) {
    Tensor part = node.apply("matmul", {node.input(0), part_along(node, weights, 1, start, width)});
    if (node.has_input(2))
      part = node.apply(
          "add", {part, part_along(node, reshaped(node, node.input(2), {-1}), 0, start, width)});
    part = split_heads(node, part, node.integer("num_heads"));
    if (node.has_input(4) && !parts.empty()) {
      ops::expect_rank(node.input(4), 5);
      part = node.apply("concat", {slice_at(node, node.input(4), 0, parts.size() - 1), part},
                        {{"axis", 2}});
    }
    parts.push_back(part);
    start = start + width;
  }
  const Tensor y = attend(node, {parts[0], parts[1], parts[2], scale_of(node)}, 3, 5);
  if (node.output_count() < 2) return {y};
  for (Tensor& part : parts) part = node.apply("unsqueeze", {part}, {{"axis", 0}});
  return {y, node.apply("concat", {parts[1], parts[2]})};
}

Tensors load_multi_head_attention(const OnnxNode& node) {
  Tensors parts;
  Expr start = 0;
  for (const std::size_t i : {0, 1, 2}) {
    Tensor part = node.input(i);
    // Keys and values that come as heads have had their bias.
    if (i == 0 || part.rank() != 4) {
      ops::expect_rank(part, 3);
      if (node.has_input(3))
        part = node.apply("add", {part, part_along(node, reshaped(node, node.input(3), {-1}), 0,
                                                   start, part.shape()[2])});
      start = start + part.shape()[2];
      part = split_heads(node, part, node.integer("num_heads"));
    }
    parts.push_back(i > 0 && node.has_input(5 + i)
                        ? node.apply("concat", {node.input(5 + i), part}, {{"axis", 2}})
                        : part);
  }
  return {attend(node, {parts[0], parts[1], parts[2], scale_of(node)}, 4, 5), parts[1], parts[2]};
}

/// The rows of a table of angles for each item and position.
Tensor angles_at(const OnnxNode& node, const Tensor& table, const Tensor& x,
                 const ops::Element& position) {
  ops::expect_rank(table, 2);
  return ops::tabulate({x.shape()[0], x.shape()[2], table.shape()[1]}, node.name(),
                       [&](const Indices& at) { return table(position({at[0], at[1]}), at[2]); });
}

Tensors load_rotary_embedding(const OnnxNode& node) {
  expect_default(node, "is_packed_batching");
  if (node.number("scale", 1) != 1) fail("its attribute scale must be 1");
  const Tensor& x = node.input(0);
  const Tensor& positions = node.input(1);
  ops::expect_rank(node.input(2), 2);
  std::int64_t heads = node.integer("num_heads", 0);
  if (x.rank() == 3 && heads == 0)
    heads = constants_in({floordiv(x.shape()[2], 2 * node.input(2).shape()[1])},
                         "the number of heads")[0];
  const Tensor split = x.rank() == 3 ? split_heads(node, x, heads) : x;
  ops::expect_rank(split, 4);
  // A single position is that of the first token.
  const ops::Element position = [&](const Indices& at) {
    return positions.rank() == 2 ? ops::read_broadcast(positions, at)
                                 : scalar_input(node, 1)() + at[1];
  };
  const Tensor y =
      rotated(node, split, angles_at(node, node.input(2), split, position),
              angles_at(node, node.input(3), split, position),
              node.integer("rotary_embedding_dim", 0), node.integer("interleaved", 0) != 0);
  return {x.rank() == 3 ? merge_heads(node, y) : y};
}

/// Each item has its own number of cached tokens, after which the new ones go.
Tensors load_group_query_attention(const OnnxNode& node) {
  for (const char* attribute : {"qk_output", "sliding_window_cache"})
    expect_default(node, attribute);
  if (node.integer("smooth_softmax", 0) == 1) fail("smooth_softmax is not supported");
  const std::int64_t heads = node.integer("num_heads");
  const std::int64_t shared = node.integer("kv_num_heads");
  Tensors parts;
  for (const std::size_t i : {0, 1, 2}) {
    const std::int64_t count = i == 0 ? heads : shared;
    const std::int64_t start = i == 0 ? 0 : heads + (i == 1 ? 0 : shared);
    parts.push_back(node.has_input(1)
                        ? split_heads(node, node.input(i), count)
                        : part_along(node, split_heads(node, node.input(0), heads + 2 * shared), 1,
                                     start, count));
  }
  const Expr tokens = parts[0].shape()[2];
  const Tensor last = reshaped(node, cast_to(node, node.input(5), Int64), {parts[0].shape()[0]});
  const auto cached = [&](const Expr& item) { return maximum(last(item) + 1 - tokens, 0); };

  const bool is_interleaved = node.integer("rotary_interleaved", 0) != 0;
  const ops::Element position = [&](const Indices& at) {
    return node.has_input(9) ? node.input(9)(at) : cached(at[0]) + at[1];
  };
  for (const std::size_t i : {7, 8, 9}) ignore_input(node, i);  // Only do_rotary uses them.
  for (std::size_t i = 0; i < 2 && node.integer("do_rotary", 0) != 0; ++i) {
    parts[i] = rotated(node, parts[i], angles_at(node, node.input(7), parts[i], position),
                       angles_at(node, node.input(8), parts[i], position), 0, is_interleaved);
  }

  const Expr total = only_size(node, 6);
  for (const std::size_t i : {1, 2}) {
    const Tensor fresh = parts[i];
    const Tensor past = node.has_input(i + 2)
                            ? node.input(i + 2)
                            : filled(node, ops::with(fresh.shape(), 2, 0), 0, fresh.dtype());
    ops::expect_rank(past, 4);
    parts[i] =
        ops::tabulate(ops::with(fresh.shape(), 2, maximum(total, past.shape()[2])), node.name(i),
                      [&](const Indices& at) {
                        const Expr place = at[2] - cached(at[0]);
                        return select(place < 0, past(at),
                                      select(place < tokens, fresh(ops::with(at, 2, place)), 0));
                      });
  }
  Attention attention{parts[0], part_along(node, parts[1], 2, 0, total),
                      part_along(node, parts[2], 2, 0, total), scale_of(node),
                      node.number("softcap", 0)};
  const std::int64_t window = node.integer("local_window_size", -1);
  const bool is_causal = node.integer("causal", 1) != 0;
  attention.hide_unless([&](const Indices& at) {
    const Expr own = cached(at[0]) + at[2];
    return at[3] <= (is_causal ? own : last(at[0])) &&
           (window >= 0 ? at[3] > own - window : Expr(true));
  });
  if (node.has_input(10)) add_bias(attention, node.input(10));
  return {merge_heads(node, attention.result(node)), parts[1], parts[2]};
}

}  // namespace

std::vector<OnnxLoader> microsoft_attention_loaders() {
  return {
      {"com.microsoft.Attention", 1, load_attention},
      {"com.microsoft.GroupQueryAttention", 1, load_group_query_attention},
      {"com.microsoft.MultiHeadAttention", 1, load_multi_head_attention},
      {"com.microsoft.RotaryEmbedding", 1, load_rotary_embedding},
  };
}

}  // namespace texc::onnx_io
