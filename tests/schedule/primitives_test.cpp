// Each primitive over a grid of factors and sizes, fixed and symbolic, against the interpreter.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/programs.h"

namespace texc::test {
namespace {

/// A padded producer, a reduction with an epilogue, and a reader of that.
constexpr std::string_view pipeline = R"(
placeholder A: float32[n, l]
placeholder B: float32[l, m]
compute P[i: n, k: l + 1] = select(k >= 1, A[i, k - 1] * 2, 1)
compute C[i: n, j: m] = maximum(sum(P[i, k + 1] * B[k, j] + P[i, k], axis=k: 0..l), -1)
compute D[i: n, j: m] = C[i, j] + C[i, m - 1 - j]
output D
)";

/// Reducers for which order matters, or that a wrong identity would spoil.
constexpr std::string_view ordered = R"(
reducer latest(a, b) = select(b != 0, b, a) identity 0
placeholder A: int32[n, l]
placeholder B: int32[m]
compute C[i: n] = latest(select(A[i, k] % 3 == 0, A[i, k], 0), axis=k: 0..l)
compute low[i: n] = min(A[i, k] + 1000, axis=k: 0..l)
compute high[i: n] = max(A[i, k] - 1000, axis=k: 0..l)
output C, low, high
)";

constexpr std::string_view scattering = R"(
placeholder base: int32[m, l]
placeholder ids: int32[n]
placeholder X: int32[n, l]
scatter S[ids[e] % m, j] = sum(X[e, j], axis=(e: 0..n, j: 0..l), initial=base)
scan T[i: m, j: l] = sum(S[i, j], axis=i)
output T
)";

struct Case {
  std::string name;
  std::string_view program;
  std::string directives;  ///< Separated by ";", with {0} for the factor.
};

const std::vector<Case> cases{
    {"split", pipeline, "split C.i {0}; split C.k {0}; split C.i_inner 2; split D.j {0}"},
    {"split_again", pipeline, "split C.j 2 as x y; split C.x {0} as x z; compute_at P C.x"},
    {"pad", pipeline, "pad P {0}; split P.k 8; vectorize P.k_inner; pad C 1"},
    {"partition", pipeline, "partition C.j {0}; partition C.k {0}; compute_at P C.k_outer"},
    {"tile", pipeline, "tile C.i C.j {0} 3; tile D.j D.i 2 {0}"},
    {"fuse", pipeline, "fuse C.i C.j; split C.i_j {0}; compute_at P C.i_j_outer; fuse D.i D.j"},
    {"reorder", pipeline, "split C.k {0}; reorder C k_outer j k_inner i"},
    {"unroll", pipeline, "split C.k {0}; unroll C.k_inner; split P.k {0}; unroll P.k_inner"},
    {"vectorize", pipeline,
     "split C.j {0}; vectorize C.j_inner; split P.k {0}; vectorize P.k_inner; split D.j {0}; "
     "vectorize D.j_inner"},
    {"vectorize_strided", pipeline,
     "split C.i {0}; vectorize C.i_inner; split C.k 4; unroll C.k_inner"},
    {"vectorize_fused", pipeline, "fuse D.i D.j as f; split D.f {0}; vectorize D.f_inner"},
    {"vectorize_reduce", pipeline, "split C.k {0}; vectorize C.k_inner"},
    {"parallel", pipeline, "split C.j {0}; parallel C.j_outer; parallel D.i; compute_at C D.i"},
    {"parallel_reduce", pipeline, "split C.k {0}; parallel C.k_outer; compute_at C D.i"},
    {"inline", pipeline, "compute_inline P; split C.k {0}; vectorize C.k_inner"},
    {"compute_at", pipeline, "split D.i {0}; compute_at C D.i_outer; compute_at P C.k"},
    {"cache_read", pipeline,
     "split C.j {0}; vectorize C.j_inner; cache_read B C; layout B_cache j/{0} k j%{0}; split "
     "B_cache.j {0}; vectorize B_cache.j_inner"},
    {"cache_read_along_depth", pipeline,
     "split C.k {0}; vectorize C.k_inner; cache_read B C.k; layout B_cache j k/{0} k%{0}"},
    {"cache_write", pipeline,
     "cache_write C; tile C.i C.j 2 {0}; compute_at C_local C.j_outer; cache_write D"},
    {"rfactor", pipeline,
     "split C.k {0}; rfactor C.k_inner; reorder C_partial k_inner i j k_outer"},
    {"specialize", pipeline,
     "split C.i 2; specialize m < {0} {{; compute_inline P; }}; split C.j {0}; vectorize "
     "C.j_inner"},
    {"prefetch", pipeline, "split C.k {0}; prefetch B C.k_outer 2; prefetch A P.i {0}"},
    {"prefetch_for_a_copy", pipeline,
     "split C.j 64; split C.k {0}; split C.i 4; reorder C j_outer k_outer i_outer i_inner j_inner "
     "k_inner; cache_read B C; compute_at B_cache C.k_outer; prefetch B C.k_outer 1"},
    {"ordered_vectorize", ordered,
     "split C.k {0}; vectorize C.k_inner; split low.k {0}; vectorize low.k_inner"},
    {"ordered_parallel", ordered,
     "split C.k {0}; parallel C.k_outer; partition high.k {0}; parallel high.k_outer"},
    {"merge", ordered, "merge low high; split low.k {0}; vectorize low.k_inner"},
    {"scatter_owners", scattering, "parallel S.e; split S.j {0}; vectorize S.j_inner"},
    {"scatter_copies", scattering,
     "partition S.e {0}; rfactor S.e_outer; parallel S_partial.e_outer"},
    {"scan", scattering, "tile T.i T.j {0} 4; vectorize T.j_inner; parallel T.j_outer"},
};

class Primitive : public ::testing::TestWithParam<Case> {};

TEST_P(Primitive, AgreesWithTheInterpreter) {
  const std::vector<Sizes> grid{{{"n", 1}, {"l", 0}, {"m", 1}},
                                {{"n", 8}, {"l", 16}, {"m", 8}},
                                {{"n", 5}, {"l", 19}, {"m", 11}}};
  for (const int factor : {1, 3, 8, 14, 32}) {
    std::string directives = fmt::format(fmt::runtime(GetParam().directives), factor);
    std::ranges::replace(directives, ';', '\n');
    const std::string text = fmt::format("{}schedule {{\n{}\n}}\n", GetParam().program, directives);
    for (const Sizes& sizes : grid) {
      for (const bool dynamic : {false, true}) {
        ASSERT_TRUE(
            matches_interpreter(text, sizes, {.dynamic = dynamic, .options = {.threads = 3}}))
            << text;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Primitive, ::testing::ValuesIn(cases),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace texc::test
