#include <gtest/gtest.h>
#include <texc/texc.h>

#include <array>

namespace {

using namespace texc;

/// Each row of x over its length, or over epsilon if that is more.
std::vector<Tensor> normalize_rows(const Call& call) {
  const Tensor& x = call.input(0);
  if (x.rank() != 2) throw Error(x.name() + " must be a matrix");
  const Axis k = reduce_axis(0, x.shape()[1]);
  const Tensor length = compute(
      {x.shape()[0]}, [&](const Expr& i) { return sqrt(sum(x(i, k) * x(i, k), k)); },
      call.name("length"));
  const auto element = [&](const Expr& i, const Expr& j) {
    return x(i, j) / maximum(length(i), call.number("epsilon"));
  };
  return {compute(x.shape(), element, call.name())};
}

TEST(AddingAnOperator, NormalizeRows) {
  register_operator({
      .name = "normalize_rows",
      .summary = "Scales each row to length 1.",
      .inputs = {"x"},
      .attributes = {{"epsilon", Operator::Parameter::Kind::Number, 1e-12}},
      .define = normalize_rows,
  });

  const std::array<float, 4> x{3, 4, 0, 0};
  std::array<float, 4> y{};
  call_operator("normalize_rows", {view(x.data(), {2, 2})}, {view(y.data(), {2, 2})});
  const std::array<float, 4> expected{0.6F, 0.8F, 0, 0};
  for (std::size_t i = 0; i < y.size(); ++i) EXPECT_NEAR(y[i], expected[i], 1e-6);
}

}  // namespace
