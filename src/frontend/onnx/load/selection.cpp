// Operators that sort, or whose results have a size that the data decides.

#include <algorithm>

#include "frontend/onnx/load/loaders.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

Tensors load_top_k(const OnnxNode& node) {
  ignore_attribute(node, "sorted", 11);  // They always are.
  const Expr k = node.opset() < 10 ? Expr(node.integer("k")) : only_size(node, 1);
  return apply_all(node, "topk", {node.input(0)},
                   {{"k", k},
                    {"axis", node.integer("axis", -1)},
                    {"largest", integer_since(node, "largest", 11, 1) != 0}},
                   2);
}

Tensors load_non_zero(const OnnxNode& node) {
  return {transposed(node, node.apply("nonzero", {node.input(0)}), {1, 0})};
}

/// A condition that is shorter than the axis leaves out the rest.
Tensors load_compress(const OnnxNode& node) {
  const Tensor x = node.has("axis") ? node.input(0) : reshaped(node, node.input(0), {-1});
  const int d = ops::dimension(node.integer("axis", 0), x.rank());
  const Tensor& given = node.input(1);
  ops::expect_rank(given, 1);
  const Tensor mask = ops::tabulate({x.shape()[d]}, node.name(), [&](const Indices& at) {
    return at[0] < given.shape()[0] && given(at);
  });
  return {node.apply("compress", {x, mask}, {{"axis", d}})};
}

/// For each slice of `x` along a dimension, how many others come before it in lexicographic order.
Tensor ranks_of_slices(const OnnxNode& node, const Tensor& x, int d) {
  Integers order = ops::axis_range(0, x.rank());
  std::rotate(order.begin(), order.begin() + d, order.begin() + d + 1);
  const Tensor rows = node.apply("flatten", {transposed(node, x, order)});
  const Axis other = axis(rows.shape()[0], "other");
  const Axis k = axis(rows.shape()[1], "k");
  return ops::tabulate({rows.shape()[0]}, node.name(), [&](const Indices& at) {
    // The first column that differs, doubled, and then 1 if the other row is the greater there.
    const Expr first = min(2 * k + select(rows(other, k) < rows(at[0], k), 0, 1), k,
                           rows(other, k) != rows(at[0], k));
    return sum(first % 2 == 0, other);
  });
}

Tensors load_unique(const OnnxNode& node) {
  const Tensor x = node.has("axis") ? node.input(0) : reshaped(node, node.input(0), {-1});
  const int d = ops::dimension(node.integer("axis", 0), x.rank());
  const Tensors found = apply_all(node, "unique", {x.rank() == 1 ? x : ranks_of_slices(node, x, d)},
                                  {{"inverse", true}, {"counts", true}}, 1);
  Tensor inverse = found[1];
  Tensor counts = found[2];
  const Axis i = axis(x.shape()[d], "i");
  Tensor firsts = scatter(filled(node, counts.shape(), max_value(Int64), Int64), {inverse(i)}, i, i,
                          min, node.name(1));
  if (node.integer("sorted", 1) == 0) {
    const Tensor order = node.apply("argsort", {firsts});
    for (Tensor* each : {&firsts, &counts}) *each = node.apply("gather", {*each, order});
    inverse = node.apply("gather", {node.apply("argsort", {order}), inverse});
  }
  return {node.apply("gather", {x, firsts}, {{"axis", d}}), firsts, inverse, counts};
}

Tensors load_non_max_suppression(const OnnxNode& node) {
  Tensor boxes = node.input(0);
  ops::expect_rank(boxes, 3);
  if (node.integer("center_point_box", 0) != 0) {
    boxes = ops::tabulate(boxes.shape(), node.name(), [&](const Indices& at) {
      const Expr half = boxes(ops::with(at, 2, at[2] % 2 + 2)) / 2;
      return boxes(ops::with(at, 2, at[2] % 2)) + select(at[2] < 2, -half, half);
    });
  }
  Tensors inputs{boxes, node.input(1),
                 node.has_input(3) ? scalar_input(node, 3) : filled(node, {}, 0, Float32),
                 node.has_input(2) ? scalar_input(node, 2) : filled(node, {}, 0, Int64)};
  if (node.has_input(4)) inputs.push_back(scalar_input(node, 4));
  return {node.apply("non_max_suppression", inputs)};
}

template <typename Element, typename Number>
Tensor table_of(const OnnxNode& node, std::span<const Number> numbers, const Integers& shape) {
  const Array array(dtype_of<Element>(), shape);
  std::ranges::copy(numbers, array.values<Element>().begin());
  return constant(array, node.name());
}

/// Compares each n-gram of the pool with each place in the row.
Tensors load_tf_idf(const OnnxNode& node) {
  if (node.has("pool_strings")) fail("texc does not support strings");
  const Tensor& given = node.input(0);
  ops::expect_integers(given);
  const Tensor x = given.rank() == 1 ? reshaped(node, given, {1, -1}) : given;
  ops::expect_rank(x, 2);
  const Integers pool = node.integers("pool_int64s");
  const Integers places = node.integers("ngram_indexes");
  Integers starts = node.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  const std::vector<double> weights =
      node.has("weights") ? node.numbers("weights") : std::vector(places.size(), 1.0);
  if (places.empty() || weights.size() != places.size() || starts.front() < 0 ||
      !std::ranges::is_sorted(starts))
    fail("its pool, its counts, its indexes and its weights do not fit each other");
  enum class Mode : std::uint8_t { Tf, Idf, TfIdf };
  const auto mode = ops::choice_as<Mode>("mode", node.text("mode"), {"TF", "IDF", "TFIDF"});
  const std::int64_t shortest = node.integer("min_gram_length");
  const std::int64_t longest = node.integer("max_gram_length");
  const std::int64_t skips = node.integer("max_skip_count");

  Tensor y = filled(node, {x.shape()[0], std::ranges::max(places) + Expr(1)}, 0, Float32);
  std::int64_t first = 0;
  for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
    const std::int64_t count = (starts[length] - starts[length - 1]) / length;
    if (first + count > std::ssize(places)) fail("it has fewer indexes than n-grams");
    const auto own = [&](const auto& list) { return std::span(list).subspan(first, count); };
    if (length >= shortest && length <= longest && count > 0) {
      const Tensor grams = table_of<std::int64_t>(
          node, std::span(pool).subspan(starts[length - 1], count * length), {count, length});
      const std::vector<Axis> axes{axis(x.shape()[0], "row"), axis(count, "gram")};
      const std::vector<Axis> tries{reduce_axis(1, length == 1 ? 2 : Expr(skips) + 2, "gap"),
                                    axis(x.shape()[1], "start")};
      const Axis word = axis(length, "word");
      const Expr place = tries[1] + word * tries[0];
      const Expr found = cast(
          sum(all(place < x.shape()[1] && x(axes[0], place) == grams(axes[1], word), word), tries),
          Float32);
      const Expr weight = table_of<float>(node, own(weights), {count})(axes[1]);
      const Tensor values = compute(
          axes, mode == Mode::Tf ? found : (mode == Mode::Idf ? minimum(found, 1) : found) * weight,
          node.name());
      y = scatter(y, {axes[0], table_of<std::int64_t>(node, own(places), {count})(axes[1])},
                  values(axes[0], axes[1]), axes, sum, node.name());
    }
    first += count;
  }
  return {given.rank() == 1 ? reshaped(node, y, {-1}) : y};
}

}  // namespace

std::vector<OnnxLoader> selection_loaders() {
  return {
      {"Compress", 9, load_compress}, {"NonMaxSuppression", 10, load_non_max_suppression},
      {"NonZero", 9, load_non_zero},  {"TfIdfVectorizer", 9, load_tf_idf},
      {"TopK", 1, load_top_k},        {"Unique", 11, load_unique},
  };
}

}  // namespace texc::onnx_io
