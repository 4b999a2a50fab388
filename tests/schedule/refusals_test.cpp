// An illegal schedule is refused, with the reason and the legal choices.

#include <gtest/gtest.h>

#include <algorithm>

#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

constexpr std::string_view program_text = R"(reducer latest(a, b) = select(b != 0, b, a) identity 0
placeholder A: float32[n, m]
placeholder start: int32[n + 1]
compute P[i: n, j: m] = A[i, j] * 2
compute R[i: n] = latest(P[i, k], axis=k: 0..m)
compute Y[i: n, j: m] = A[i, j] + R[i]
compute sparse[i: n] = sum(A[0, k], axis=k: start[i]..start[i + 1])
scan running[i: n] = sum(sparse[i], axis=i)
scatter S[start[e]] = sum(1, axis=e: 0..n, initial=running)
output Y, S
)";

void lower_with(std::string directives) {
  std::ranges::replace(directives, ';', '\n');
  const Program program =
      parse_program(std::string(program_text) + "schedule {\n" + directives + "\n}\n", "p.te");
  lower(program.inputs, program.outputs, {.schedule = program.schedule});
}

TEST(Refusals, SayWhyAndWhatWouldDo) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> table{
      {"splt Y.i 2", {"p.te:12:1", "did you mean split"}},
      {"split Y.i 0", {"positive number"}},
      {"split Y 4", {"Stage.axis"}},
      {"split Yy.i 4", {"no stage called Yy", "did you mean Y"}},
      {"split A.i 4", {"A is an input", "cache_read"}},
      {"split Y.i 4; unroll Y.i", {"p.te:13", "no loop called i", "i_outer, i_inner and j"}},
      {"split Y.i 4 as j x", {"already has an axis called j"}},
      {"vectorize Y.j", {"p.te:12", "extent, m, is not a constant", "split it"}},
      {"split Y.j 1000; vectorize Y.j_inner", {"at most 256"}},
      {"split Y.j 5000; unroll Y.j_inner", {"at most 1024"}},
      {"tile Y.i Y.j 4 4; vectorize Y.i_inner; vectorize Y.j_inner", {"already vectorized"}},
      {"parallel Y.i; split Y.i 2", {"already parallel"}},
      {"fuse Y.j Y.i", {"not directly inside", "reorder"}},
      {"fuse R.i R.k", {"only one of them combines"}},
      {"split R.k 4; reorder R k_inner k_outer",
       {"latest is not known to be commutative", "keep k_outer and k_inner"}},
      {"split R.k 4; parallel R.k_inner", {"commutative", "R.k_outer can"}},
      {"partition R.k 4; vectorize R.k_outer", {"commutative", "R.k_inner"}},
      {"split R.k 4; rfactor R.k_inner", {"commutative"}},
      {"rfactor R.i", {"not a reduce axis"}},
      {"rfactor sparse.k", {"range of k varies"}},
      {"reorder sparse k i", {"range of sparse.k is not known"}},
      {"parallel running.i", {"needs the one before"}},
      {"split S.e 4; vectorize S.e_inner", {"may write one element"}},
      {"compute_inline Y", {"it is an output"}},
      {"compute_inline R", {"does not read each element once", "compute_at"}},
      {"compute_inline P; split P.i 2", {"no longer a stage"}},
      {"compute_at Y R.i", {"it is an output", "cache_write"}},
      {"compute_at P Y.i", {"not all reads of P", "R.i or R.k, or inlined"}},
      {"split Y.j 8; vectorize Y.j_inner; compute_at R Y.j_inner",
       {"p.te:14", "that loop is vectorized", "Y.i or Y.j_outer"}},
      {"compute_at R Y.j; split Y.j 2", {"replaced that loop"}},
      {"cache_read A P as C; compute_at C P.i; compute_inline P", {"at P.i", "replaced that loop"}},
      {"cache_read start Y", {"does not read it", "sparse"}},
      {"cache_read A Y as P", {"name is taken"}},
      {"split R.k 2; cache_write R", {"already scheduled"}},
      {"layout P j/4 i j%8", {"j/n and j%n"}},
      {"layout Y j i", {"it is an output"}},
      {"merge R sparse", {"differ"}},
      {"prefetch P Y.i 1", {"does not read it"}},
  };
  for (const auto& row : table)
    EXPECT_TRUE(refuses([&] { lower_with(row.first); }, row.second)) << row.first;
}

TEST(Refusals, AStageOutsideALoopWhoseBoundFollowsData) {
  for (const std::string bound : {"E[j]", "j + 1", "j // 2 + n"}) {
    const Program program = parse_program(R"(placeholder E: int64[n]
compute Y[i: n] = sum(sum(sum(E[r] * k, axis=r: 0..n), axis=k: 0..)" +
                                          bound + R"(), axis=j: 0..E[i])
output Y
schedule {
  compute_at Y_sum_sum Y_sum.j
})");
    EXPECT_TRUE(
        refuses([&] { lower(program.inputs, program.outputs, {.schedule = program.schedule}); },
                {"Y_sum_sum must be computed inside the loop over k"}))
        << bound;
  }
}

}  // namespace
}  // namespace texc::test
