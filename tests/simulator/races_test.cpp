// Each race is planted and caught in both orders of execution, beside the code that mends it.

#include "simulator/race_harness.h"

namespace texc::sim {
namespace {

using SimulatedRaces = RaceTest;

TEST_F(SimulatedRaces, BetweenWarps) {
  const Shape shape = blocks_of(1, 64);
  expect_race(shape, "s[t] = t; if (mended) __syncthreads(); out = s[63 - t];",
              {"shared variable", "has no barrier after it"});
  expect_race(shape, "out = s[63 - t]; if (mended) __syncthreads(); s[t] = t;");
  expect_race(shape, "s[t] = t; if (mended) __syncthreads(); s[63 - t] = t;");
  expect_race(shape, "s[t] = t; if (mended) __syncthreads(); else __syncwarp(); out = s[63 - t];");
}

TEST_F(SimulatedRaces, NotInWhatWidensALoad) {
  expect_race(blocks_of(1, 2), R"(
    if (t == 0) out = s[0] + s[1] + s[2];
    if (t == 1) s[mended ? 3 : 2] = 1;)");
}

TEST_F(SimulatedRaces, WithinAWarp) {
  const Shape shape = blocks_of(1, 32);
  expect_race(shape, "s[t] = t; if (mended) __syncwarp(); out = s[t ^ 1];",
              {"thread (0, 0, 0): racing 4-byte read", "write by thread (1, 0, 0) at line"});
  expect_race(shape, "s[t] = t; if (mended) __syncwarp(); out = s[__shfl_xor_sync(~0u, t, 1)];");
  expect_race(
      shape, "s[t] = t; __syncwarp(t < 16 ? 0xffff : 0xffff0000); out = s[t ^ (mended ? 8 : 16)];");
}

TEST_F(SimulatedRaces, AreOrderedByChainsOfWarpBarriers) {
  expect_race(blocks_of(1, 3), R"(
    if (t == 0) s[0] = 1;
    if (t < 2 && mended) __syncwarp(3);
    if (t > 0) __syncwarp(6);
    if (t == 2) out = s[0];)");
}

TEST_F(SimulatedRaces, OfOneWriterAmongManyReaders) {
  for (const char* writer : {"0", "40", "95"}) {
    expect_race(blocks_of(1, 96),
                std::string("out = s[0]; __syncwarp(); if (mended) __syncthreads(); if (t == ") +
                    writer + ") s[0] = 1;");
  }
}

TEST_F(SimulatedRaces, AcrossTheEndOfALoop) {
  expect_race(blocks_of(1, 64), R"(
    for (int i = 0; i < 3; ++i) {
      s[t] = i + t;
      __syncthreads();
      out = s[63 - t];
      if (mended) __syncthreads();
    })");
}

TEST_F(SimulatedRaces, AreFoundToTheByte) {
  expect_race(blocks_of(1, 64), "((char*)s)[t] = t; out = ((char*)s)[mended ? t : t ^ 1];");
  expect_race(
      blocks_of(1, 32),
      "((int4*)s)[t] = int4{t, t, t, t}; out = ((short*)s)[t * 8 + (mended ? 7 : 8) & 255];");
}

TEST_F(SimulatedRaces, AreNotWritesOfTheSameValue) {
  expect_race(blocks_of(1, 64), "s[1] = mended ? 7 : t;");
  expect_race(blocks_of(2, 64), "g[1] = mended ? 7 : blockIdx.x;", {"of block"});
}

TEST_F(SimulatedRaces, InGlobalMemory) {
  expect_race(blocks_of(1, 64), "g[t] = t; if (mended) __syncthreads(); out = g[63 - t];",
              {"allocation"});
  expect_race(blocks_of(2, 1),
              "g[blockIdx.x] = 1; __syncthreads(); out = g[blockIdx.x ^ !mended];");
  expect_race(blocks_of(2, 1), "if (mended) atomicAdd(g, 1); else g[0] += 1;");
}

TEST_F(SimulatedRaces, BetweenAtomicsAndPlainAccesses) {
  expect_race(
      blocks_of(1, 64),
      "if (t == 0) s[1] = 5; if (mended) __syncthreads(); else __syncwarp(); atomicAdd(s + 1, 1);");
  expect_race(blocks_of(1, 64),
              "atomicAdd(s + 1, 1); if (mended) __syncthreads(); else __syncwarp(); if (t == 0) "
              "out = s[1];");
  expect_race(blocks_of(2, 1),
              "if (blockIdx.x == 0 && !mended) g[0] = 5; __syncthreads(); atomicAdd(g, 1);");
}

}  // namespace
}  // namespace texc::sim
