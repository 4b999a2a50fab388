// The automatic schedule at shapes that take each of its paths, and past the device's limits.

#include <numeric>

#include "cuda/programs.h"
#include "support/cuda.h"
#include "texc/cuda.h"

namespace texc::test {
namespace {

using CudaShapes = CudaTest;

TEST_F(CudaShapes, ReductionsThatKeepOrder) {
  const std::string reducer =
      "reducer digits((a, p), (b, q)) = (a * q + b, p * q) identity (0, 1)\n";
  const std::string rows = reducer + R"(placeholder A: int32[n, m]
compute (R, scale)[i: n] = digits((A[i, k], int32(3)), axis=k: 0..m)
output R)";
  const std::string columns = reducer + R"(placeholder A: int32[m, n]
compute (R, scale)[i: n] = digits((A[k, i], int32(3)), axis=k: 0..m)
output R)";
  for (const auto& [n, m] : {std::pair(300, 5), {70, 40}, {9, 1500}, {3, 40001}, {4, 40000}}) {
    for (const std::string& text : {rows, columns})
      EXPECT_TRUE(matches_both_ways(text, {{"n", n}, {"m", m}})) << text;
  }
}

TEST_F(CudaShapes, ContractionsThatAreSkinnyOrDeep) {
  for (const std::string dtype : {"float32", "float64", "int8", "float16"}) {
    // The interpreter rounds each product of halves, and thousands of those errors add up.
    const std::optional<Tolerance> tolerance =
        dtype == "float16" ? std::optional(Tolerance{.relative = 0.01, .absolute = 0.05})
                           : std::nullopt;
    for (const auto& [n, l, m] : {std::tuple(9, 4500, 17), {3, 70, 200}, {130, 9, 140}}) {
      EXPECT_TRUE(matches_interpreter(workload("matmul", dtype), {{"n", n}, {"l", l}, {"m", m}},
                                      {.options = on_gpu, .tolerance = tolerance}))
          << dtype;
    }
  }
}

TEST_F(CudaShapes, ContractionsOfOtherForms) {
  for (const std::string dtype : {"float32", "bfloat16"}) {
    for (const std::string body : {
             "[i: 21, j: 21] = sum(X[0, i, k] * X[0, j, k], axis=k: 0..40)",
             "[i: 20, j: 40] = sum(W[k, i, 0] * X[1, k, j], axis=k: 0..21)",
             "[i: 20, j: 40] = sum(W[k, i, 0] * X[1, k, j], axis=k: 2..19)",
             "[o: 21, x: 18] = sum(X[1, c, 2 * x + 2 * r] * W[o, c, r], axis=(c: 0..21, r: 0..3))",
             "[b: 2, o: 21, x: 20] = sum(X[b, c, 2 * x] * W[o, c, 1], axis=c: 0..21)",
             "[h: 8, i: 21, j: 40] = sum(W[i, k, h % 3] * X[h // 4, k, j], axis=k: 0..21)",
             "[i: 21, j: 40] = sum(W[i, k, 0] * X[0, k, j], axis=k: 0..21, where=X[1, i, j] > 0)",
             "[o: 21, x: 40] = argmin(X[0, c, x] - W[o, c, 1], axis=c: 0..21)",
         }) {
      const std::string text = "placeholder X: " + dtype + "[2, 21, 40]\nplaceholder W: " + dtype +
                               "[21, 21, 3]\ncompute C" + body + "\noutput C";
      EXPECT_TRUE(matches_interpreter(text, {}, {.options = on_gpu})) << text;
    }
  }
}

TEST_F(CudaShapes, RaggedRows) {
  const std::string text = R"(placeholder X: float32[n, m]
compute below[i: n] = sum(X[i, k], axis=k: 0..minimum(i + 1, m))
compute above[i: n, j: m] = argmax(X[k, j], axis=k: i..n)
compute root[i: n] = sum(X[i, k], axis=k: 0..int64(sqrt(float32(m))))
compute corner[] = sum(X[i, j % m], axis=(i: 0..n, j: 0..i))
output below, above, root, corner)";
  EXPECT_TRUE(matches_both_ways(text, {{"n", 37}, {"m", 41}}));
}

TEST_F(CudaShapes, RowsOfSeveralAxes) {
  const std::string text = R"(placeholder X: float32[n, 1, 2, 16]
let Y = softmax(X, axis=3)
output Y)";
  EXPECT_TRUE(matches_both_ways(text, {{"n", 77}}));
}

TEST(CudaSchedule, DoesNotTieALargeMapToASmallReduction) {
  for (const std::string map :
       {"Y[c: 16, i: 4096] = B[c, i] + M[c]", "Y[i: 32, c: 16] = B[c, i] + M[c]"}) {
    const Program program = parse_program(R"(placeholder A: float32[16, 64]
placeholder B: float32[16, 4096]
compute M[c: 16] = sum(A[c, k], axis=k: 0..64)
compute )" + map + "\noutput Y");
    const std::string loops = lower(program.inputs, program.outputs, on_gpu);
    EXPECT_NE(loops.find("launch"), loops.rfind("launch")) << loops;
  }
}

TEST_F(CudaShapes, AThreadComputesOnlyItsOwnPartOfAShortReduction) {
  for (const std::string body :
       {"[i: n, j: m] = max(sum(X[k, r, i, j], axis=r: 0..3), axis=k: 0..2)",
        "[k: 2] = max(sum(X[k, r, i, j], axis=r: 0..3), axis=(i: 0..n, j: 0..m))"}) {
    const std::string text = "placeholder X: float32[2, 3, n, m]\ncompute Y" + body + "\noutput Y";
    EXPECT_TRUE(matches_both_ways(text, {{"n", 6}, {"m", 10}})) << text;
    const Program program = parse_program(text);
    const std::string loops = lower(program.inputs, program.outputs,
                                    {.sizes = {{"n", 30}, {"m", 20002}}, .target = Device::Cuda});
    EXPECT_NE(loops.find("register Y_sum: float32[1, 1, 1]"), std::string::npos) << loops;
  }
}

TEST_F(CudaShapes, ALongSumStaysAccurate) {
  // One thread adding all of these in a row would be off by 1%.
  const std::string text = R"(var n
var m
compute S[i: n] = sum(float32(0.1) + float32(i), axis=k: 0..m)
output S)";
  const Program program = parse_program(text);
  const Kernel kernel = build(program.inputs, program.outputs, on_gpu);
  const Array sums = run_from_host(kernel, {}, {{"n", 1}, {"m", 1 << 22}}).front();
  EXPECT_NEAR(sums.values<float>()[0], 0.1 * (1 << 22), 1e-5 * 0.1 * (1 << 22));
}

TEST_F(CudaShapes, OffsetsPastTwoToThe31) {
  constexpr std::int64_t columns = (std::int64_t{1} << 29) + 16;
  const Program program = parse_program(R"(placeholder T: uint8[5, m]
compute Y[i: 5, j: 3] = T[i, m - 1 - j]
output Y)");
  const Array table = cuda::allocate(UInt8, {5, columns});
  std::vector<std::uint8_t> ends(15);
  std::iota(ends.begin(), ends.end(), 1);
  auto* last = static_cast<std::uint8_t*>(table.data()) + columns - 1;
  cuda::copy(view(ends.data(), {5, 3}), View(last, UInt8, {5, 3}, {columns, -1}, Device::Cuda));
  for (const Sizes& sizes : {Sizes(), Sizes{{"m", columns}}}) {
    const Kernel kernel =
        build(program.inputs, program.outputs, {.sizes = sizes, .target = Device::Cuda});
    const Array result = cuda::to_host(kernel.run({table}).front());
    EXPECT_TRUE(std::ranges::equal(result.values<std::uint8_t>(), ends));
  }
}

/// CTest runs this on a simulator whose grids have at most two blocks a side.
TEST_F(CudaShapes, GridsOfManyBlocks) {
  const Sizes matrix{{"n", 133}, {"m", 300}};
  for (const std::string name : {"softmax", "column_sum", "total_sum", "transpose", "first_max"})
    EXPECT_TRUE(matches_both_ways(workload(name), matrix)) << name;
  EXPECT_TRUE(matches_both_ways(workload("tensor_add"), {{"n", 5000}}));
  for (const std::string dtype : {"float32", "float16"})
    EXPECT_TRUE(matches_both_ways(workload("matmul", dtype), {{"n", 140}, {"l", 40}, {"m", 150}}));
  for (const bool repeatable : {false, true}) {
    EXPECT_TRUE(matches_both_ways(workload("segment_sum"),
                                  {{"n", 1500}, {"d", 3}, {"segments", 1100}},
                                  {.options = {.target = Device::Cuda, .repeatable = repeatable}}));
  }
}

}  // namespace
}  // namespace texc::test
