#include "runtime/overlap.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace texc::runtime {
namespace {

/// The address of each byte of each element.
std::vector<std::intptr_t> bytes_of(const View& view) {
  const auto width = static_cast<std::int64_t>(size_of(view.dtype()));
  std::vector<std::intptr_t> bytes;
  for (std::int64_t element = 0; element < view.size(); ++element) {
    auto address = reinterpret_cast<std::intptr_t>(view.data());
    std::int64_t rest = element;
    for (std::size_t d = 0; d < view.shape().size(); ++d) {
      address += rest % view.shape()[d] * view.strides()[d] * width;
      rest /= view.shape()[d];
    }
    for (std::int64_t byte = 0; byte < width; ++byte) bytes.push_back(address + byte);
  }
  return bytes;
}

TEST(Overlap, AgreesWithEnumeration) {
  std::vector<std::int32_t> memory(400);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a test repeats.
  const auto between = [&](int lo, int hi) {
    return std::uniform_int_distribution(lo, hi)(random);
  };
  const auto any_view = [&] {
    std::vector<std::int64_t> shape(between(0, 3));
    std::vector<std::int64_t> strides(shape.size());
    for (std::int64_t& extent : shape) extent = between(0, 4);
    for (std::int64_t& stride : strides) stride = between(-9, 9);
    return View(&memory[between(195, 205)], between(0, 1) == 0 ? Int8 : Int32, shape, strides);
  };
  for (int trial = 0; trial < 5000; ++trial) {
    const View a = any_view();
    const View b = any_view();
    const std::vector<std::intptr_t> bytes = bytes_of(a);
    const std::set<std::intptr_t> distinct(bytes.begin(), bytes.end());
    ASSERT_EQ(overlaps_itself(a), distinct.size() < bytes.size()) << trial;
    const auto shared = [&](std::intptr_t byte) { return distinct.contains(byte); };
    ASSERT_EQ(overlap(a, b), std::ranges::any_of(bytes_of(b), shared)) << trial;
  }
}

TEST(Overlap, LargeInterleavedViewsAreApart) {
  constexpr std::int64_t n = 1 << 20;
  std::vector<char> row(n);
  const View left(row.data(), Int8, {n, n / 2}, {n, 1});
  const View even(row.data(), Int8, {n, n / 2}, {n, 2});
  EXPECT_FALSE(overlap(left, View(&row[n / 2], Int8, {n, n / 2}, {n, 1})));
  EXPECT_FALSE(overlap(even, View(&row[1], Int8, {n, n / 2}, {n, 2})));
  EXPECT_TRUE(overlap(left, even));
  EXPECT_FALSE(overlaps_itself(View(row.data(), Int8, {n, n}, {1, n})));
}

}  // namespace
}  // namespace texc::runtime
