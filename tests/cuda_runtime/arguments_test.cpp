#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "cuda_runtime/handmade.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

using CudaArguments = CudaTest;
using CudaCopy = CudaTest;

TEST_F(CudaArguments, MayHaveAnyStridesAndAddress) {
  const Kernel kernel = increment_kernel();
  const Array data = on_device({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(on_host(kernel.run({part_of(data, 1, {3})})[0]), (Numbers{3, 4, 5}));
  EXPECT_EQ(on_host(kernel.run({part_of(data, 5, {3}, {-2})})[0]), (Numbers{7, 5, 3}));
  EXPECT_EQ(on_host(kernel.run({part_of(data, 2, {2}, {0})})[0]), (Numbers{4, 4}));

  kernel({part_of(data, 0, {3}, {2})}, {part_of(data, 1, {3}, {2})});
  EXPECT_EQ(on_host(data), (Numbers{1, 2, 3, 4, 5, 6}));
  kernel({part_of(data, 4, {2})}, {part_of(data, 1, {2})});
  EXPECT_EQ(on_host(data), (Numbers{1, 6, 7, 4, 5, 6}));
}

TEST_F(CudaArguments, MayBeTheSameWhereThatIsSafe) {
  const Kernel kernel = increment_kernel();
  const Array data = on_device({1, 2, 3, 4});
  kernel({data}, {data});
  kernel({part_of(data, 1, {2}, {2})}, {part_of(data, 1, {2}, {2})});
  EXPECT_EQ(on_host(data), (Numbers{2, 4, 4, 6}));
  EXPECT_TRUE(refuses([&] { kernel({part_of(data, 0, {3})}, {part_of(data, 1, {3})}); },
                      {"B overlaps the input A"}));
}

TEST_F(CudaArguments, MustBeOnADevice) {
  const Kernel kernel = increment_kernel();
  const Array host = array_of(Float32, {2}, {1, 2});
  EXPECT_TRUE(refuses([&] { kernel.run({host}); }, {"A is on the CPU"}));
  EXPECT_TRUE(refuses([&] { kernel({host}, {Array(Float32, {2})}); }, {"A is on the CPU"}));
  const View disguised(host.data(), Float32, {2}, {}, Device::Cuda);
  EXPECT_TRUE(refuses([&] { kernel({on_device({1, 2})}, {disguised}); }, {"B", "not a device's"}));
  EXPECT_TRUE(refuses([&] { cuda::to_host(disguised); }, {"source", "not a device's"}));
}

TEST_F(CudaArguments, NeedNoAddressWhenEmpty) {
  const View nothing(static_cast<void*>(nullptr), Float32, {0}, {}, Device::Cuda);
  const Array result = increment_kernel().run({nothing})[0];
  EXPECT_EQ(result.device(), Device::Cuda);
  EXPECT_EQ(result.size(), 0);
}

TEST_F(CudaArguments, MayBeDroppedWhileInUse) {
  const Kernel kernel = increment_kernel();
  Array data = on_device({0});
  for (int i = 0; i < 1500; ++i) data = kernel.run({data})[0];
  EXPECT_EQ(on_host(data), Numbers{1500});
}

/// A view of `shape` within `whole`, with its dimensions in any order, direction and spacing.
View random_layout(const View& whole, const Extents& shape, std::mt19937& random) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::ranges::shuffle(order, random);
  Extents strides(shape.size());
  std::int64_t first = random() % 3;
  std::int64_t step = 1;
  for (const std::size_t d : order) {
    if (random() % 4 == 0) step *= 2;
    strides[d] = random() % 4 == 0 ? -step : step;
    if (strides[d] < 0) first += (shape[d] - 1) * step;
    step *= shape[d];
  }
  return part_of(whole, first, shape, strides);
}

TEST_F(CudaCopy, AgreesWithTheHostOnAnyLayout) {
  constexpr std::int64_t room = 2 + 8 * 8 * 8;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto noise = [&](DType dtype) {
    Numbers numbers(is_complex(dtype) ? 2 * room : room);
    for (double& number : numbers) number = random() % 100;
    return array_of(dtype, {room}, numbers);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const DType dtype = std::array{UInt8, Float16, Float32, Complex64, Complex128}[trial % 5];
    Extents shape(random() % 4);
    for (std::int64_t& extent : shape) extent = 1 + random() % 4;
    const auto copy_within = [&, seed = random()](const View& from, const View& to) {
      std::mt19937 same(seed);
      const View source = random_layout(from, shape, same);
      cuda::copy(source, random_layout(to, shape, same));
      return on_host(to);
    };
    const Array from = noise(dtype);
    const Array to = noise(dtype);
    const Numbers expected = copy_within(from, Array::copy_of(to));
    ASSERT_EQ(copy_within(cuda::to_device(from), cuda::to_device(to)), expected) << trial;
    ASSERT_EQ(copy_within(from, cuda::to_device(to)), expected) << trial;
    ASSERT_EQ(copy_within(cuda::to_device(from), Array::copy_of(to)), expected) << trial;
  }
}

TEST_F(CudaCopy, TransposesOverSeveralBlocks) {
  Numbers numbers(37 * 41);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Array host = array_of(Float32, {std::ssize(numbers)}, numbers);
  EXPECT_EQ(on_host(part_of(on_device(numbers), 0, {37, 41}, {1, 37})),
            numbers_in(part_of(host, 0, {37, 41}, {1, 37})));
}

TEST_F(CudaCopy, ChecksItsViews) {
  const Array data = on_device({1, 2, 3});
  const auto refused = [](const View& from, const View& to, const std::string& words) {
    return refuses([&] { cuda::copy(from, to); }, {words});
  };
  EXPECT_TRUE(refused(data, Array(Float32, {4}), "float32[3] to float32[4]"));
  EXPECT_TRUE(refused(data, Array(Int32, {3}), "float32[3] to int32[3]"));
  EXPECT_TRUE(refused(part_of(data, 0, {2}), part_of(data, 1, {2}), "overlap"));
  EXPECT_TRUE(refused(Array(Float32, {2}), part_of(data, 0, {2}, {0}), "several elements"));
  const std::array<float, 3> fixed{};
  EXPECT_TRUE(refused(data, view(fixed.data(), {3}), "read-only"));
  EXPECT_TRUE(refused(data, view(static_cast<float*>(nullptr), {3}), "null"));
}

}  // namespace
}  // namespace texc::test
