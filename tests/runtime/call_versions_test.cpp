// Large calls with small sizes, or with views that are not dense, get code of their own.

#include "driver/call_versions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "driver/signature_of.h"
#include "support/arrays.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

constexpr const char* gather = R"(placeholder T: float32[n, m]
placeholder ids: int64[k]
compute Z[e: k, j: m] = T[ids[e], j]
output Z
)";

constexpr const char* row_sums = R"(placeholder X: float32[n, m]
compute Z[i: n] = sum(X[i, j], axis=j: 0..m)
output Z
)";

Kernel kernel_of(const char* text) {
  const Program program = parse_program(text);
  return build(program.inputs, program.outputs);
}

std::vector<float> counting(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

TEST(CallVersions, AreChosenByShapesAlone) {
  const Program p = parse_program(row_sums);
  const ir::Graph graph(p.inputs, p.outputs);
  const auto versions = driver::CallVersions::of(graph, {});
  const runtime::Executable general{driver::signature_of(graph, {})};
  const auto version_for = [&](std::int64_t n, std::int64_t m) {
    const std::vector<View> arguments{View(static_cast<const void*>(&n), Float32, {n, m})};
    const auto call = versions->choose(general, {general.signature, arguments, {}}, arguments, {});
    return call ? call->version : nullptr;
  };
  EXPECT_EQ(version_for(100, 3), nullptr);
  EXPECT_EQ(version_for(5000, 17), nullptr);
  EXPECT_EQ(version_for(17, 100000), nullptr);
  EXPECT_EQ(version_for(100000, 65), nullptr);
  EXPECT_NE(version_for(100000, 64), nullptr);
  const auto three = version_for(100000, 3);
  ASSERT_NE(three, nullptr);
  EXPECT_EQ(three->signature.sizes[1].compiled_in, 3);
  EXPECT_EQ(version_for(200000, 3), three);
  EXPECT_NE(version_for(100000, 4), three);
  EXPECT_EQ(driver::CallVersions::of(graph, {.schedule = Schedule()}), nullptr);
}

TEST(CallVersions, AreLimitedInNumber) {
  const Program p =
      parse_program("placeholder X: uint8[n, a, b]\ncompute Z[] = X[0, 0, 0]\noutput Z\n");
  const ir::Graph graph(p.inputs, p.outputs);
  const auto versions = driver::CallVersions::of(graph, {.cache = false});
  const runtime::Executable general{driver::signature_of(graph, {})};
  std::vector<std::weak_ptr<const runtime::Executable>> all;
  for (std::int64_t i = 0; i < 70; ++i) {
    const std::vector<View> arguments{
        View(static_cast<const void*>(&i), UInt8, {1 << 20, 1 + i / 10, 1 + i % 10})};
    all.emplace_back(versions->choose(general, {general.signature, arguments, {}}, arguments, {})
                         .value()
                         .version);
  }
  EXPECT_EQ(std::ranges::count(all, false, &std::weak_ptr<const runtime::Executable>::expired), 64);
}

TEST(CallVersions, ServeThreadsThatArriveTogether) {
  const Kernel kernel = kernel_of(row_sums);
  const std::vector<float> ones(400000, 1);
  std::vector<std::jthread> threads;
  for (const std::int64_t m : {2, 3, 3, 4}) {
    threads.emplace_back([&, m] {
      EXPECT_EQ(numbers_in(kernel.run({view(ones.data(), {100000, m})})[0]),
                Numbers(100000, static_cast<double>(m)));
    });
  }
}

TEST(CallVersions, ReadAViewThatIsTooLargeToCopy) {
  const std::vector<float> row = counting(100);
  const Array ids = array_of(Int64, {2}, {5, 9'999'999'999});
  const Array z = kernel_of(gather).run({view(row.data(), {10'000'000'000, 100}, {0, 1}), ids})[0];
  EXPECT_EQ(z.values<float>()[199], 99);
}

TEST(CallVersions, FollowAnyStrides) {
  const std::vector<float> table = counting(1'000'000);
  const Array ids = array_of(Int64, {3}, {499, 0, 7});
  const Kernel kernel = kernel_of(gather);
  for (const View& strided :
       {view(table.data() + 3, {1000, 500}, {1000, 1}), view(table.data(), {500, 1000}, {1, 1000}),
        view(&table.back(), {1000, 500}, {-1000, -2})}) {
    EXPECT_EQ(numbers_in(kernel.run({strided, ids})[0]),
              numbers_in(kernel.run({Array::copy_of(strided), ids})[0]));
    EXPECT_TRUE(refuses([&] { kernel.run({strided, array_of(Int64, {1}, {1000})}); },
                        {"Z reads T out of range", "1000"}));
  }
}

TEST(CallVersions, LeaveAViewThatSurroundsAnOutputToBeCopied) {
  const Kernel kernel =
      kernel_of("placeholder X: float32[n]\ncompute Z[i: n] = X[i] + 1\noutput Z\n");
  std::vector<float> pairs = counting(1'000'000);
  kernel({view(pairs.data(), {500'000}, {2})}, {view(pairs.data() + 1, {500'000}, {2})});
  EXPECT_EQ(pairs, counting(1'000'000));
}

}  // namespace
}  // namespace texc::test
