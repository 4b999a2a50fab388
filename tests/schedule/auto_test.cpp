// The automatic schedules of the speed suite's programs.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string workload(const std::string& name) {
  std::stringstream text;
  text << std::ifstream(std::filesystem::path(TEXC_SOURCE_DIR) / "bench/workloads" / (name + ".te"))
              .rdbuf();
  return text.str();
}

std::string shown(const std::string& text, BuildOptions options, Form form) {
  const Program program = parse_program(text);
  options.schedule = program.schedule;
  options.threads = 2;
  return lower(program.inputs, program.outputs, options, form);
}

struct Row {
  std::string name;
  Sizes large;
};

const std::vector<Row> rows{
    {"matmul", {{"n", 1024}, {"l", 1024}, {"m", 1024}}},
    {"matvec", {{"n", 4096}, {"l", 4096}}},
    {"batch_matmul_nt", {{"batch", 12}, {"n", 128}, {"m", 128}, {"l", 64}}},
    {"dense_gelu", {{"n", 128}, {"l", 768}, {"m", 3072}}},
    {"conv3x3_relu", {{"batch", 1}, {"cin", 256}, {"cout", 256}, {"h", 14}, {"w", 14}}},
    {"depthwise3x3", {{"batch", 1}, {"channels", 144}, {"h", 56}, {"w", 56}}},
    {"softmax", {{"n", 1024}, {"m", 1024}}},
    {"layer_norm", {{"n", 1024}, {"m", 768}}},
    {"attention", {{"heads", 12}, {"n", 512}, {"d", 64}}},
    {"swiglu", {{"n", 1 << 20}}},
    {"row_sum", {{"n", 2048}, {"m", 2048}}},
    {"column_sum", {{"n", 2048}, {"m", 2048}}},
    {"total_sum", {{"n", 2048}, {"m", 2048}}},
    {"first_max", {{"n", 2048}, {"m", 2048}}},
    {"transpose", {{"n", 2000}, {"m", 2000}}},
    {"segment_sum", {{"n", 200000}, {"d", 32}, {"segments", 10000}}},
};

/// Odd sizes that the interpreter gets through quickly, yet that fill several tiles.
Sizes shrunk(const Sizes& large) {
  const std::vector<std::int64_t> extents = large.size() > 3
                                                ? std::vector<std::int64_t>{2, 5, 19, 7, 21}
                                                : std::vector<std::int64_t>{37, 3, 70};
  Sizes sizes;
  for (const auto& [name, value] : large)
    sizes.emplace(name, large.size() < 3 ? 131 + 2 * sizes.size() : extents[sizes.size()]);
  return sizes;
}

class Workload : public ::testing::TestWithParam<Row> {};

TEST_P(Workload, AgreesWithTheInterpreter) {
  const std::string text = workload(GetParam().name);
  const Sizes sizes = shrunk(GetParam().large);
  EXPECT_TRUE(matches_interpreter(text, sizes));
  EXPECT_TRUE(matches_interpreter(text, sizes, {.dynamic = true}));
  EXPECT_TRUE(
      matches_interpreter(text + shown(text, {.sizes = GetParam().large}, Form::Schedule), sizes));
#ifdef __x86_64__
  EXPECT_TRUE(matches_interpreter(text, sizes, {.options = {.cpu = "x86-64"}}));
#endif
}

TEST_P(Workload, ItsPrintedScheduleGivesTheSameCode) {
  const std::string text = workload(GetParam().name);
  for (const BuildOptions& options : {BuildOptions{.sizes = GetParam().large}, BuildOptions{}}) {
    const std::string pasted = text + shown(text, options, Form::Schedule);
    EXPECT_EQ(shown(pasted, options, Form::Llvm), shown(text, options, Form::Llvm));
  }
}

INSTANTIATE_TEST_SUITE_P(Suite, Workload, ::testing::ValuesIn(rows),
                         [](const auto& row) { return row.param.name; });

TEST(AutoSchedule, SharesRowsOfBillionsAmongThreads) {
  const std::string text =
      "placeholder M: float32[4, 4294967296]\nplaceholder I: int64[4]\n"
      "let Y = index_add(M, I, M)\noutput Y";
  EXPECT_TRUE(mentions(shown(text, {.threads = 2}, Form::Schedule), {"split Y.j 536870912"}));
}

TEST(AutoSchedule, ThreadsShareATableThatTheyGatherFrom) {
  const std::string text = workload("../detection/deformable_attention");
  const Sizes sizes{{"queries", 900}, {"heads", 8}, {"d", 32}, {"points", 4}};
  EXPECT_TRUE(mentions(shown(text, {.sizes = sizes}, Form::Schedule), {"parallel Y."}));
}

TEST(AutoSchedule, AScatterWithinManyRowsNeedsNoCopies) {
  const std::string text = R"(placeholder T: int32[b, n, 4]
placeholder X: int32[b, n, l]
scatter Y[i, j, X[i, j, k] % 4] = sum(int32(k), axis=(i: 0..b, j: 0..n, k: 0..l), initial=T)
output Y
)";
  const auto schedule = [&](std::int64_t n, std::int64_t l) {
    return shown(text, {.sizes = {{"b", 3}, {"n", n}, {"l", l}}}, Form::Schedule);
  };
  EXPECT_TRUE(mentions(schedule(2, 100000), {"rfactor"}));
  EXPECT_FALSE(mentions(schedule(1000, 1000), {"rfactor"}));
  EXPECT_TRUE(mentions(schedule(1000, 1000), {"fuse Y.i Y.j as part", "parallel Y.part"}));
  EXPECT_TRUE(mentions(schedule(100000, 4), {"split Y.j ", "fuse Y.i Y.j_block as part"}));
  for (const std::int64_t n : {2, 70}) {
    const Sizes sizes{{"b", 3}, {"n", n}, {"l", 50}};
    EXPECT_TRUE(matches_interpreter(text + schedule(100000, 4), sizes));
    EXPECT_TRUE(matches_interpreter(text, sizes, {.dynamic = true}));
  }
}

TEST(AutoSchedule, MatmulsOfEveryShapeAgreeWithTheInterpreter) {
  const std::vector<std::array<std::int64_t, 3>> shapes{
      {1, 700, 300}, {300, 700, 1}, {2, 40000, 3}, {50, 1100, 70},
      {200, 1, 200}, {97, 61, 131}, {5, 419, 467}, {211, 881, 9}};
  for (const auto& [n, l, m] : shapes) {
    for (const bool dynamic : {false, true}) {
      EXPECT_TRUE(matches_interpreter(
          workload("matmul"), {{"n", n}, {"l", l}, {"m", m}},
          {.dynamic = dynamic, .options = {.threads = 2}, .tolerance = Tolerance{1e-4, 1e-3}}));
    }
  }
}

TEST(AutoSchedule, AttentionNeverStoresAllItsScores) {
  const std::string loops =
      shown(workload("attention"), {.sizes = {{"heads", 2}, {"n", 8192}, {"d", 64}}}, Form::Ir);
  EXPECT_TRUE(mentions(loops, {"allocate S: float32[1, ", "allocate E: float32[1, "}));
  EXPECT_EQ(loops.find("8192, 8192"), std::string::npos) << loops;
}

TEST(AutoSchedule, FetchesALargeOperandAheadOfItsPacking) {
  const auto fetches = [&](std::int64_t side) {
    const Sizes sizes{{"n", 96}, {"l", side}, {"m", side}};
    return mentions(shown(workload("matmul"), {.sizes = sizes}, Form::Ir), {"prefetch B["});
  };
  EXPECT_TRUE(fetches(4096));
  EXPECT_FALSE(fetches(128));
}

#ifdef __x86_64__
TEST(AutoSchedule, TallTilesSuitTheCache) {
  const auto schedule = [&](std::int64_t n, std::int64_t l) {
    return shown(workload("matmul"), {.sizes = {{"n", n}, {"l", l}, {"m", 961}}, .cpu = "haswell"},
                 Form::Schedule);
  };
  EXPECT_TRUE(mentions(schedule(13, 3000), {"13 of i by 8 of j", "prefetch B"}));
  EXPECT_FALSE(mentions(schedule(13, 4096), {"13 of i"})) << "its rows would share one set";
  EXPECT_FALSE(mentions(schedule(8, 3000), {"by 8 of j"})) << "it would use half of each line";
}

TEST(AutoSchedule, ThreadsStreamWholeRowsOfAFlatProduct) {
  const auto schedule = [&](std::int64_t l, std::int64_t m) {
    return shown(workload("matmul"), {.sizes = {{"n", 5}, {"l", l}, {"m", m}}, .cpu = "haswell"},
                 Form::Schedule);
  };
  EXPECT_TRUE(mentions(schedule(3000, 500), {"rfactor C.k_part"}));
  EXPECT_FALSE(mentions(schedule(3000, 50000), {"rfactor"})) << "half a row is long enough";
}

TEST(AutoSchedule, RowsShareALargeShallowOperand) {
  const Sizes sizes{{"n", 3}, {"l", 30}, {"m", 40001}};
  EXPECT_TRUE(
      mentions(shown(workload("matmul"), {.sizes = sizes, .cpu = "haswell"}, Form::Schedule),
               {"reorder C j_block"}));
}

TEST(AutoSchedule, ShallowTilesAvoidMaskedStores) {
  const Sizes sizes{{"n", 9}, {"l", 7}, {"m", 31247}};
  EXPECT_FALSE(mentions(shown(workload("matmul"), {.sizes = sizes, .cpu = "haswell"}, Form::Ir),
                        {"+ i_unrolled < 9"}))
      << "tiles that lack rows would store under masks";
}

TEST(AutoSchedule, AFewColumnsBecomeDotProducts) {
  const Sizes sizes{{"n", 2000}, {"l", 880}, {"m", 9}};
  EXPECT_TRUE(
      mentions(shown(workload("matmul"), {.sizes = sizes, .cpu = "haswell"}, Form::Schedule),
               {"vectorize C.k_lane", "cache_read B C.k"}));
}

TEST(AutoSchedule, TheLongerSideOfDotProductsGoesOutside) {
  const auto schedule = [&](std::int64_t n, std::int64_t m) {
    return shown(workload("batch_matmul_nt"),
                 {.sizes = {{"batch", 1}, {"n", n}, {"m", m}, {"l", 2400}}, .cpu = "haswell"},
                 Form::Schedule);
  };
  EXPECT_TRUE(mentions(schedule(600, 6), {"vectorize C.k_lane", "reorder C i_block"}));
  EXPECT_TRUE(mentions(schedule(6, 600), {"vectorize C.k_lane", "reorder C j_block"}));
}

TEST(AutoSchedule, AStridedWindowIsUnrolledWhole) {
  const std::string text = R"(
placeholder X: float32[3, 125, 125]
placeholder W: float32[32, 3, 5, 5]
compute Y[o: 32, y: 61, x: 61] = sum(X[c, 2 * y + ry, 2 * x + rx] * W[o, c, ry, rx],
                                     axis=(c: 0..3, ry: 0..5, rx: 0..5))
output Y
)";
  EXPECT_TRUE(mentions(shown(text, {.cpu = "haswell"}, Form::Schedule), {"unroll Y.rx"}));
}
#endif

TEST(AutoSchedule, TransposesAtRaggedEdges) {
  for (const Sizes& sizes : {Sizes{{"batch", 1}, {"n", 8}, {"m", 203}, {"l", 42}},
                             Sizes{{"batch", 2}, {"n", 37}, {"m", 57}, {"l", 71}}}) {
    for (const bool dynamic : {false, true})
      EXPECT_TRUE(matches_interpreter(workload("batch_matmul_nt"), sizes, {.dynamic = dynamic}));
  }
}

TEST(AutoSchedule, ScansSeveralRowsSideBySide) {
  const std::string text =
      "placeholder X: int32[n, m]\nscan Y[i: n, j: m] = sum(X[i, j], axis=j)\noutput Y";
  EXPECT_TRUE(mentions(shown(text, {}, Form::Schedule), {"unroll Y.i_", "unroll Y.j_"}));
  for (const bool dynamic : {false, true})
    EXPECT_TRUE(matches_interpreter(text, {{"n", 7}, {"m", 29}}, {.dynamic = dynamic}));
}

TEST(AutoSchedule, AnyBodyWithReuseGetsARegisterTile) {
  const std::string min_plus = R"(
placeholder A: float32[n, n]
compute C[i: n, j: n] = min(A[i, k] + A[k, j], axis=k: 0..n)
output C
)";
  EXPECT_TRUE(mentions(shown(min_plus, {.sizes = {{"n", 512}}, .cpu = "haswell"}, Form::Schedule),
                       {"unroll C.i", "vectorize C.j", "cache_read A C.j"}));
  EXPECT_TRUE(matches_interpreter(min_plus, {{"n", 131}}));
}

TEST(AutoSchedule, AnUnrolledWindowKeepsItsOrder) {
  const std::string latest = R"(
reducer latest(a, b) = select(b != 0, b, a) identity 0
placeholder X: int16[3, n + 2]
compute Y[i: n] = latest(X[r, i + s] % 2 * X[r, i + s], axis=(r: 0..3, s: 0..3))
compute Z[i: n] = latest(X[r, i], axis=(r: 0..3, s: 0..3))
output Y, Z
)";
  EXPECT_TRUE(matches_interpreter(latest, {{"n", 64}}));
}

TEST(AutoSchedule, SiblingReductionsShareAPass) {
  const std::string moments = R"(
placeholder X: float32[n]
compute first[] = sum(X[k], axis=k: 0..n)
compute second[] = sum(X[k] * X[k], axis=k: 0..n)
output first, second
)";
  EXPECT_TRUE(mentions(shown(moments, {}, Form::Schedule), {"merge first second"}));
  EXPECT_TRUE(matches_interpreter(moments, {{"n", 40000}},
                                  {.dynamic = true, .tolerance = Tolerance{1e-5, 1e-3}}));
}

TEST(AutoSchedule, LongSumsStayAccurate) {
  const std::int64_t n = 1 << 22;
  const std::vector<float> tenths(4 * n, 0.1F);
  for (const char* name : {"total_sum", "column_sum", "row_sum"}) {
    const Program program = parse_program(workload(name));
    const std::vector<std::int64_t> shape =
        name[0] == 'r' ? std::vector<std::int64_t>{4, n} : std::vector<std::int64_t>{n, 4};
    for (const Sizes& sizes : {Sizes(), Sizes{{"n", shape[0]}, {"m", shape[1]}}}) {
      const Array total = build(program.inputs, program.outputs, {.sizes = sizes})
                              .run({view(tenths.data(), shape)})[0];
      const double exact = 0.1F * 4.0 * n / static_cast<double>(total.size());
      EXPECT_NEAR(total.values<float>()[0], exact, 2e-5 * exact)
          << name << (sizes.empty() ? ", symbolic" : "");
    }
  }
}

TEST(AutoSchedule, PacksAnOperandThatIsTheRootOfAGroup) {
  EXPECT_TRUE(matches_interpreter(R"(
      placeholder S: float32[3, n, n]
      placeholder V: float32[n, 3, d]
      placeholder K: bool[n]
      let P = softmax(S)
      compute M[h: 3, i: n, j: n] = select(K[i], 0, P[h, i, j])
      compute Y[h: 3, j: d, i: n] = sum(M[h, i, k] * V[k, h, j], axis=k: 0..n)
      output Y)",
                                  {{"n", 37}, {"d", 9}}, {.dynamic = true}));
}

TEST(AutoSchedule, TheDrawingShowsFusion) {
  EXPECT_TRUE(mentions(shown(workload("layer_norm"), {}, Form::Dot),
                       {"digraph", "\"X\" -> \"mu\"", "with D", "at Y."}));
}

}  // namespace
}  // namespace texc::test
