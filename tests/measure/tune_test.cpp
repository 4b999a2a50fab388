#include "texc/tune.h"

#include <gtest/gtest.h>

#include "measure/random_inputs.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

const std::string product = R"(placeholder A: float32[n, l]
placeholder B: float32[l, m]
compute C[i: n, j: m] = sum(A[i, k] * B[k, j], axis=k: 0..l)
output C
)";
const Sizes sizes{{"n", 19}, {"l", 40}, {"m", 50}};

Tuning tuned(const std::string& text, const Sizes& all, const TuneOptions& settings,
             BuildOptions options = {}) {
  const Program program = parse_program(text);
  const std::vector<Array> arrays = measure::random_inputs(program, all, 0);
  options.sizes = all;
  return tune(program.inputs, program.outputs, std::vector<View>(arrays.begin(), arrays.end()),
              options, settings);
}

TEST(Tune, TimesAsManyAsAskedAndDrawsAThird) {
  std::vector<int> counts;
  const auto note = [&](const Tuning& so_far) { counts.push_back(so_far.candidates); };
  const Tuning tuning = tuned(product, sizes, {.seconds = 0, .candidates = 9, .on_progress = note});
  EXPECT_EQ(tuning.candidates, 9);
  EXPECT_GE(tuning.drawn, 3);
  EXPECT_LE(tuning.drawn, 4);
  EXPECT_EQ(counts, (std::vector<int>{2, 3, 4, 5, 6, 7, 8, 9}));
  EXPECT_LE(tuning.ms, tuning.automatic_ms);
  EXPECT_TRUE(matches_interpreter(product + to_string(tuning.schedule), sizes));
}

TEST(Tune, WithNoTimeGivesTheAutomaticSchedule) {
  const Tuning tuning = tuned(product, sizes, {.seconds = 0}, {.schedule = Schedule()});
  const Program program = parse_program(product);
  EXPECT_EQ(to_string(tuning.schedule),
            lower(program.inputs, program.outputs, {.sizes = sizes}, Form::Schedule));
  EXPECT_TRUE(tuning.changes.empty());
  EXPECT_EQ(tuning.candidates, 1);
}

TEST(Tune, EndsWhenTheCandidatesRunOut) {
  for (const char* shape : {"[]", "[i: 3]"}) {
    const std::string text =
        std::string("placeholder X: float32[]\ncompute Y") + shape + " = X[] + 1\noutput Y";
    EXPECT_LT(tuned(text, {}, {.seconds = 3600, .candidates = 1000}).candidates, 20);
  }
}

TEST(Tune, StopsFactoringAReductionThatGetsNoShorter) {
  const std::string text =
      "placeholder X: float32[n, m]\ncompute Y[i: n] = argmax(X[i, k], axis=k: 0..m)\noutput Y\n";
  const Sizes long_rows{{"n", 599}, {"m", 3358}};
  EXPECT_EQ(tuned(text, long_rows, {.seconds = 0, .candidates = 40}, {.threads = 2}).candidates,
            40);
}

TEST(Tune, RefusesWhatItCannotTime) {
  EXPECT_TRUE(refuses([] { tuned(product, sizes, {}, {.target = Device::Cuda}); }, {"CPU"}));
  EXPECT_TRUE(refuses([] { tuned(product, sizes, {.seconds = -1}); }, {"-1 seconds"}));
  const Program program = parse_program(product);
  const Array wrong(Float64, {2, 2});
  EXPECT_TRUE(
      refuses([&] { tune(program.inputs, program.outputs, {wrong, wrong}); }, {"A", "float64"}));
}

}  // namespace
}  // namespace texc::test
