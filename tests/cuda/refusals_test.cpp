// A schedule that would race, or exceed the device's limits, is refused. This needs no NVRTC.

#include "cuda/programs.h"
#include "support/errors.h"

namespace texc::test {
namespace {

constexpr std::string_view program_text = R"(reducer latest(a, b) = select(b != 0, b, a) identity 0
placeholder A: float32[n, m]
placeholder H: float16[64, 64]
placeholder start: int32[n + 1]
compute P[i: n, j: m] = A[i, j] * 2
compute R[i: n] = latest(P[i, k], axis=k: 0..m)
compute Y[i: n, j: m] = A[i, j] + R[i]
compute sparse[i: n] = sum(A[0, k], axis=k: start[i]..start[i + 1])
scan running[i: n] = sum(sparse[i], axis=i)
scatter S[start[e]] = sum(1, axis=e: 0..n, initial=running)
scatter last[start[e]] = latest(1, axis=e: 0..n, initial=running)
compute G[i: 64, j: 64] = sum(H[i, k + 16] * H[k + 16, j], axis=k: 0..44)
output Y, S, last, G
)";

using Table = std::vector<std::pair<std::string, std::vector<std::string>>>;

void expect_refusals(const Table& table, BuildOptions options) {
  for (const auto& [directives, words] : table) {
    const std::string text = scheduled(program_text, directives);
    const auto attempt = [&] {
      const Program program = parse_program(text, "p.te");
      options.schedule = program.schedule;
      lower(program.inputs, program.outputs, options);
    };
    EXPECT_TRUE(refuses(attempt, words)) << directives;
  }
}

const BuildOptions turing{.target = Device::Cuda, .arch = "sm_75"};

TEST(CudaRefusals, OfAligningWithARowThatMayNotExist) {
  const Program program = parse_program(R"(placeholder X: float32[n, m]
compute Y[i: m, j: m] = select(m < n, X[maximum(i, 8), j], 2)
output Y
schedule { align Y.j X })");
  EXPECT_TRUE(
      refuses([&] { lower(program.inputs, program.outputs, {.schedule = program.schedule}); },
              {"does not run along rows"}));
}

TEST(CudaRefusals, OfRaces) {
  expect_refusals(
      {{"bind running.i blockIdx.x", {"p.te:15", "32 threads along x"}},
       {"split running.i 24; bind running.i_inner threadIdx.x", {"a power of two"}},
       {"split running.i 8; bind running.i_outer blockIdx.x", {"running.i_inner is inside"}},
       {"bind last.e blockIdx.x", {"may write one element", "commutative", "sort last"}},
       {"split R.k 4; bind R.k_inner blockIdx.x", {"latest is not known to be commutative"}},
       {"partition R.k 4; split R.k_inner 4 as a b; bind R.k_outer threadIdx.y; bind R.b "
        "threadIdx.x",
        {"commutative", "R.k_outer already"}},
       {"reorder G k j; bind G.k threadIdx.x", {"would race", "reorder it inside"}},
       {"compute_at P R.k; bind P.j threadIdx.x; scope P registers",
        {"each thread keeps its own P"}},
       {"compute_at R Y.i; compute_at P Y.i; scope R shared",
        {"other threads read it", "scope P shared"}},
       {"compute_at R Y.i; bind R.i blockIdx.x", {"within one block"}},
       {"split sparse.i 4; bind sparse.i_inner threadIdx.x; cache_read A sparse; "
        "compute_at A_cache sparse.k; scope A_cache shared",
        {"loop over k", "from thread to thread"}}},
      turing);
  expect_refusals({{"bind S.e blockIdx.x", {"from run to run", "sort S"}}},
                  {.target = Device::Cuda, .repeatable = true});
}

TEST(CudaRefusals, OfWhatExceedsTheDevice) {
  expect_refusals(
      {{"bind Y.j threadIdx.x", {"extent, m, is not a constant", "split it"}},
       {"tile Y.i Y.j 33 32; bind Y.i_inner threadIdx.y; bind Y.j_inner threadIdx.x",
        {"at most 1024 threads"}},
       {"split Y.j 65; bind Y.j_inner threadIdx.z", {"at most 64"}},
       {"bind sparse.k blockIdx.x", {"range of k varies"}},
       {"split R.k 20000; compute_at P R.k_outer; scope P shared",
        {"80000 bytes of shared memory", "sm_75 may have 65536"}},
       {"split R.k 20000; compute_at P R.k_outer", {"bytes of registers", "P takes 80000"}},
       {"compute_at P R.i", {"its extent, m, is not a constant"}}},
      turing);
}

TEST(CudaRefusals, OfWhatHasNoMeaning) {
  expect_refusals({{"bind Y.i thread", {"no axis called thread", "threadIdx.x"}},
                   {"bind Y.i blockIdx.x; bind Y.j blockIdx.x", {"Y.i is bound to that", "fuse"}},
                   {"bind Y.i blockIdx.x; split Y.i 2", {"already bound to blockIdx.x"}},
                   {"parallel Y.i", {"the target is a GPU", "bind it"}},
                   {"prefetch A P.i 1", {"double_buffer"}},
                   {"scope P local", {"shared and registers"}},
                   {"scope P shared", {"computed whole", "compute_at"}},
                   {"scope Y shared", {"it is an output"}},
                   {"pad Y 1", {"it is an output"}},
                   {"compute_at R Y.i; double_buffer R", {"it is a reduction"}},
                   {"compute_at P R.k; double_buffer P", {"bind, unroll or vectorize"}},
                   {"compute_at P R.k; pipeline P 1", {"2 to 16 stages"}},
                   {"swizzle P", {"computed whole"}},
                   {"align Y.i A", {"does not run along rows"}},
                   {"read_copy P Y", {"not a whole copy"}},
                   {"recompute P Y", {"does not read its elements"}},
                   {"sort Y", {"not a scatter"}},
                   {"split S.e 2; sort S", {"already scheduled"}}},
                  turing);
  expect_refusals({{"bind Y.i blockIdx.x", {"the target is a CPU"}},
                   {"compute_at P R.k; scope P shared", {"the target is a CPU"}},
                   {"sort S", {"the target is a CPU"}}},
                  {});
}

TEST(CudaRefusals, OfWhatTensorCoresCannotDo) {
  const std::string tiled = "tile G.i G.j 16 16; split G.k 16; reorder G k_outer i_inner j_inner; ";
  const std::string shared =
      "cache_read H G.i as L; cache_read H G as M; compute_at L G.k_outer; compute_at M G.k_outer; "
      "scope L shared; scope M shared; ";
  expect_refusals(
      {{"tensorize G.j", {"just two loops inside"}},
       {"split Y.j 16; tensorize Y.i", {"not a sum of products"}},
       {tiled + "tensorize G.i_inner", {"H is not a copy in shared memory", "cache_read"}},
       {tiled + "reorder G k_inner j_inner; tensorize G.i_inner", {"rows, columns and steps"}},
       {tiled + shared + "tensorize G.i_inner; bind G.j_outer threadIdx.x", {"threadIdx.y"}},
       {"tile G.i G.j 16 8; split G.k 16; reorder G k_outer i_inner j_inner; " + shared +
            "tensorize G.i_inner",
        {"8, and not a multiple of 16"}},
       {"split Y.j 8; bind Y.j_inner warp.columns", {"must be its rows"}},
       {"tile R.i R.k 8 8; bind R.i_inner warp.rows; bind R.k_inner warp.columns", {"commutative"}},
       {"split Y.i 8; compute_at R Y.i_outer; reorder R k i; bind R.i warp.rows",
        {"cannot keep R in the registers of a warp", "another holds"}}},
      turing);
}

TEST(CudaRefusals, OfMoreArgumentsThanALaunchTakes) {
  std::vector<Tensor> inputs;
  std::vector<Expr> terms;
  for (int i = 0; i < 4096; ++i) {
    terms.push_back(inputs.emplace_back(placeholder({}, Float32, "x" + std::to_string(i)))());
  }
  for (std::size_t i = 0; i + 1 < terms.size(); i += 2) terms.push_back(terms[i] + terms[i + 1]);
  const Tensor total = compute(std::vector<Axis>{}, terms.back(), "total");
  EXPECT_TRUE(refuses([&] { lower(inputs, {total}, turing, Form::Cuda); },
                      {"total", "4097 tensors and sizes", "4094"}));
}

}  // namespace
}  // namespace texc::test
