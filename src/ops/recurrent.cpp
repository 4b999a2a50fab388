// Recurrent layers and filters. The layers' weights are laid out as PyTorch's are.

#include <optional>

#include "ir/simplify.h"
#include "ir/ties.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"
#include "texc/recurrence.h"

namespace texc::ops {
namespace {

/// What the three layers have in common. A tensor of the step has the dimensions step, direction
/// (if the weights have one), batch and feature. A backward direction takes its steps from the end.
class Layer {
 public:
  /// Whether the products with the input and with the state are needed apart, or only as a sum.
  enum class Products : std::uint8_t { Summed, Apart };

  Layer(const Call& call, int gates, std::size_t state_count, Products products)
      : call_(call),
        x_(call.input(0)),
        w_(call.input(1)),
        r_(call.input(2)),
        has_directions_(w_.rank() == 3) {
    expect_float(x_);
    expect_rank(x_, 3);
    expect_rank(w_, has_directions_ ? 3 : 2);
    expect_rank(r_, w_.rank());
    hidden_ = r_.shape().back();
    width_ = ir::simplify(gates * hidden_);
    directions_ = part_of(w_.shape(), 0, -2);
    if (has_directions_)
      call.require(directions_[0] == 1 || directions_[0] == 2, "there cannot be {} directions",
                   directions_);
    expect_shape(w_, joined(directions_, {width_, x_.shape()[2]}));
    expect_shape(r_, joined(directions_, {width_, hidden_}));
    for (std::size_t i = 3; i < call.inputs().size(); ++i)
      take_optional(call.input(i), state_count);
    for (std::size_t i = 0; i < state_count; ++i)
      states_.push_back(state(shape_with(hidden_), dtype(), call.name(i == 0 ? "h" : "c")));

    const Axis k = reduce_axis(0, x_.shape()[2], "k");
    of_input_ = tabulate(shape_with(width_), call.name("input"), [&](const Indices& at) {
      return sum(wide(x_(at[0], at.end()[-2], k)) * wide(w_(weight_at(at, k))), k) +
             (products == Products::Summed ? bias(at, 0) + bias(at, width_) : bias(at, 0));
    });
    const Tensor previous = tabulate(shape_with(hidden_), call.name("previous"),
                                     [&](const Indices& at) { return before(0, at); });
    const Axis j = reduce_axis(0, hidden_, "k");
    of_state_ = tabulate(shape_with(width_), call.name("recurrent"), [&](const Indices& at) {
      return sum(previous(with(at, last(), j)) * wide(r_(weight_at(at, j))), j) +
             (products == Products::Summed ? of_input(0, at) : bias(at, width_));
    });
  }

  /// The two parts of a gate, for the feature at `at`. If they are summed, the second is that sum.
  Expr of_input(int gate, const Indices& at) const {
    return (*of_input_)(with(in_gate(gate, at), 0, flipped(at)));
  }
  Expr of_state(int gate, const Indices& at) const { return (*of_state_)(in_gate(gate, at)); }

  /// A gate is a stage, so that a gradient finds its slope from the stored value.
  Tensor gate(const char* name, const Element& value) const {
    return tabulate(shape_with(hidden_), call_.name(name), value);
  }

  const Tensor& now(std::size_t which) const { return states_[which]; }
  Expr before(std::size_t which, const Indices& at) const {
    return select(at[0] > 0, states_[which](with(at, 0, at[0] - 1)),
                  initial(which, part_of(at, 1)));
  }

  /// Takes each state's next value, and gives all steps of the first and the last step of each.
  Tensors results(const std::vector<Element>& updates) const {
    Tensors definitions;
    for (std::size_t i = 0; i < updates.size(); ++i) {
      definitions.push_back(tabulate(states_[i].shape(), states_[i].name(), [&](const Indices& at) {
        return lengths_ ? select(at[0] < length(at), updates[i](at), before(i, at))
                        : updates[i](at);
      }));
    }
    const Tensors all = recurrence(states_, definitions);
    Tensors found{sequence(all.front())};
    for (std::size_t i = 0; i < all.size(); ++i) {
      found.push_back(
          tabulate(part_of(all[i].shape(), 1), call_.name(i + 1), [&](const Indices& at) {
            return cast(select(steps() > 0, all[i](joined({steps() - 1}, at)), initial(i, at)),
                        x_.dtype());
          }));
    }
    return found;
  }

 private:
  DType dtype() const { return ir::accumulator_type(x_.dtype()); }
  Expr wide(const Expr& e) const { return cast(e, dtype()); }
  const Expr& steps() const { return x_.shape()[0]; }
  int last() const { return has_directions_ ? 3 : 2; }
  Shape shape_with(const Expr& features) const {
    return joined(joined({steps()}, directions_), {x_.shape()[1], features});
  }

  void expect_shape(const Tensor& tensor, const Shape& shape) const {
    for (int d = 0; d < tensor.rank(); ++d) {
      call_.require(
          tensor.shape()[d] == shape[d],
          fmt::format("{} has the extent {{}} in dimension {}, but needs {{}}", tensor.name(), d),
          {tensor.shape()[d], shape[d]});
    }
  }

  /// Any of the bias, the initial states and the lengths may be left out, so they are told apart by
  /// type and rank.
  void take_optional(const Tensor& tensor, std::size_t state_count) {
    if (is_integer(tensor.dtype()) && !lengths_) {
      expect_rank(tensor, 1);
      expect_shape(tensor, {x_.shape()[1]});
      // A length that is out of range is refused as an index into this table.
      const Tensor allowed =
          tabulate({steps() + 1}, call_.name("lengths"), [](const Indices& at) { return at[0]; });
      lengths_ = tabulate(tensor.shape(), call_.name("length"),
                          [&](const Indices& at) { return allowed(tensor(at)); });
    } else if (tensor.rank() == w_.rank() - 1 && !bias_) {
      expect_shape(bias_.emplace(tensor), joined(directions_, {2 * width_}));
    } else {
      if (initial_.size() == state_count) fail("{} is one initial state too many", tensor.name());
      expect_rank(tensor, w_.rank());
      expect_shape(initial_.emplace_back(tensor), part_of(shape_with(hidden_), 1));
    }
  }

  Indices weight_at(const Indices& at, const Expr& k) const {
    return joined(part_of(at, 1, -2), {at.back(), k});
  }
  Expr bias(const Indices& at, const Expr& offset) const {
    return bias_ ? wide((*bias_)(joined(part_of(at, 1, -2), {offset + at.back()})))
                 : constant(0, dtype());
  }
  Indices in_gate(int gate, const Indices& at) const {
    return with(at, last(), ir::simplify(gate * hidden_ + at.back()));
  }
  Expr initial(std::size_t which, const Indices& at) const {
    return which < initial_.size() ? wide(initial_[which](at)) : constant(0, dtype());
  }
  Expr length(const Indices& at) const { return lengths_ ? (*lengths_)(at.end()[-2]) : steps(); }

  /// Maps a step to its time in the sequence, and back: the two differ in a backward direction.
  Expr flipped(const Indices& at) const {
    const bool is_reversed = call_.flag("reverse");
    const Expr from_end =
        lengths_ ? clamp(length(at) - 1 - at[0], 0, steps() - 1) : steps() - 1 - at[0];
    if (!has_directions_ || is_constant(directions_[0], 1)) return is_reversed ? from_end : at[0];
    return select(at[1] == (is_reversed ? 0 : 1), from_end, at[0]);
  }

  Tensor sequence(const Tensor& h) const {
    const Shape features = joined(directions_, {hidden_});
    return tabulate({steps(), x_.shape()[1], product_of(features)}, call_.name(),
                    [&](const Indices& at) {
                      const Indices feature = unraveled(at[2], features);
                      const Indices own =
                          joined(joined({at[0]}, part_of(feature, 0, -1)), {at[1], feature.back()});
                      const Expr value = cast(h(with(own, 0, flipped(own))), x_.dtype());
                      return lengths_ ? select(at[0] < length(own), value, 0) : value;
                    });
  }

  const Call& call_;
  const Tensor& x_;
  const Tensor& w_;
  const Tensor& r_;
  bool has_directions_;
  Shape directions_;  ///< Empty, or their number.
  Expr hidden_;
  Expr width_;  ///< Of all the gates.
  std::optional<Tensor> bias_;
  std::optional<Tensor> lengths_;
  Tensors initial_;
  Tensors states_;
  std::optional<Tensor> of_input_;
  std::optional<Tensor> of_state_;
};

Tensors rnn(const Call& call) {
  const bool is_tanh = choice_of("activation", call.text("activation"), {"tanh", "relu"}) == 0;
  const Layer layer(call, 1, 1, Layer::Products::Summed);
  return layer.results({[&](const Indices& at) {
    const Expr total = layer.of_state(0, at);
    return is_tanh ? tanh(total) : ir::rectify(total, 0);
  }});
}

Tensors gru(const Call& call) {
  const Layer layer(call, 3, 1, Layer::Products::Apart);
  const auto sigmoid_gate = [&](const char* name, int gate) {
    return layer.gate(name, [&](const Indices& at) {
      return sigmoid(layer.of_input(gate, at) + layer.of_state(gate, at));
    });
  };
  const Tensor reset_gate = sigmoid_gate("reset", 0);
  const Tensor update_gate = sigmoid_gate("kept", 1);
  const Tensor candidate = layer.gate("fresh", [&](const Indices& at) {
    return tanh(layer.of_input(2, at) + reset_gate(at) * layer.of_state(2, at));
  });
  return layer.results({[&](const Indices& at) {
    return candidate(at) + update_gate(at) * (layer.before(0, at) - candidate(at));
  }});
}

Tensors lstm(const Call& call) {
  const Layer layer(call, 4, 2, Layer::Products::Summed);
  const auto gate = [&](const char* name, int which, Expr (*activation)(const Expr&)) {
    return layer.gate(name,
                      [&](const Indices& at) { return activation(layer.of_state(which, at)); });
  };
  const Tensor input_gate = gate("taken", 0, sigmoid);
  const Tensor forget_gate = gate("kept", 1, sigmoid);
  const Tensor candidate = gate("fresh", 2, tanh);
  const Tensor output_gate = gate("shown", 3, sigmoid);
  const Tensor tanh_of_cell =
      layer.gate("squashed", [&](const Indices& at) { return tanh(layer.now(1)(at)); });
  const Element hidden = [&](const Indices& at) { return output_gate(at) * tanh_of_cell(at); };
  const Element cell = [&](const Indices& at) {
    return forget_gate(at) * layer.before(1, at) + input_gate(at) * candidate(at);
  };
  return layer.results({hidden, cell});
}

Tensors lfilter(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& a = call.input(2);
  expect_float(x);
  const int d = dimension(call.integer("axis"), x.rank());
  expect_rank(a, 1);
  call.require(a.shape()[0] > 0, "a needs a first coefficient");

  // The sum of `coefficients[k] * signal[t - k]`, for k from `first` on.
  const auto taps = [&](const Tensor& coefficients, const Tensor& signal, int first) {
    expect_rank(coefficients, 1);
    const Tensor scaled =
        tabulate(coefficients.shape(), call.name(first == 0 ? "b" : "a"), [&](const Indices& at) {
          return widened(coefficients(at), x.dtype()) / widened(a(0), x.dtype());
        });
    const Axis k = reduce_axis(first, coefficients.shape()[0], "k");
    return [=](const Indices& at) {
      return sum(scaled(k) * widened(signal(with(at, d, at[d] - k))), k, k <= at[d]);
    };
  };
  const DType dtype = ir::accumulator_type(x.dtype());
  const std::string name = dtype == x.dtype() ? call.name() : call.name("wide");
  const Tensor own = state(x.shape(), dtype, name);
  const auto forward = taps(call.input(1), x, 0);
  const auto feedback = taps(a, own, 1);
  const Tensor y = recurrence({own}, {tabulate(x.shape(), name, [&](const Indices& at) {
                                return forward(at) - feedback(at);
                              })})[0];
  if (dtype == x.dtype()) return {y};
  return {
      tabulate(x.shape(), call.name(), [&](const Indices& at) { return cast(y(at), x.dtype()); })};
}

}  // namespace

std::vector<Operator> recurrent_operators() {
  const Operator::Parameter reverse{"reverse", Kind::Flag, false};
  const std::vector<std::string> inputs{"x", "w", "r", "bias?", "h?", "lengths?"};
  return {
      {"rnn",
       "A plain recurrent layer over x[time, batch, feature]: all its states, and the last.",
       inputs,
       {{"activation", Kind::Text, "tanh"}, reverse},
       rnn},
      {"gru", "The same for a gated recurrent unit.", inputs, {reverse}, gru},
      {"lstm",
       "The same for a long short-term memory, and its last cell too.",
       {"x", "w", "r", "bias?", "h?", "c?", "lengths?"},
       {reverse},
       lstm},
      {"lfilter",
       "The filter with the numerator b and the denominator a, from rest, as SciPy's.",
       {"x", "b", "a"},
       {{"axis", Kind::Integer, -1}},
       lfilter},
  };
}

}  // namespace texc::ops
