#include "ir/typing.h"
#include "ops/library.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

Expr seed_in(const Tensor& seed) {
  expect_integers(seed);
  expect_rank(seed, 0);
  return seed();
}

Operator distribution(const char* name, const char* summary,
                      Expr (*draw)(const Expr&, const Expr&)) {
  return {name, summary, {"seed"}, {{"shape", Kind::Sizes}}, [draw](const Call& call) {
            const Shape shape = call.sizes("shape");
            return Tensors{tabulate(shape, call.name(), [&](const Indices& at) {
              return draw(seed_in(call.input(0)), raveled(at, shape));
            })};
          }};
}

Tensors dropout(const Call& call) {
  const Tensor& x = call.input(0);
  expect_float(x);
  const Expr rate = call.number("p");
  if (!(ir::number_in(rate) >= 0 && ir::number_in(rate) <= 1))
    fail("p must lie from 0 to 1, but is {}", to_string(rate));
  return {tabulate(x.shape(), call.name(), [&](const Indices& at) {
    const Expr stays = random_uniform(seed_in(call.input(1)), raveled(at, x.shape())) >= rate;
    const Expr value = widened(x(at));
    return cast(select(stays, value / (1 - constant(rate, value.dtype())), 0), x.dtype());
  })};
}

}  // namespace

std::vector<Operator> random_operators() {
  return {
      distribution("random_uniform", "float32 numbers from [0, 1), which depend on the seed alone.",
                   random_uniform),
      distribution("random_normal", "The same from the standard normal distribution.",
                   random_normal),
      {"dropout",
       "Each element is 0 with probability p, and else divided by 1 - p.",
       {"x", "seed"},
       {{"p", Kind::Number, 0.5}},
       dropout},
  };
}

}  // namespace texc::ops
