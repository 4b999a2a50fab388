// Tensor cores through `wmma`.

#include <bit>

#include "simulator/harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedWmma = KernelTest;

constexpr int kStride = 48;

/// A small whole number as a float16 or a bfloat16.
unsigned short narrow(int value, bool brain) {
  const auto bits = std::bit_cast<unsigned>(static_cast<float>(value));
  if (brain || value == 0) return bits >> 16;
  return (bits >> 16 & 0x8000) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
}

int a_at(int row, int column) { return (row * 3 + column * column) % 11 - 5; }
int b_at(int row, int column) { return (row * row + column * 5) % 13 - 6; }
int c_at(int row, int column) { return row * 100 + column; }

template <class F>
auto laid_out(bool by_columns, F at) {
  return tabulate(16 * kStride, [&](int i) {
    return by_columns ? at(i % kStride, i / kStride) : at(i / kStride, i % kStride);
  });
}

/// Computes `d = 2 (a b + c)`, with `a` passing through shared memory. The accumulator changes
/// layout.
Loaded multiplier(bool brain, int layouts) {
  const std::string prefix = brain ? "__mma_bf16_m16n16k16_" : "__hmma_m16n16k16_";
  const std::string a_layout = std::to_string(layouts / 2);
  const std::string b_layout = std::to_string(layouts % 2);
  return kernel("const short* a, const int* b, const float* c, float* d",
                R"(
    __shared__ __align__(32) short staged[16 * 48];
    for (int i = t; i < 16 * 48; i += 32) staged[i] = a[i];
    __syncwarp();
    int x[8], y[8];
    float sum[8];)" +
                    prefix + "ld_a(x, (const int*)staged, 48, " + a_layout + ");" + prefix +
                    "ld_b(y, b, 48, " + b_layout + ");" + "__hmma_m16n16k16_ld_c_f32(sum, c, 48, " +
                    a_layout + ");" + prefix + (brain ? "mma_f32" : "mma_f32f32") +
                    "(sum, x, y, sum, " + std::to_string(layouts) + ", 0);" +
                    "for (float& each : sum) each *= 2;" +
                    "__hmma_m16n16k16_st_c_f32(d, sum, 16, " + b_layout + ");",
                brain ? 80 : 75);
}

TEST_F(SimulatedWmma, MultipliesInEveryLayout) {
  for (const bool brain : {false, true}) {
    for (int layouts = 0; layouts < 4; ++layouts) {
      const bool first = layouts / 2 != 0;
      const bool second = layouts % 2 != 0;
      const Buffer a(laid_out(first, [&](int i, int j) { return narrow(a_at(i, j), brain); }));
      const Buffer b(laid_out(second, [&](int i, int j) { return narrow(b_at(i, j), brain); }));
      const Buffer c(laid_out(first, [](int i, int j) { return static_cast<float>(c_at(i, j)); }));
      const Buffer<float> d(256);
      check(multiplier(brain, layouts).run(blocks_of(1, 32), a, b, c, d));
      const auto expected = [&](int index) {
        const int i = second ? index % 16 : index / 16;
        const int j = second ? index / 16 : index % 16;
        int sum = c_at(i, j);
        for (int k = 0; k < 16; ++k) sum += a_at(i, k) * b_at(k, j);
        return static_cast<float>(2 * sum);
      };
      EXPECT_EQ(d.read(), tabulate(256, expected)) << brain << layouts;
      EXPECT_EQ(take_counters().matrix_multiplies, 1U);
    }
  }
}

TEST_F(SimulatedWmma, NeedsAWholeWarpAndOneAlignedTile) {
  const Loaded k =
      kernel("float* d, int stride, int spread",
             "float x[8] = {}; __hmma_m16n16k16_st_c_f32(d + t * spread, x, stride, 0);");
  const Buffer<float> d(15 * 24 + 16);
  const Shape warp = blocks_of(1, 32);
  EXPECT_EQ(k.run(warp, d, 24, 0), Success);
  EXPECT_TRUE(reports(k.run(warp, d, 32, 0), IllegalAddress, {"out-of-range"}));
  EXPECT_TRUE(reports(k.run(warp, d, 20, 0), MisalignedAddress, {"stride, 80"}));
  EXPECT_TRUE(reports(k.run(warp, d.address + 16, 16, 0), MisalignedAddress, {"multiple of 32"}));
  EXPECT_TRUE(reports(k.run(warp, d, 16, 8), IllegalInstruction, {"differs"}));
  EXPECT_TRUE(reports(k.run(blocks_of(1, 31), d, 16, 0), IllegalInstruction, {"lane 31"}));
}

TEST_F(SimulatedWmma, IsSparedMostConflictsByPadding) {
  const Loaded k = kernel("int* out, int stride", R"(
    __shared__ __align__(32) int s[512];
    for (int i = t; i < 512; i += 32) s[i] = i;
    __syncwarp();
    int x[8];
    __hmma_m16n16k16_ld_a(x, s, stride, 0);
    out[t] = x[0];)");
  for (const auto& [stride, expected] : {std::pair{16, 4U}, {32, 12U}, {48, 4U}, {64, 28U}}) {
    check(k.run(blocks_of(1, 32), Buffer<int>(32), stride));
    EXPECT_EQ(take_counters().load_conflicts, expected) << stride;
  }
}

}  // namespace
}  // namespace texc::sim
