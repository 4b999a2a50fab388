// Code for x86-64 CPUs other than this one.

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/errors.h"
#include "support/files.h"
#include "support/networks.h"
#include "support/programs.h"
#include "texc/texc.h"

#ifdef __x86_64__

namespace texc::test {
namespace {

Program workload(const std::string& file) {
  return load_program(source_path("bench/workloads/" + file));
}

std::string code_of(const Program& program, const BuildOptions& options = {}) {
  return lower(program.inputs, program.outputs, options, Form::Asm);
}

bool has(const std::string& text, std::string_view word) {
  return text.find(word) != std::string::npos;
}

class CpuVariable : public ::testing::Test {
 protected:
  ~CpuVariable() override { setenv("TEXC_CPU", before_.c_str(), 1); }
  static void choose(const char* cpu) { setenv("TEXC_CPU", cpu, 1); }

 private:
  std::string before_ = std::getenv("TEXC_CPU") != nullptr ? std::getenv("TEXC_CPU") : "";
};

TEST_F(CpuVariable, ChoosesTheCpuUnlessTheOptionsDo) {
  const Program program = workload("tensor_add.te");
  choose("");
  const std::string native = code_of(program);
  choose("x86-64");
  EXPECT_FALSE(has(code_of(program), "%ymm"));
  EXPECT_TRUE(has(code_of(program, {.cpu = "haswell"}), "%ymm"));
  EXPECT_EQ(code_of(program, {.cpu = "native"}), native);
  choose("x86-64-v4");
  EXPECT_TRUE(has(code_of(program), "%zmm"));
  choose("haswel");
  EXPECT_TRUE(refuses([&] { code_of(program); }, {"TEXC_CPU", "did you mean haswell?"}));
}

// The probing overwrites r11, where an early return's code may have left a value.
TEST(MachineCode, ALargeFrameIsProbedBeforeAnyTestOfSizes) {
  const Program program = parse_program(R"(
placeholder X: float32[n, 12000]
compute P[i: n, j: 12000] = X[i, j] * 2
compute Y[i: n, j: 12000] = P[i, j] + P[i, 11999 - j]
output Y
schedule {
  compute_at P Y.i
}
)");
  const std::string code = code_of(program, {.schedule = program.schedule});
  EXPECT_LT(code.find("%rsp, %r11"), code.find("\tj")) << code;
}

// The prefetch's stride is a quotient of sizes.
TEST(MachineCode, StridesAreComputedOutsideTheirLoops) {
  const Program program = parse_program(read_file(source_path("bench/workloads/matmul.te")) + R"(
schedule {
  split C.i 516 as i_block i_in
  split C.i_in 6 as i_tile i_unrolled
  split C.j 64 as j_block j_in
  split C.j_in 16 as j_tile j_lane
  split C.k 512 as k_round k_in
  reorder C i_block j_block k_round i_tile j_tile k_in i_unrolled j_lane
  fuse C.i_block C.j_block as task
  parallel C.task
  unroll C.i_unrolled
  vectorize C.j_lane
  cache_read B C.j as B_packed
  compute_at B_packed C.k_round
  layout B_packed j/16 k j%16
  prefetch B C.k_round 1
})");
  const std::string code = code_of(program, {.schedule = program.schedule, .cpu = "haswell"});
  const std::size_t prefetch = code.find("prefetcht0");
  ASSERT_NE(prefetch, std::string::npos);
  const std::size_t start = code.rfind("\n.LBB", prefetch) + 1;
  const std::string label = code.substr(start, code.find(':', start) - start);
  const std::size_t end = code.find('\n', code.find("\tj", prefetch));
  const std::string block = code.substr(start, end - start);
  EXPECT_TRUE(block.ends_with(label)) << "the loop is more than this block:\n" << block;
  EXPECT_FALSE(has(block, "div")) << block;
}

// The same bytes also show that none of them is left unwritten.
TEST_F(CpuVariable, ReachesEachLayerOfAModel) {
  const Tensor x = placeholder({8, 64}, Float32, "x");
  const Tensor y = Weights().dense(x, 64);
  const TemporaryFolder folder;
  build_standalone({x}, {y}, folder / "named.o", "dense", {.cpu = "x86-64"});
  choose("x86-64");
  build_standalone({x}, {y}, folder / "preset.o", "dense");
  EXPECT_TRUE(read_file(folder / "preset.o") == read_file(folder / "named.o"));
}

TEST(Avx512, EachWorkloadCompilesToWideVectors) {
  const std::array cpus{"skylake-avx512", "sapphirerapids", "znver4"};
  std::size_t turn = 0;
  for (const std::string& file : programs_in("bench/workloads")) {
    if (file == "csr_matvec.te" || file == "long_cumsum.te") continue;  // These are scalar.
    SCOPED_TRACE(file);
    const Program program = workload(file);
    const BuildOptions options{.cpu = cpus.at(turn++ % cpus.size()), .threads = 2};
    EXPECT_TRUE(has(code_of(program, options), "%zmm"));
  }
}

}  // namespace
}  // namespace texc::test

#endif
