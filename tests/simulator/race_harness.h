#pragma once

// Plants a race, and expects it to be caught in both orders of execution.

#include <string>
#include <vector>

#include "simulator/harness.h"

namespace texc::sim {

class RaceTest : public KernelTest {
 protected:
  /// The body has the arrays `s`, shared and all zero, and `g`, global and all zero, and an `out`.
  static Loaded with_arrays(const std::string& body) {
    return kernel("int* g, int* results, bool mended", R"(
      __shared__ __align__(16) int s[128];
      int& out = results[blockIdx.x * blockDim.x + t];
      for (int i = t; i < 128; i += blockDim.x) s[i] = 0;
      __syncthreads();
      )" + body + "\n__syncthreads(); if (t == 0) atomicAdd(g + 128, s[g[129]]);");
  }

  static Result run(const Loaded& k, const Shape& shape, bool mended) {
    return k.run(shape, Buffer<int>(130, 0), Buffer<int>(256), mended);
  }

  /// The body must race unless `mended` is true.
  static void expect_race(const Shape& shape, const std::string& body,
                          std::vector<std::string> words = {}) {
    const Loaded k = with_arrays(body);
    words.emplace_back("racing");
    for (const char* order : {"forward", "reversed"}) {
      set("TEXC_SIM_ORDER", order);
      EXPECT_TRUE(reports(run(k, shape, true), Result::Success, {})) << order << body;
      EXPECT_TRUE(reports(run(k, shape, false), Result::LaunchFailed, words)) << order << body;
    }
  }
};

}  // namespace texc::sim
