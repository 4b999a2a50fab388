// ONNX's own operators for sequence models.

#include "frontend/onnx/load/body.h"
#include "frontend/onnx/load/heads.h"
#include "frontend/onnx/load/node_reading.h"
#include "ir/simplify.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

std::optional<double> scale_of(const OnnxNode& node) {
  return node.has("scale") ? std::optional(node.number("scale")) : std::nullopt;
}

/// A mask that is too short hides the keys beyond it.
void apply_mask(Attention& attention, const Tensor& mask) {
  attention.expect_fits(mask);
  const Expr& length = mask.shape().back();
  ir::require(length <= attention.key.shape()[2], "the mask has {} keys, but there are {}",
              {length, attention.key.shape()[2]});
  const auto element = [mask](const Indices& at) {
    return ops::read_broadcast(mask, ops::part_of(at, 0, -1), {at[3]});
  };
  if (!ir::provably_equal(length, attention.key.shape()[2]))
    attention.hide_unless([length](const Indices& at) { return at[3] < length; });
  mask.dtype() == Bool ? attention.hide_unless(element) : attention.add_bias(element);
}

Tensors load_attention(const OnnxNode& node) {
  const bool is_packed = node.input(0).rank() == 3;
  const auto heads = [&](std::size_t input, const char* count) {
    ignore_attribute(node, count);
    return is_packed ? split_heads(node, node.input(input), node.integer(count))
                     : node.input(input);
  };
  Attention attention{heads(0, "q_num_heads"), heads(1, "kv_num_heads"), heads(2, "kv_num_heads"),
                      scale_of(node), node.number("softcap", 0)};
  for (const Tensor* each : {&attention.query, &attention.key, &attention.value})
    ops::expect_rank(*each, 4);
  ignore_attribute(node, "softmax_precision");  // It is never below `float32`.

  // How many keys come before the first query's.
  std::function<Expr(const Expr&)> offset = [](const Expr&) { return ir::make_index(0); };
  if (node.has_input(4)) {
    attention.key = node.apply("concat", {node.input(4), attention.key}, {{"axis", 2}});
    attention.value = node.apply("concat", {node.input(5), attention.value}, {{"axis", 2}});
    offset = [&](const Expr&) { return node.input(4).shape()[2]; };
  }
  if (node.has_input(3)) apply_mask(attention, node.input(3));
  if (node.opset() >= 24 && node.has_input(6)) {
    attention.hide_unless([&](const Indices& at) { return at[3] < node.input(6)(at[0]); });
    offset = [&](const Expr& item) { return node.input(6)(item) - attention.query.shape()[2]; };
  }
  const std::int64_t left = integer_since(node, "left_window_size", 25, -1);
  const std::int64_t window = integer_since(node, "right_window_size", 25, -1);
  const std::int64_t right = node.integer("is_causal", 0) != 0 ? 0 : window;
  if (right >= 0)
    attention.hide_unless(
        [&](const Indices& at) { return at[3] <= at[2] + offset(at[0]) + right; });
  if (left >= 0)
    attention.hide_unless([&](const Indices& at) { return at[3] >= at[2] + offset(at[0]) - left; });

  const Tensor y = cast_to(node, attention.result(node), node.input(0).dtype());
  Tensors results{is_packed ? merge_heads(node, y) : y, attention.key, attention.value};
  const std::int64_t shown = node.integer("qk_matmul_output_mode", 0);
  if (node.output_count() < 4) return results;
  if (shown == 0) attention.softcap = 0;
  Tensor scores = attention.capped_scores(node);
  if (shown >= 2) scores = attention.masked(node, scores);
  results.push_back(shown >= 3 ? attention.probabilities(node, scores) : scores);
  return results;
}

Tensors load_flex_attention(const OnnxNode& node) {
  const DType dtype =
      type_attribute(node, "softmax_precision", ir::accumulator_type(node.input(0).dtype()));
  const Attention attention{cast_to(node, node.input(0), dtype),
                            cast_to(node, node.input(1), dtype),
                            cast_to(node, node.input(2), dtype), scale_of(node)};
  const auto modified = [&](const char* attribute, const Tensor& x) {
    if (!node.has(attribute)) return x;
    const GraphValues results =
        node.reading().graph.call(node.reading().subgraph(attribute), {TensorValue{x}});
    if (results.size() != 1) fail("its {} must have one output", attribute);
    const Tensor& result = tensor_in(results.front(), attribute).declared;
    ops::expect_rank(result, 4);
    return result;
  };
  const Tensor probabilities =
      attention.probabilities(node, modified("score_mod", attention.capped_scores(node)));
  return {cast_to(node, attention.weighted(node, modified("prob_mod", probabilities)),
                  node.input(0).dtype())};
}

Tensors load_rotary_embedding(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  const auto table = [&](std::size_t input) {
    return node.has_input(3) ? node.apply("gather", {node.input(input), node.input(3)})
                             : node.input(input);
  };
  const std::int64_t heads = node.integer("num_heads", 0);
  const Tensor y =
      rotated(node, x.rank() == 3 ? split_heads(node, x, heads) : x, table(1), table(2),
              node.integer("rotary_embedding_dim", 0), node.integer("interleaved", 0) != 0);
  return {x.rank() == 3 ? merge_heads(node, y) : y};
}

/// Each head has a matrix as its state, to which each token adds the product of its key and value.
Tensors load_linear_attention(const OnnxNode& node) {
  ignore_attribute(node, "chunk_size");
  enum class Rule : std::uint8_t { Linear, Gated, Delta, GatedDelta };
  const auto rule = ops::choice_as<Rule>("update_rule", node.text("update_rule", "gated_delta"),
                                         {"linear", "gated", "delta", "gated_delta"});
  const bool is_gated = rule == Rule::Gated || rule == Rule::GatedDelta;
  const bool is_delta = rule == Rule::Delta || rule == Rule::GatedDelta;
  const std::int64_t query_heads = node.integer("q_num_heads");
  const std::int64_t key_heads = node.integer("kv_num_heads");
  const std::int64_t own_heads = integer_since(node, "v_num_heads", 29);
  const std::int64_t heads = own_heads > 0 ? own_heads : key_heads;
  const std::int64_t outputs = std::max(query_heads, heads);
  const auto wide = [&](std::size_t input, std::int64_t count) {
    return split_heads(node, cast_to(node, node.input(input), Float32), count);
  };
  const Tensor query = wide(0, query_heads);
  const Tensor key = wide(1, key_heads);
  const Tensor value = wide(2, heads);
  if (heads % key_heads != 0 || outputs % heads != 0 || outputs % query_heads != 0)
    fail("its numbers of heads do not divide each other");
  const Shape shape{query.shape()[0], heads, key.shape()[3], value.shape()[3]};
  const Tensor first = node.has_input(3)
                           ? reshaped(node, cast_to(node, node.input(3), Float32), shape)
                           : filled(node, shape, 0, Float32);
  const std::optional<Tensor> decay = is_gated ? std::optional(wide(4, heads)) : std::nullopt;
  const Axis k = axis(shape[2], "k");

  const Step step = [&](const Tensor& number, const Tensors& states) {
    const Expr t = number();
    const auto key_at = [&](const Indices& at, const Expr& feature) {
      return key(at[0], floordiv(at[1], heads / key_heads), t, feature);
    };
    const Tensor decayed = ops::tabulate(shape, node.name(), [&](const Indices& at) {
      return decay ? exp(ops::read_broadcast(*decay, {at[0], at[1], t, at[2]})) * states[0](at)
                   : states[0](at);
    });
    const Tensor update =
        ops::tabulate({shape[0], heads, shape[3]}, node.name(), [&](const Indices& at) {
          Expr given = value(at[0], at[1], t, at[2]);
          if (!is_delta) return given;
          ops::expect_rank(node.input(5), 3);
          return cast(ops::read_broadcast(node.input(5), {at[0], t, at[1]}), Float32) *
                 (given - sum(decayed(at[0], at[1], k, at[2]) * key_at(at, k), k));
        });
    const Tensor next = ops::tabulate(shape, node.name(), [&](const Indices& at) {
      return decayed(at) + key_at(at, at[2]) * update(at[0], at[1], at[3]);
    });
    const Expr scale = node.number("scale", 0) != 0 ? Expr(node.number("scale")) : rsqrt(shape[2]);
    const Tensor seen =
        ops::tabulate({shape[0], outputs, shape[3]}, node.name(), [&](const Indices& at) {
          return sum(query(at[0], floordiv(at[1], outputs / query_heads), t, k) *
                         next(at[0], floordiv(at[1], outputs / heads), k, at[2]),
                     k) *
                 scale;
        });
    return Tensors{next, seen, next};
  };
  const Iteration iteration = iterate(node, query.shape()[2], {first}, step).value();
  const DType kept = node.input(node.has_input(3) ? 3 : 0).dtype();
  return {cast_to(node, merge_heads(node, transposed(node, iteration.stacked[0], {1, 2, 0, 3})),
                  node.input(0).dtype()),
          cast_to(node, iteration.last[0], kept),
          cast_to(node, transposed(node, iteration.stacked[1], {1, 0, 2, 3, 4}), kept)};
}

Tensors load_causal_conv(const OnnxNode& node) {
  const Tensor& x = node.input(0);
  for (const std::size_t i : {0, 1}) ops::expect_rank(node.input(i), 3);
  const std::int64_t dilation = integer_since(node, "dilation", 29, 1);
  const Expr history = (node.input(1).shape()[2] - 1) * dilation;
  const Shape before = ops::with(x.shape(), 2, history);
  const Tensor past = node.has_input(3) ? reshaped(node, node.input(3), before)
                                        : filled(node, before, 0, x.dtype());
  Tensors inputs{node.apply("concat", {past, x}, {{"axis", 2}}), node.input(1)};
  if (node.has_input(2)) inputs.push_back(node.input(2));
  const Tensor y = node.apply(
      "conv", inputs,
      {{"dilation", dilation}, {"groups", constants_in({x.shape()[1]}, "the channels")[0]}});
  const bool is_plain =
      ops::choice_of("activation", node.text("activation", "none"), {"none", "silu", "swish"}) == 0;
  return {is_plain ? y : node.apply("silu", {y}),
          part_along(node, inputs[0], 2, x.shape()[2], history)};
}

}  // namespace

std::vector<OnnxLoader> attention_loaders() {
  return {
      {"Attention", 23, load_attention},
      {"CausalConvWithState", 27, load_causal_conv},
      {"LinearAttention", 27, load_linear_attention},
      {"RotaryEmbedding", 23, load_rotary_embedding},
      {"ai.onnx.preview.FlexAttention", 1, load_flex_attention},
  };
}

}  // namespace texc::onnx_io
