// Each primitive for a GPU over several factors and sizes, against the interpreter. The simulator
// fails a run that lacks a barrier.

#include <fmt/core.h>

#include "cuda/programs.h"
#include "support/cuda.h"
#include "support/errors.h"

namespace texc::test {
namespace {

constexpr std::string_view pipeline = R"(
placeholder A: float32[n, l]
placeholder B: float32[l, m]
compute P[i: n, k: l + 1] = select(k >= 1, A[i, k - 1] * 2, 1)
compute C[i: n, j: m] = maximum(sum(P[i, k + 1] * B[k, j] + P[i, k], axis=k: 0..l), -1)
compute D[i: n, j: m] = C[i, j] + C[i, m - 1 - j]
output D
)";

/// The first reducer keeps the digits of a number in order, so any exchange of two steps shows.
constexpr std::string_view ordered = R"(
reducer digits((a, p), (b, q)) = (a * q + b, p * q) identity (0, 1)
placeholder A: int32[n, l]
placeholder B: int8[l, m]
compute (C, scale)[i: n] = digits((A[i, k], int32(3)), axis=k: 0..l)
compute low[j: m] = min(B[k, j], axis=k: 0..l)
compute where[j: m] = argmax(B[k, j], axis=k: 0..l)
output C, scale, low, where
)";

constexpr std::string_view scattering = R"(
placeholder base: int32[m, l]
placeholder ids: int32[n]
placeholder X: int32[n, l]
scatter S[ids[e] % m, j] = sum(X[e, j], axis=(e: 0..n, j: 0..l), initial=base)
scan T[i: m, j: l] = sum(S[i, j], axis=i)
output T
)";

constexpr std::string_view halves = R"(
placeholder A: float16[n, l]
placeholder B: float16[m, l]
compute C[i: n, j: m] = maximum(sum(A[i, k] * B[j, k], axis=k: 0..l), 0)
output C
)";

struct Case {
  std::string name;
  std::string_view program;
  std::string directives;  ///< With {0} for the factor.
};

const std::string tiled =
    "tile C.i C.j 2 {0}; split C.k 5; bind C.i_outer blockIdx.y; bind C.j_outer blockIdx.x; "
    "bind C.i_inner threadIdx.y; bind C.j_inner threadIdx.x; ";
const std::string fragments =
    "tile C.i C.j 32 32; split C.k 32; split C.i_inner 16 as a x; split C.j_inner 16 as b y; "
    "split C.k_inner 16 as c z; reorder C a k_outer c b x y z; unroll C.b; unroll C.c; "
    "bind C.a threadIdx.y; bind C.i_outer blockIdx.x; tensorize C.x; cache_read A C; "
    "cache_read B C; compute_at A_cache C.k_outer; compute_at B_cache C.k_outer; pad A_cache 8; "
    "bind A_cache.k threadIdx.x; bind B_cache.j threadIdx.x; ";

const std::vector<Case> cases{
    {"one_thread", pipeline, "split C.j {0}; vectorize C.j_inner; compute_at P C.k"},
    {"bind", pipeline, tiled + "fuse D.i D.j as f; split D.f {0}; bind D.f_inner threadIdx.z"},
    {"registers", pipeline, tiled + "compute_at P C.k_outer"},
    {"shared", pipeline, tiled + "compute_at P C.k_outer; bind P.k threadIdx.x"},
    {"shared_by_one", pipeline, tiled + "compute_at P C.k_outer; scope P shared"},
    {"shared_in_shared", pipeline,
     tiled + "compute_at P C.k_outer; bind P.i threadIdx.x; cache_read A P; "
             "compute_at A_cache P.i; bind A_cache.i threadIdx.y"},
    {"vector_copy", pipeline,
     tiled + "cache_read B C; compute_at B_cache C.k_outer; split B_cache.j 4; "
             "vectorize B_cache.j_inner; bind B_cache.j_outer threadIdx.x; pad B_cache 1"},
    {"double_buffer", pipeline,
     tiled + "compute_at P C.k_outer; bind P.k threadIdx.x; unroll P.i; double_buffer P"},
    {"pipeline", pipeline,
     tiled + "cache_read B C; compute_at B_cache C.k_outer; split B_cache.j 4; vectorize "
             "B_cache.j_inner; "
             "bind B_cache.j_outer threadIdx.x; pipeline B_cache 3; swizzle B_cache; "
             "compute_at P C.k_outer; bind P.k threadIdx.x; pipeline P 2"},
    {"align", pipeline,
     "align P.k P; split P.k 4; vectorize P.k_inner; split P.k_outer {0}; bind P.k_outer_inner "
     "threadIdx.x; "
     "align C.j C; split C.j {0}; vectorize C.j_inner; bind C.i blockIdx.x"},
    {"warp_tiles", pipeline,
     "split C.i {0}; split C.j 12; split C.k 8; reorder C i_outer j_outer k_outer k_inner i_inner "
     "j_inner; "
     "bind C.i_inner warp.rows; bind C.j_inner warp.columns; bind C.i_outer blockIdx.x"},
    {"warp_reduces", pipeline,
     "split C.i 16; split C.k {0}; reorder C i_outer j k_outer i_inner k_inner; bind C.i_inner "
     "warp.rows; "
     "bind C.k_inner warp.columns; bind C.j blockIdx.x"},
    {"rounds", pipeline, tiled + "reorder C k_outer i_inner j_inner"},
    {"threads_reduce", pipeline,
     "split C.k {0}; bind C.k_inner threadIdx.x; bind C.i blockIdx.x; split C.j 4; "
     "bind C.j_inner threadIdx.y"},
    {"threads_reduce_a_tile", pipeline,
     "tile C.j C.k 2 {0}; reorder C k_outer k_inner j_inner; vectorize C.j_inner; "
     "bind C.k_inner threadIdx.y; split C.k_outer 2; bind C.k_outer_inner threadIdx.x"},
    {"blocks_reduce", pipeline, "split C.k {0}; bind C.k_outer blockIdx.x; bind C.i blockIdx.y"},
    {"shared_reduction", pipeline,
     "split D.j 3; bind D.j_inner threadIdx.x; cache_read C D.j; compute_inline C_cache; "
     "cache_write C; "
     "compute_at C_local C.j; split C_local.k {0}; bind C_local.k_inner threadIdx.x"},
    {"ordered_runs", ordered,
     "partition C.k {0}; bind C.k_outer threadIdx.x; partition where.k {0}; "
     "bind where.k_outer threadIdx.y; split low.k {0}; bind low.k_inner threadIdx.x"},
    {"ordered_steps", ordered,
     "split C.k 2; vectorize C.k_inner; split C.k_outer {0}; bind C.k_outer_inner threadIdx.x; "
     "split C.i 2; bind C.i_inner threadIdx.y; split where.k {0}; bind where.k_inner threadIdx.x"},
    {"ordered_blocks", ordered, "split C.k {0}; bind C.k_outer blockIdx.z"},
    {"atomics", scattering,
     "split S.e {0}; bind S.e_outer blockIdx.x; bind S.e_inner threadIdx.x; split T.j {0}; "
     "bind T.j_inner threadIdx.x"},
    {"sort", scattering, "sort S; split S.j {0}; bind S.j_inner threadIdx.x; bind S.i blockIdx.x"},
    {"tensorize", halves, fragments + "layout B_cache k j; split B_cache.k {0}"},
};

class CudaPrimitive : public CudaTest, public ::testing::WithParamInterface<Case> {};

TEST_P(CudaPrimitive, AgreesWithTheInterpreter) {
  const Sizes empty{{"n", 1}, {"l", 0}, {"m", 1}};
  const Sizes even{{"n", 8}, {"l", 64}, {"m", 32}};
  const Sizes odd{{"n", 35}, {"l", 71}, {"m", 11}};
  for (const auto& [factor, sizes, dynamic] :
       {std::tuple(3, odd, false), {8, empty, true}, {32, even, false}, {64, odd, true}}) {
    const std::string text =
        scheduled(GetParam().program, fmt::format(fmt::runtime(GetParam().directives), factor));
    ASSERT_TRUE(matches_interpreter(text, sizes, {.dynamic = dynamic, .options = on_gpu})) << text;
  }
}

INSTANTIATE_TEST_SUITE_P(, CudaPrimitive, ::testing::ValuesIn(cases),
                         [](const auto& each) { return each.param.name; });

using CudaSharedMemory = CudaTest;

TEST_F(CudaSharedMemory, SuitsTensorCoresWhateverThePadding) {
  for (const char* layout : {"pad B_cache 20", "pad B_cache 3", "layout B_cache k j; pad B_cache 8",
                             "swizzle B_cache"}) {
    EXPECT_TRUE(matches_interpreter(
        scheduled(halves, fragments + layout), {{"n", 35}, {"l", 71}, {"m", 11}},
        {.dynamic = true, .options = {.target = Device::Cuda, .arch = "sm_75"}}))
        << layout;
  }
}

TEST_F(CudaSharedMemory, MayExceedWhatCanBeDeclared) {
  const std::string text =
      scheduled("placeholder A: float32[n]\ncompute R[i: n] = A[n - 1 - i]\noutput R\n",
                "split R.i 14000; bind R.i_outer blockIdx.x; split R.i_inner 64 as a b; bind R.b "
                "threadIdx.x; "
                "cache_read A R; compute_at A_cache R.i_outer; split A_cache.i 64; "
                "bind A_cache.i_inner threadIdx.x");
  EXPECT_TRUE(matches_interpreter(text, {{"n", 15000}}, {.options = on_gpu}));
}

}  // namespace
}  // namespace texc::test
