#include <numbers>

#include "ir/ties.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Operator activation(const char* name, const char* summary,
                    std::vector<Operator::Parameter> attributes,
                    Expr (*f)(const Call&, const Expr&)) {
  return {name, summary, {"x"}, std::move(attributes), [f](const Call& call) {
            const Tensor& x = call.input(0);
            expect_float(x);
            return Tensors{tabulate(x.shape(), call.name(), [&](const Indices& at) {
              return cast(f(call, widened(x(at))), x.dtype());
            })};
          }};
}

Tensors relu(const Call& call) {
  const Tensor& x = call.input(0);
  expect_numbers(x);
  return {
      tabulate(x.shape(), call.name(), [&](const Indices& at) { return ir::rectify(x(at), 0); })};
}

Tensors prelu(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& slope = call.input(1);
  require_broadcasts(call, slope, x.shape());
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    return select(x(at) > 0, x(at), x(at) * read_broadcast(slope, at));
  })};
}

Expr leaky_relu(const Call& call, const Expr& x) {
  return select(x > 0, x, x * call.number("alpha"));
}

Expr elu(const Call& call, const Expr& x) {
  return select(x > 0, x, expm1(x) * call.number("alpha"));
}

Expr gelu(const Call& call, const Expr& x) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const bool is_exact = choice_of("approximate", call.text("approximate"), {"none", "tanh"}) == 0;
  if (is_exact) return 0.5 * x * (1 + erf(x * (1 / sqrt2)));
  // The tanh is 1 long before the cap, which keeps an infinite square out of the gradient.
  constexpr double rate = sqrt2 * inv_sqrtpi;
  return 0.5 * x * (1 + tanh(x * (rate + rate * 0.044715 * ir::clamp_above(x * x, 1e4))));
}

/// Each side keeps the exponent negative, and has the right slope at 0, unlike a form with `abs`.
Expr softplus(const Call& /*call*/, const Expr& x) {
  return select(x > 0, x, 0) + log1p(exp(select(x > 0, -x, x)));
}

Expr selu(const Call& call, const Expr& x) { return elu(call, x) * call.number("gamma"); }

Expr celu(const Call& call, const Expr& x) {
  return select(x > 0, x, expm1(x / call.number("alpha")) * call.number("alpha"));
}

Expr hard_sigmoid(const Call& call, const Expr& x) {
  return clamp(x * call.number("alpha") + call.number("beta"), 0, 1);
}

}  // namespace

std::vector<Operator> activation_operators() {
  return {
      {"relu", "maximum(x, 0).", {"x"}, {}, relu},
      {"prelu", "x where it is positive, and x * slope elsewhere.", {"x", "slope"}, {}, prelu},
      activation("leaky_relu", "x where it is positive, and x * alpha elsewhere.",
                 {{"alpha", Kind::Number, 0.01}}, leaky_relu),
      activation("elu", "x where it is positive, and (exp(x) - 1) * alpha elsewhere.",
                 {{"alpha", Kind::Number, 1.0}}, elu),
      activation("selu", "elu, times gamma.",
                 {{"alpha", Kind::Number, 1.6732632423543772},
                  {"gamma", Kind::Number, 1.0507009873554805}},
                 selu),
      activation("celu", "x where it is positive, and (exp(x / alpha) - 1) * alpha elsewhere.",
                 {{"alpha", Kind::Number, 1.0}}, celu),
      activation("gelu", R"(x times the normal distribution function; approximate may be "tanh".)",
                 {{"approximate", Kind::Text, "none"}}, gelu),
      activation("sigmoid", "1 / (1 + exp(-x)).", {},
                 [](const Call&, const Expr& x) { return sigmoid(x); }),
      activation("silu", "x * sigmoid(x).", {},
                 [](const Call&, const Expr& x) { return x * sigmoid(x); }),
      activation("softplus", "log(1 + exp(x)), without overflow.", {}, softplus),
      activation("mish", "x * tanh(softplus(x)).", {},
                 [](const Call& call, const Expr& x) { return x * tanh(softplus(call, x)); }),
      activation("softsign", "x / (1 + abs(x)).", {},
                 [](const Call&, const Expr& x) { return x / (1 + abs(x)); }),
      activation("hard_sigmoid", "x * alpha + beta, kept between 0 and 1.",
                 {{"alpha", Kind::Number, 0.2}, {"beta", Kind::Number, 0.5}}, hard_sigmoid),
      activation("hard_swish", "x * clamp(x / 6 + 0.5, 0, 1).", {},
                 [](const Call&, const Expr& x) { return x * clamp(x / 6 + 0.5, 0, 1); }),
  };
}

}  // namespace texc::ops
