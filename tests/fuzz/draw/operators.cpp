// Calls of the library. The compiler refuses those that do not suit their operands.

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "fuzz/draw/stages.h"
#include "ir/node.h"

namespace texc::fuzz {
namespace {

class Call {
 public:
  Call(Draft& draft, Named operand)
      : draft_(draft), random_(draft.random), x_(std::move(operand)), rank_(std::ssize(x_.shape)) {}

  bool add(const std::string& call) {
    return draft_.add_stage(fmt::format("let ({}) = {}", join(results_, ", "), call), results_);
  }

  std::string any() {
    if (rank_ == 0) return map();
    switch (random_.below(10)) {
      case 0: return map();
      case 1: return reduction();
      case 2:
      case 3: return normalisation();
      case 4: return product();
      case 5: return rank_ > 2 ? window() : product();
      case 6: return movement();
      case 7: return indexing();
      case 8: return order();
      default: return gradient();
    }
  }

  /// Of constant weights, as in a model.
  std::string layer(Words& constants) {
    const Expr channels = x_.shape[1];
    const Expr outputs =
        random_.one_in(3) ? draft_.draw_extent({5000}) : random_.pick({5, 16, 16, 20, 24, 32});
    const auto weights = [&](const Shape& shape) { return constants.emplace_back(input(shape)); };
    const auto conv = [&](const Expr& count, const Expr& inputs, int taps,
                          const std::string& more) {
      return fill_in("conv({}, {}, {}, padding={}{})",
                     {x_.name, weights({count, inputs, taps, taps}), weights({count}),
                      std::to_string(taps / 2), more});
    };
    switch (random_.below(10)) {
      case 0: return conv(outputs, channels, random_.pick({1, 3}), ", stride=2");
      case 1: return conv(channels, 1, 3, ", groups=" + to_string(channels));
      case 2:
        return fill_in("add({}, {})",
                       {conv(channels, channels, random_.pick({1, 3}), ""), x_.name});
      case 3: return fill_in("concat({}, {}, axis=1)", {conv(outputs, channels, 1, ""), x_.name});
      case 4:
        return fill_in("{}_pool({}, kernel=3, stride={}, padding=1)",
                       {random_.pick({"max", "avg"}), x_.name, number(1, 2)});
      case 5:
        return fill_in("batch_norm({}, {}, {}, {}, abs({}))",
                       {x_.name, weights({channels}), weights({channels}), weights({channels}),
                        weights({channels})});
      case 6:
        return random_.one_in(2) ? normalisation()
                                 : "transpose(" + x_.name + ", perm=[0, 1, 3, 2])";
      default: return "relu(" + conv(outputs, channels, random_.pick({1, 3, 3}), "") + ")";
    }
  }

 private:
  std::string input(const Shape& shape) { return draft_.add_input(x_.dtype, shape).name; }
  std::string number(int least, int most) { return std::to_string(random_.between(least, most)); }
  std::string flag() { return random_.pick({"false", "true"}); }
  std::string axis() { return random_.one_in(2) ? "-1" : std::to_string(random_.below(rank_)); }
  Expr extent() { return draft_.draw_extent(x_.shape); }
  Shape with(std::int64_t dimension, const Expr& size) const {
    Shape shape = x_.shape;
    shape[dimension] = size;
    return shape;
  }

  std::string map() {
    if (random_.one_in(2)) {
      return fill_in("{}({})", {random_.pick({"relu", "gelu", "silu", "softplus", "elu",
                                              "hard_swish", "reciprocal", "identity"}),
                                x_.name});
    }
    Shape shape(x_.shape.begin() + random_.below(rank_ + 1), x_.shape.end());
    if (!shape.empty() && random_.one_in(2)) shape[random_.below(std::ssize(shape))] = 1;
    return fill_in("{}({}, {})", {random_.pick({"add", "multiply", "divide", "truncate_divide",
                                                "integer_pow", "prelu", "less"}),
                                  x_.name, input(shape)});
  }

  std::string reduction() {
    if (random_.one_in(3))
      return fill_in(
          "{}({}, axis={}, exclusive={}, reverse={})",
          {random_.pick({"cumsum", "cumsum", "cumprod"}), x_.name, axis(), flag(), flag()});
    if (random_.one_in(3))
      return fill_in("{}({}, axis={}, last={})",
                     {random_.pick({"argmin", "argmax"}), x_.name, axis(), flag()});
    return fill_in("reduce_{}({}, axis={}, keepdims={})",
                   {random_.pick({"sum", "max", "mean", "logsumexp"}), x_.name,
                    random_.one_in(3) ? "none" : axis(), flag()});
  }

  std::string normalisation() {
    const std::int64_t kind = random_.below(8);
    if (kind < 3)
      return fill_in("{}({}, axis={})", {kind == 0 ? "log_softmax" : "softmax", x_.name, axis()});
    if (kind < 5 && rank_ > 1) {
      const Shape keys = with(rank_ - 2, extent());
      return fill_in("attention({}, {}, {}, causal={})",
                     {x_.name, input(keys), input(keys), flag()});
    }
    if (kind == 5 && rank_ > 2) return "instance_norm(" + x_.name + ")";
    return fill_in("{}({}, {})",
                   {random_.pick({"layer_norm", "rms_norm"}), x_.name, input({x_.shape.back()})});
  }

  std::string product() {
    const Expr columns = extent();
    if (rank_ == 2 && random_.one_in(2))
      return fill_in("gemm({}, {}, {}, alpha=0.5, transpose_b=true)",
                     {x_.name, input({columns, x_.shape[1]}), input({columns})});
    Shape shape(x_.shape.begin(),
                x_.shape.begin() + (rank_ > 2 && random_.one_in(2) ? rank_ - 2 : 0));
    shape.insert(shape.end(), {x_.shape.back(), columns});
    return fill_in("matmul({}, {})", {x_.name, input(shape)});
  }

  std::string window() {
    const std::string steps = fill_in("stride={}, padding={}", {number(1, 2), number(0, 1)});
    if (random_.one_in(3)) {
      return fill_in("{}({}, kernel={}, {}, ceil_mode={})",
                     {random_.pick({"max_pool", "avg_pool", "max_pool_indices"}), x_.name,
                      number(2, 3), steps, flag()});
    }
    const bool is_transposed = random_.one_in(4);
    Shape weights{extent(), x_.shape[1]};
    if (is_transposed) std::swap(weights[0], weights[1]);
    weights.resize(rank_, random_.pick({1, 2, 3, 3}));
    return fill_in("{}({}, {}, {})",
                   {is_transposed ? "conv_transpose" : "conv", x_.name, input(weights), steps});
  }

  std::string movement() {
    const std::int64_t d = random_.below(rank_);
    Words order;
    for (std::int64_t i = 0; i < rank_; ++i) order.push_back(std::to_string(i));
    random_.shuffle(order);
    Shape shuffled = x_.shape;
    random_.shuffle(shuffled);
    switch (random_.below(9)) {
      case 0: return fill_in("reshape({}, shape=[{}])", {x_.name, spelled(shuffled)});
      case 1: return fill_in("flatten({}, axis={})", {x_.name, std::to_string(d)});
      case 2:
        return fill_in("concat({}, {}, axis={})",
                       {x_.name, input(with(d, extent())), std::to_string(d)});
      case 3:
        return fill_in("slice({}, start={}, stop={}, axis={}, step={})",
                       {x_.name, number(-3, 3), random_.pick({"-1", "5", "1000", "-1000"}), axis(),
                        random_.pick({"1", "2", "3", "-1", "-2"})});
      case 4:
      case 5:
        return fill_in("pad({}, before=[{}], after=[{}], mode=\"{}\")",
                       {x_.name, number(-1, 3), number(-1, 3),
                        random_.pick({"constant", "constant", "reflect", "edge", "wrap"})});
      case 6:
        return fill_in("{}({}, diagonal={})",
                       {random_.pick({"tril", "triu"}), x_.name, number(-2, 2)});
      default: return fill_in("transpose({}, perm=[{}])", {x_.name, join(order, ", ")});
    }
  }

  std::string indexing() {
    const std::int64_t d = random_.below(rank_);
    const Expr count = draft_.draw_extent(with(d, 1));
    const auto into_x = [&](const Shape& shape, std::int64_t dimension) {
      return draft_.add_indices(shape, x_.name, dimension).name;
    };
    switch (random_.below(5)) {
      case 0:
        return fill_in("gather({}, {}, axis={})", {x_.name, into_x({count}, d), std::to_string(d)});
      case 1:
        return fill_in("gather_elements({}, {}, axis={})",
                       {x_.name, into_x(with(d, count), d), std::to_string(d)});
      case 2:
        return fill_in("index_add({}, {}, {})",
                       {x_.name, into_x({x_.shape[0]}, 0), input(x_.shape)});
      case 3:
        return fill_in(
            "scatter_reduce({}, {}, {}, dim={}, reduce=\"{}\", include_self={})",
            {x_.name, into_x(with(d, count), d), input(with(d, count)), std::to_string(d),
             random_.pick({"sum", "prod", "mean", "amin", "amax", "last"}), flag()});
      default:
        return fill_in("unsorted_segment_{}({}, {}, num_segments={})",
                       {random_.pick({"sum", "sum", "prod", "min", "max", "mean"}), x_.name,
                        draft_.add_indices({x_.shape[0]}, results_[0], 0).name, to_string(count)});
    }
  }

  std::string order() {
    if (random_.one_in(4)) {
      return fill_in("searchsorted(sort({}), {}, right={})",
                     {input({draft_.draw_extent({})}), x_.name, flag()});
    }
    if (random_.one_in(2)) {
      results_.push_back(draft_.new_name("T"));
      return fill_in("topk({}, minimum({}, {}), largest={})",
                     {x_.name, number(1, 5), to_string(x_.shape.back()), flag()});
    }
    return fill_in("{}({}, axis={}, descending={})",
                   {random_.pick({"sort", "argsort"}), x_.name, axis(), flag()});
  }

  std::string gradient() {
    std::vector<Named> inputs = draft_.tensors();
    std::erase_if(inputs,
                  [](const Named& t) { return !t.name.starts_with('X') || !is_float(t.dtype); });
    if (inputs.empty() || x_.name.starts_with('X')) return map();
    return fill_in(
        "gradient({}, wrt={}, seed={})",
        {x_.name, random_.one_in(2) ? inputs[0].name : random_.pick(inputs).name, input(x_.shape)});
  }

  Draft& draft_;
  Random& random_;
  Named x_;
  std::int64_t rank_;
  Words results_{draft_.new_name("T")};
};

}  // namespace

bool add_operator(Draft& draft) {
  Call call(draft, draft.draw_tensor());
  return call.add(call.any());
}

bool add_layer(Draft& draft, Words& constants) {
  Named image = draft.tensors().back();
  if (constants.empty() && image.name.starts_with('X')) {
    // The extents that stand first in these lists leave room for the channels and the taps.
    const Expr channels =
        draft.random.one_in(3) ? draft.draw_extent({5000}) : draft.random.pick({3, 16, 16, 17, 32});
    const Expr height = draft.draw_extent({360, channels});
    image = draft.add_input(Float32, {draft.random.pick({1, 1, 2}), channels, height,
                                      draft.draw_extent({360, channels, height})});
  }
  if (image.shape.size() != 4) return false;
  Call call(draft, image);
  return call.add(call.layer(constants));
}

}  // namespace texc::fuzz
