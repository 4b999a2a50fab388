// `ldmatrix`: which lane gets which element, its faults and its bank conflicts.

#include <fmt/core.h>

#include "simulator/race_harness.h"

namespace texc::sim {
namespace {

using enum Result;
using SimulatedMatrixLoads = RaceTest;

const Shape kWarp = blocks_of(1, 32);

/// Lane `t` gives the address of element `starts[t]` of 1024, of which the first `written` hold
/// their index. It stores its registers at `out[4 * t]`.
Loaded loader(int matrices, bool transposes, int architecture = 80) {
  const char* registers = matrices == 1 ? "%0" : matrices == 2 ? "%0, %1" : "%0, %1, %2, %3";
  return kernel("int* out, const int* starts, int written",
                fmt::format(R"(
    __shared__ __align__(16) short s[1024];
    for (int i = t; i < written; i += blockDim.x) s[i] = i;
    __syncthreads();
    int r[4] = {{}};
    asm volatile("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {{{}}}, [%4];"
                 : "+r"(r[0]), "+r"(r[1]), "+r"(r[2]), "+r"(r[3])
                 : "r"((unsigned)__cvta_generic_to_shared(s + starts[t])) : "memory");
    for (int i = 0; i < 4; ++i) out[4 * t + i] = r[i];)",
                            matrices, transposes ? ".trans" : "", registers),
                architecture);
}

template <class Start>
Result load(const Loaded& k, Start start, int written = 1024, const Shape& shape = kWarp) {
  return k.run(shape, Buffer<int>(128), Buffer<int>(tabulate(32, start)), written);
}

TEST_F(SimulatedMatrixLoads, GiveFourLanesEachRowOrColumn) {
  const auto start = [](int lane) { return lane * 37 % 128 * 8; };
  for (const int matrices : {1, 2, 4}) {
    for (const bool transposes : {false, true}) {
      const Buffer<int> out(128);
      check(loader(matrices, transposes).run(kWarp, out, Buffer<int>(tabulate(32, start)), 1024));
      std::vector<int> expected(128);
      for (int m = 0; m < matrices; ++m) {
        for (int row = 0; row < 8; ++row) {
          for (int column = 0; column < 8; ++column) {
            const int place = transposes ? 8 * column + row : 8 * row + column;
            expected[place / 2 * 4 + m] |= (start(8 * m + row) + column) << place % 2 * 16;
          }
        }
      }
      EXPECT_EQ(out.read(), expected) << matrices << transposes;
    }
  }
}

TEST_F(SimulatedMatrixLoads, NeedAWholeWarpAndAlignedRowsThatWereWritten) {
  const Loaded k = loader(4, false);
  const auto rows = [](int lane) { return 8 * lane; };
  EXPECT_EQ(load(k, rows, 256), Success);
  EXPECT_TRUE(reports(load(k, rows, 255), LaunchFailed, {"thread (31, 0, 0): uninitialised"}));
  EXPECT_TRUE(reports(load(k, [](int lane) { return 4 * lane; }), MisalignedAddress,
                      {"thread (1, 0, 0): misaligned 16-byte read"}));
  EXPECT_TRUE(reports(load(k, [](int lane) { return 40 * lane; }), IllegalAddress,
                      {"thread (26, 0, 0): out-of-range"}));
  EXPECT_TRUE(reports(load(k, rows, 256, blocks_of(1, 31)), IllegalInstruction,
                      {"lane 31 does not run this ldmatrix"}));
}

TEST_F(SimulatedMatrixLoads, NeedTheAddressesThatTheyDoNotUseOnlyBeforeSm80) {
  const auto rows = [](int lane) { return lane < 16 ? 8 * lane : 4096; };
  EXPECT_EQ(load(loader(2, false, 80), rows), Success);
  EXPECT_TRUE(reports(load(loader(2, false, 75), rows), IllegalAddress, {"thread (16, 0, 0)"}));
}

TEST_F(SimulatedMatrixLoads, RaceAsOtherReadsDo) {
  const std::string read = R"(
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(out)
                 : "r"((unsigned)__cvta_generic_to_shared(s + t % 8 * 4)) : "memory");)";
  const std::string write = "if (t == 63) s[9] = 1;";
  expect_race(blocks_of(1, 64), write + "if (mended) __syncthreads();" + read);
  expect_race(blocks_of(1, 64), read + "if (mended) __syncthreads();" + write);
}

TEST_F(SimulatedMatrixLoads, CountTheirConflictsApartAndMatrixByMatrix) {
  const auto conflicts = [](const Loaded& k, auto start) {
    check(load(k, start));
    const texc_sim_counters counters = take_counters();
    EXPECT_EQ(counters.matrix_loads, 1U);
    EXPECT_EQ(counters.shared_loads + counters.load_conflicts, 0U);
    return counters.matrix_load_conflicts;
  };
  // A 16 x 16 tile in rows of 128 bytes: as they are, with 16 bytes of padding, and swizzled.
  const auto plain = [](int lane) { return lane % 16 * 64 + lane / 16 * 8; };
  const Loaded four = loader(4, true);
  EXPECT_EQ(conflicts(four, plain), 4U * 7);
  EXPECT_EQ(conflicts(loader(1, false), plain), 7U);
  EXPECT_EQ(conflicts(four, [](int lane) { return lane % 8 * 72 + lane / 8 * 8; }), 0U);
  EXPECT_EQ(conflicts(four, [&](int lane) { return plain(lane) ^ lane % 8 * 8; }), 0U);
}

}  // namespace
}  // namespace texc::sim
