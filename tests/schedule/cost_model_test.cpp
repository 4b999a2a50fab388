// The cost model must rank tilings as every CPU does, and whatever it can be asked to choose must
// be right.

#include "autoschedule/cpu/cost/cost_model.h"

#include <gtest/gtest.h>

#include <set>

#include "autoschedule/auto_schedule.h"
#include "driver/scheduled_program.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::autoschedule {
namespace {

const std::string matmul = R"(placeholder A: float32[n, l]
placeholder B: float32[l, m]
compute C[i: n, j: m] = sum(A[i, k] * B[k, j], axis=k: 0..l)
output C
)";
enum Dimensions : std::uint8_t { I, J, K };

schedule::Plan plan_of(const std::string& text, const Sizes& sizes) {
  const Program program = parse_program(text);
  return driver::plain_plan(ir::Graph(program.inputs, program.outputs), sizes);
}

/// A product of square matrices, on AVX2 and two threads.
class Product {
 public:
  explicit Product(std::int64_t side)
      : builder_(plan_of(matmul, {{"n", side}, {"l", side}, {"m", side}}), target_, {}, choices_) {}

  Tiling tile(std::int64_t rows, std::int64_t columns) const {
    Tiling tiling(analysis_);
    tiling.vector = J;
    tiling.cuts[I].tile = rows;
    tiling.cuts[J].tile = columns;
    return tiling;
  }
  double price(const Tiling& tiling) const { return model.price(tiling).mean(); }

 private:
  ir::Target target_{.cpu = "znver3", .threads = 2};
  Choices choices_;
  ScheduleBuilder builder_;
  RemainingLoops whole_ = RemainingLoops::whole(builder_.plan(), builder_.plan().order().back());
  AccessAnalysis analysis_{builder_, whole_, false};

 public:
  CostModel model{builder_, whole_, analysis_};
};

TEST(CostModel, ATileMustHideLatencyAndFitTheRegisters) {
  const Product product(48);
  EXPECT_GT(product.price(product.tile(1, 8)), 4 * product.price(product.tile(6, 16)));
  EXPECT_TRUE(product.model.fits_registers(product.tile(6, 16)));
  EXPECT_FALSE(product.model.fits_registers(product.tile(8, 16)));
}

TEST(CostModel, ALargeProductNeedsBlocksAndPanels) {
  const Product product(2048);
  Tiling tiling = product.tile(6, 16);
  const double plain = product.price(tiling);
  tiling.cuts[J].block = 64;
  tiling.cuts[K].block = 512;
  const double in_place = product.price(tiling);
  tiling.packed = {1};
  const double packed = product.price(tiling);
  EXPECT_LT(packed, in_place);
  EXPECT_LT(packed, plain / 1.5);

  const double at_peak = 2048.0 * 2048 * 2048 / 16;
  EXPECT_GT(packed, at_peak);
  EXPECT_LT(packed, 1.4 * at_peak);
  EXPECT_LE(product.model.least_price(tiling).mean(), packed);
}

TEST(CostModel, OnlyEnoughWorkRepaysAFork) {
  const auto speed_up = [](std::int64_t side) {
    const Product product(side);
    Tiling tiling = product.tile(4, 16);
    tiling.cuts[I].block = 4;
    const double alone = product.price(tiling);
    tiling.is_parallel = true;
    return alone / product.price(tiling);
  };
  EXPECT_LT(speed_up(16), 1);
  EXPECT_GT(speed_up(256), 1.7);
}

TEST(CostModel, TasksShareOutOnlyAsEvenlyAsTheirNumberAllows) {
  const ir::Target target{.threads = 2};
  EXPECT_EQ(parallel_time(target, 1e8, 1), 1e8);
  EXPECT_GT(parallel_time(target, 1e8, 3), 1.25 * parallel_time(target, 1e8, 4));
  EXPECT_GT(parallel_time(target, 1e8, 2.1), parallel_time(target, 1e8, 2));
}

TEST(Machines, ACpuFindsItsFamilyOrOneWithItsVectors) {
  const auto names = [](const char* cpu, int vector_bytes) {
    const Machine& machine = machine_of({.cpu = cpu, .vector_bytes = vector_bytes});
    EXPECT_EQ(machine.vector_bytes, vector_bytes) << cpu;
    return std::string(machine.names);
  };
  EXPECT_EQ(names("znver3", 32), "znver");
  EXPECT_EQ(names("znver5", 64), "znver");
  EXPECT_TRUE(test::mentions(names("icelake-server", 64), {"icelake"}));
  EXPECT_TRUE(test::mentions(names("skylake", 32), {"haswell"}));
  EXPECT_TRUE(test::mentions(names("neoverse-n1", 16), {"neoverse"}));
  EXPECT_FALSE(names("yet-to-be-made", 64).empty());
}

TEST(Choices, TakeTheCheapestUnlessARankIsAskedFor) {
  const std::vector<double> prices{30, 10, 20};
  EXPECT_EQ(Choices().commit("C", "tile", prices), 1);
  Choices asked({{"tile", 1}, {"blocks", 7}});
  EXPECT_EQ(asked.commit("C", "tile", prices), 2);
  EXPECT_EQ(asked.commit("C", "blocks", prices), 0);
  EXPECT_EQ(asked.commit("C", "layout", prices), 1);
  EXPECT_EQ(asked.decisions().front().prices, (std::vector<double>{10, 20, 30}));
}

/// The cheapest few, the median and the dearest candidate of each decision.
void expect_all_right(const std::string& text, const Sizes& sizes, bool dynamic) {
  const schedule::Plan plan = plan_of(text, dynamic ? Sizes() : sizes);
  const ir::Target target{.threads = 2};
  Choices listing{Choices::Ranks()};
  auto_schedule(plan, target, listing);
  ASSERT_FALSE(listing.decisions().empty());
  for (const Choices::Decision& decision : listing.decisions()) {
    const std::size_t count = decision.prices.size();
    for (const std::size_t rank : std::set<std::size_t>{1, count / 2, count - 1}) {
      Choices choices({{decision.name, rank}});
      const std::string schedule = to_string(auto_schedule(plan, target, choices));
      EXPECT_TRUE(test::matches_interpreter(text + schedule, sizes, {.dynamic = dynamic}))
          << decision.name << ", rank " << rank << "\n"
          << schedule;
    }
  }
}

TEST(Candidates, OfAProductAreAllRight) {
  expect_all_right(matmul, {{"n", 29}, {"l", 150}, {"m", 70}}, false);
}

TEST(Candidates, OfAGroupAreAllRight) {
  const std::string softmax =
      "placeholder X: float32[n, m]\nlet Y = softmax(X, axis=1)\noutput Y\n";
  expect_all_right(softmax, {{"n", 90}, {"m", 77}}, false);
  expect_all_right(softmax, {{"n", 9}, {"m", 77}}, true);
}

TEST(Candidates, OfAScanAndAScatterAreAllRight) {
  expect_all_right(R"(placeholder X: int32[n, 64]
placeholder T: int32[50, 64]
scan S[i: n, j: 64] = sum(X[i, j], axis=i)
scatter Y[X[i, 0] % 50, j] = sum(S[i, j], axis=(i: 0..n, j: 0..64), initial=T)
output Y
)",
                   {{"n", 90}}, false);
}

}  // namespace
}  // namespace texc::autoschedule
