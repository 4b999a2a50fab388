// RNN, GRU and LSTM. The default forms are the library's layers. One with other activations, a
// clip, peepholes or an early reset is a loop over a cell.

#include <algorithm>
#include <cctype>

#include "frontend/onnx/load/body.h"
#include "ops/types.h"

namespace texc::onnx_io {
namespace {

enum class Kind : std::uint8_t { Rnn, Gru, Lstm };
enum class Direction : std::uint8_t { Forward, Reverse, Both };
using Activation = std::function<Expr(const Expr&)>;

std::string in_lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// Each activation that has an alpha or a beta takes the next one from the node's lists.
std::vector<Activation> activations_named(const OnnxNode& node,
                                          const std::vector<std::string>& names) {
  const auto numbers = [&](const char* attribute) {
    return [list = node.has(attribute) ? node.numbers(attribute) : std::vector<double>(),
            next = std::size_t{0}](double fallback) mutable {
      return next < list.size() ? list[next++] : fallback;
    };
  };
  auto alpha = numbers("activation_alpha");
  auto beta = numbers("activation_beta");
  const auto named = [&](const std::string& name) -> Activation {
    if (name == "sigmoid") return sigmoid;
    if (name == "tanh") return [](const Expr& x) { return tanh(x); };
    if (name == "relu") return [](const Expr& x) { return maximum(x, 0); };
    if (name == "softsign") return [](const Expr& x) { return x / (1 + abs(x)); };
    if (name == "softplus")
      return [](const Expr& x) { return maximum(x, 0) + log1p(exp(-abs(x))); };
    if (name == "leakyrelu")
      return [a = alpha(0.01)](const Expr& x) { return select(x < 0, x * a, x); };
    if (name == "thresholdedrelu")
      return [a = alpha(1)](const Expr& x) { return select(x > a, x, 0); };
    if (name == "elu")
      return [a = alpha(1)](const Expr& x) { return select(x < 0, expm1(x) * a, x); };
    if (name == "affine") return [a = alpha(1), b = beta(0)](const Expr& x) { return x * a + b; };
    if (name == "scaledtanh")
      return [a = alpha(1), b = beta(1)](const Expr& x) { return tanh(x * b) * a; };
    if (name == "hardsigmoid")
      return [a = alpha(0.2), b = beta(0.5)](const Expr& x) { return clamp(x * a + b, 0, 1); };
    fail("it has the unknown activation \"{}\"", name);
  };
  std::vector<Activation> activations;
  std::ranges::transform(names, std::back_inserter(activations), named);
  return activations;
}

class RecurrentNode {
 public:
  RecurrentNode(const OnnxNode& node, Kind kind)
      : node_(node),
        kind_(kind),
        gates_(kind == Kind::Rnn   ? 1
               : kind == Kind::Gru ? 3
                                   : 4),
        is_batch_first_(integer_since(node, "layout", 14) != 0),
        direction_(ops::choice_as<Direction>("direction", node.text("direction", "forward"),
                                             {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == Direction::Both ? 2 : 1),
        x_(time_first(node.input(0))) {
    for (const std::size_t i : {1, 2}) ops::expect_rank(node.input(i), 3);
    hidden_ = node.input(2).shape()[2];
    const Expr declared = node.has("hidden_size") ? Expr(node.integer("hidden_size")) : hidden_;
    ir::require(declared == hidden_ && node.input(1).shape()[0] == directions_,
                "its weights do not have {} directions and {} hidden features",
                {directions_, declared});
    for (std::size_t i = 5; i < (kind == Kind::Lstm ? 7 : 6); ++i)
      initial_.push_back(node.has_input(i)
                             ? time_first(node.input(i))
                             : filled(node, {directions_, x_.shape()[1], hidden_}, 0, x_.dtype()));
  }

  Tensors load() const {
    const std::vector<std::string> defaults =
        kind_ == Kind::Rnn   ? std::vector<std::string>{"tanh"}
        : kind_ == Kind::Gru ? std::vector<std::string>{"sigmoid", "tanh"}
                             : std::vector<std::string>{"sigmoid", "tanh", "tanh"};
    std::vector<std::string> names =
        node_.has("activations") ? node_.texts("activations") : std::vector<std::string>();
    for (std::string& name : names) name = in_lower_case(name);
    if (!names.empty() && names.size() < directions_ * defaults.size())
      fail("it has {} activations, but needs {}", names.size(), directions_ * defaults.size());
    bool is_default = !node_.has("clip") && (kind_ != Kind::Lstm || !node_.has_input(7));
    if (kind_ == Kind::Gru) is_default &= node_.integer("linear_before_reset", 0) != 0;
    if (kind_ == Kind::Lstm) is_default &= node_.integer("input_forget", 0) == 0;
    for (std::size_t i = 0; i < directions_ * defaults.size(); ++i) {
      if (i == names.size()) names.push_back(defaults[i % defaults.size()]);
      is_default &= names[i] == defaults[i % defaults.size()];
    }
    const std::vector<Activation> activations = activations_named(node_, names);

    Tensors results = is_default ? by_library() : by_cells(activations, defaults.size());
    results[0] = transposed(node_, results[0],
                            is_batch_first_ ? Integers{1, 0, 2, 3} : Integers{0, 2, 1, 3});
    for (std::size_t i = 1; i < results.size(); ++i) results[i] = time_first(results[i]);
    return results;
  }

 private:
  /// Swaps the first two dimensions, if the batch comes first.
  Tensor time_first(const Tensor& x) const {
    ops::expect_rank(x, 3);
    return is_batch_first_ ? transposed(node_, x, {1, 0, 2}) : x;
  }

  /// The sequence is [time, batch, direction, feature].
  Tensors by_library() const {
    // For each of PyTorch's gates, its place among ONNX's.
    const Indices places = kind_ == Kind::Lstm  ? Indices{0, 2, 3, 1}
                           : kind_ == Kind::Gru ? Indices{1, 0, 2}
                                                : Indices{0};
    const auto reordered = [&](const Tensor& x) {
      ops::expect_rank_at_least(x, 2);
      return ops::tabulate(x.shape(), x.name(), [&](const Indices& at) {
        const Expr gate = floordiv(at[1], hidden_);
        return x(ops::with(
            at, 1, at[1] + (ops::item_at(places, gate % gates_) - gate % gates_) * hidden_));
      });
    };
    Tensors inputs{x_, reordered(node_.input(1)), reordered(node_.input(2))};
    if (node_.has_input(3)) inputs.push_back(reordered(node_.input(3)));
    inputs.insert(inputs.end(), initial_.begin(), initial_.end());
    if (node_.has_input(4)) inputs.push_back(node_.input(4));
    const char* op = kind_ == Kind::Rnn ? "rnn" : kind_ == Kind::Gru ? "gru" : "lstm";
    Tensors results = apply_all(node_, op, inputs, {{"reverse", direction_ == Direction::Reverse}},
                                1 + initial_.size());
    results[0] = reshaped(node_, results[0], {x_.shape()[0], x_.shape()[1], directions_, hidden_});
    return results;
  }

  Tensors by_cells(const std::vector<Activation>& activations, std::size_t each) const {
    std::vector<Tensors> parts(1 + initial_.size());
    for (std::int64_t d = 0; d < directions_; ++d) {
      const Tensors own = one_direction(d, std::span(activations).subspan(d * each, each));
      for (std::size_t i = 0; i < own.size(); ++i)
        parts[i].push_back(node_.apply("unsqueeze", {own[i]}, {{"axis", i == 0 ? 2 : 0}}));
    }
    Tensors results;
    for (const Tensors& part : parts)
      results.push_back(node_.apply("concat", part, {{"axis", results.empty() ? 2 : 0}}));
    return results;
  }

  Tensors one_direction(std::int64_t d, std::span<const Activation> activations) const {
    const Expr& steps = x_.shape()[0];
    const auto length = [&](const Expr& item) {
      return node_.has_input(4) ? cast(node_.input(4)(item), Int64) : steps;
    };
    const bool is_backward = direction_ == Direction::Reverse || d == 1;
    const auto time = [&](const Expr& step, const Expr& item) {
      return is_backward ? clamp(length(item) - 1 - step, 0, steps - 1) : step;
    };
    const Tensor inputs = node_.apply(
        "matmul", {x_, transposed(node_, slice_at(node_, node_.input(1), 0, d), {1, 0})});
    Tensors first;
    for (const Tensor& state : initial_) first.push_back(slice_at(node_, state, 0, d));

    const Step step = [&](const Tensor& number, const Tensors& states) {
      const Tensor of_input = ops::tabulate(
          ops::part_of(inputs.shape(), 1), node_.name(),
          [&](const Indices& at) { return inputs(time(number(), at[0]), at[0], at[1]); });
      Tensors next = cell(d, activations, of_input, states);
      for (std::size_t i = 0; i < next.size(); ++i)
        next[i] = by_feature([&](const Indices& at) {
          return select(number() < length(at[0]), next[i](at), states[i](at));
        });
      next.push_back(next.front());
      return next;
    };
    const Iteration iteration = iterate(node_, steps, first, step).value();
    const Tensor& all = iteration.stacked.front();
    Tensors results{ops::tabulate(all.shape(), node_.name(), [&](const Indices& at) {
      return select(at[0] < length(at[1]), all(time(at[0], at[1]), at[1], at[2]), 0);
    })};
    results.insert(results.end(), iteration.last.begin(), iteration.last.end());
    return results;
  }

  Tensor by_feature(const ops::Element& element) const {
    return ops::tabulate({x_.shape()[1], hidden_}, node_.name(), element);
  }

  /// The next states, given the product of the step's input with its weights.
  Tensors cell(std::int64_t d, std::span<const Activation> f, const Tensor& of_input,
               const Tensors& states) const {
    const auto parameter = [&](std::size_t input, int part, const Indices& at) {
      return node_.has_input(input) ? node_.input(input)(d, part * hidden_ + at[1])
                                    : constant(0, x_.dtype());
    };
    const auto of_state = [&](int gate, const Tensor& h, const Indices& at) {
      const Axis k = axis(hidden_, "k");
      return sum(h(at[0], k) * node_.input(2)(d, gate * hidden_ + at[1], k), k) +
             parameter(3, gates_ + gate, at);
    };
    const auto gate = [&](int which, const Activation& activation, const ops::Element& rest) {
      return by_feature([&](const Indices& at) {
        const Expr total =
            of_input(at[0], which * hidden_ + at[1]) + parameter(3, which, at) + rest(at);
        return activation(
            node_.has("clip") ? clamp(total, -node_.number("clip"), node_.number("clip")) : total);
      });
    };
    const Tensor& h = states[0];
    const auto plain = [&](int which, const Activation& activation) {
      return gate(which, activation, [&](const Indices& at) { return of_state(which, h, at); });
    };
    if (kind_ == Kind::Rnn) return {plain(0, f[0])};
    if (kind_ == Kind::Gru) {
      const Tensor update_gate = plain(0, f[0]);
      const Tensor reset_gate = plain(1, f[0]);
      const bool resets_late = node_.integer("linear_before_reset", 0) != 0;
      const Tensor candidate = gate(2, f[1], [&](const Indices& at) {
        return resets_late ? reset_gate(at) * of_state(2, h, at)
                           : of_state(2, node_.apply("multiply", {reset_gate, h}), at);
      });
      return {by_feature([&](const Indices& at) {
        return (1 - update_gate(at)) * candidate(at) + update_gate(at) * h(at);
      })};
    }
    const auto with_peephole = [&](int which, const Tensor& c) {
      return gate(which, f[0], [&](const Indices& at) {
        return of_state(which, h, at) + parameter(7, which, at) * c(at);
      });
    };
    const Tensor input_gate = with_peephole(0, states[1]);
    const Tensor forget_gate = with_peephole(2, states[1]);
    const Tensor candidate = plain(3, f[1]);
    const bool is_coupled = node_.integer("input_forget", 0) != 0;
    const Tensor c = by_feature([&](const Indices& at) {
      return (is_coupled ? 1 - input_gate(at) : forget_gate(at)) * states[1](at) +
             input_gate(at) * candidate(at);
    });
    const Tensor output_gate = with_peephole(1, c);
    return {by_feature([&](const Indices& at) { return output_gate(at) * f[2](c(at)); }), c};
  }

  const OnnxNode& node_;
  Kind kind_;
  int gates_;
  bool is_batch_first_;
  Direction direction_;
  std::int64_t directions_;
  Tensor x_;
  Expr hidden_;
  Tensors initial_;
};

Load layer(Kind kind) {
  return [kind](const OnnxNode& node) { return RecurrentNode(node, kind).load(); };
}

}  // namespace

std::vector<OnnxLoader> recurrent_loaders() {
  return {
      {"GRU", 7, layer(Kind::Gru)}, {"LSTM", 7, layer(Kind::Lstm)}, {"RNN", 7, layer(Kind::Rnn)}};
}

}  // namespace texc::onnx_io
