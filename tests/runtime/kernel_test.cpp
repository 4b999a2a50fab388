#include <gtest/gtest.h>

#include "support/arrays.h"
#include "texc/texc.h"

namespace texc {
namespace {

using test::array_of;
using test::Numbers;
using test::numbers_in;

TEST(Kernel, TakesAnyStrides) {
  const Tensor A = placeholder({var("n"), var("m")}, Float64, "A");
  const Kernel kernel = build(
      {A}, {compute(A.shape(), [&](const Expr& i, const Expr& j) { return A(i, j) + 10; }, "B")});
  const Numbers data{1, 2, 3, 4};
  EXPECT_EQ(numbers_in(kernel.run({view(data.data(), {2, 2}, {1, 2})})[0]),
            (Numbers{11, 13, 12, 14}));
  EXPECT_EQ(numbers_in(kernel.run({view(&data[3], {2, 2}, {0, -1})})[0]),
            (Numbers{14, 13, 14, 13}));

  Numbers interleaved{1, 0, 2, 0};
  kernel({view(interleaved.data(), {1, 2}, {4, 2})}, {view(&interleaved[1], {1, 2}, {4, 2})});
  EXPECT_EQ(interleaved, (Numbers{1, 11, 2, 12}));
}

TEST(Kernel, TellsItsParameters) {
  const Expr n = var("n");
  const Tensor A = placeholder({n, 3}, Int8, "A");
  const Tensor B = compute({2 * n, var("m")}, [](const Expr& i, const Expr&) { return i; }, "B");
  const Kernel kernel = build({A}, {B});
  using Words = std::vector<std::string>;
  ASSERT_EQ(kernel.inputs().size(), 1);
  EXPECT_EQ(kernel.inputs()[0].name, "A");
  EXPECT_EQ(kernel.inputs()[0].dtype, Int8);
  EXPECT_EQ(kernel.outputs().at(0).shape, (Words{"2 * n", "m"}));
  EXPECT_EQ(kernel.size_names(), (Words{"n", "m"}));
  EXPECT_EQ(kernel.device(), Device::Cpu);
  EXPECT_EQ(kernel.output_shapes({Array(Int8, {4, 3})}, {{"m", 5}}).at(0), (test::Extents{8, 5}));
}

TEST(Kernel, TakesMoreArgumentsThanItsStackBuffersHold) {
  constexpr int count = 200;
  std::vector<Tensor> inputs;
  Expr total = constant(array_of(Int64, {}, {1000}))();
  for (int i = 0; i < count; ++i) {
    inputs.push_back(placeholder({var("n" + std::to_string(i))}, Int64));
    total = total + inputs.back().shape()[0];
  }
  const Kernel kernel = build(inputs, {compute(std::vector<Axis>{}, total, "total")});
  const Array pair(Int64, {2});
  EXPECT_EQ(numbers_in(kernel.run(std::vector<View>(count, pair))[0]), Numbers{1000 + 2 * count});
}

}  // namespace
}  // namespace texc
