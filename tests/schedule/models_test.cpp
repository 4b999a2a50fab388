// What the automatic schedule makes of programs with constant weights.

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/networks.h"
#include "support/programs.h"

namespace texc::test {
namespace {

/// The same on every machine.
std::string shown(const Program& program, const Sizes& sizes, Form form = Form::Schedule,
                  const std::optional<Schedule>& schedule = std::nullopt) {
  BuildOptions options{.schedule = schedule, .sizes = sizes, .threads = 2};
#ifdef __x86_64__
  options.cpu = "haswell";
#endif
  return lower(program.inputs, program.outputs, options, form);
}

Program residual_network() {
  Weights weights;
  const Tensor image = placeholder({var("n"), 3, 22, 18}, Float32, "image");
  Tensor x = op("relu", {weights.conv(image, 32, 3, {{"stride", 2}, {"padding", 1}})});
  for (int block = 0; block < 2; ++block) {
    const Tensor inner = op("relu", {weights.conv(x, 48, 3, {{"padding", 1}})});
    x = op("relu", {op("add", {weights.batch_norm(weights.conv(inner, 32, 1)), x})});
  }
  x = op("max_pool", {x}, {{"kernel", 3}, {"stride", 2}, {"padding", 1}});
  return {{image}, {weights.dense(op("flatten", {op("global_avg_pool", {x})}), 10)}};
}

Program text_encoder(std::int64_t width) {
  Weights weights;
  const Tensor x = placeholder({var("n"), var("length"), width}, Float32, "x");
  return {{x}, {weights.encoder(weights.encoder(x, 2), 2)}};
}

TEST(Models, AResidualNetworkAgreesWithTheInterpreter) {
  EXPECT_TRUE(matches_interpreter(residual_network(), {{"n", 1}}));
  EXPECT_TRUE(matches_interpreter(residual_network(), {{"n", 2}}, {.dynamic = true}));
}

TEST(Models, ChannelsStayLastFromTheFirstConvolutionToThePool) {
  const std::string schedule = shown(residual_network(), {{"n", 1}});
  EXPECT_TRUE(mentions(schedule, {"layout conv_padded_2 b y x c", "layout max_pool b y x c",
                                  "once, when the kernel is built"}));
  EXPECT_EQ(schedule.find("_turned"), std::string::npos) << schedule;
}

TEST(Models, ALoneShallowConvolutionIsNotTransposed) {
  const Tensor x = placeholder({1, 16, 32, 32}, Float32, "x");
  EXPECT_EQ(shown({{x}, {Weights().conv(x, 16, 1)}}, {}).find("cache_write"), std::string::npos);
  const Tensor deep = placeholder({1, 512, 7, 7}, Float32, "x");
  EXPECT_TRUE(mentions(shown({{deep}, {Weights().conv(deep, 16, 1)}}, {}), {".o_lane"}));
}

TEST(Models, AnEncoderRunsAtAnyBatchAndLengthFromOneCompile) {
  const Program program = text_encoder(32);
  const Kernel kernel = build(program.inputs, program.outputs);
  Weights random(2);
  for (const std::vector<std::int64_t>& shape :
       {std::vector<std::int64_t>{1, 1, 32}, {1, 19, 32}, {3, 7, 32}, {0, 4, 32}}) {
    const std::vector<Array> x = interpret({}, {random(shape)}, {});
    EXPECT_TRUE(arrays_agree(kernel.run({x[0]})[0],
                             interpret(program.inputs, program.outputs, {x[0]})[0],
                             rounding_of(Float32)));
  }
  EXPECT_TRUE(matches_interpreter(program, {{"n", 1}, {"length", 24}}));
}

TEST(Models, AnUnknownBatchIsNotAllThatThreadsShare) {
  const std::string loops = shown(text_encoder(64), {}, Form::Ir);
  EXPECT_EQ(loops.find("parallel for b in 0..n:"), std::string::npos) << loops;
  EXPECT_EQ(loops.find("parallel for i in 0..n:"), std::string::npos) << loops;
}

TEST(Models, LargeWeightsAreFetchedAhead) {
  Weights weights;
  const Tensor x = placeholder({var("n"), 1100}, Float32, "x");
  const Program program{{x}, {weights.dense(x, 90)}};
  const Program large{{x}, {Weights().dense(x, 9000)}};
  const std::string schedule = shown(large, {{"n", 20}});
  EXPECT_TRUE(mentions(schedule, {"prefetch W_packed"}));
  EXPECT_TRUE(matches_interpreter(program, {{"n", 20}}));
  EXPECT_TRUE(matches_interpreter(program, {{"n", 7}}, {.dynamic = true}));
}

TEST(Models, ThePrintedScheduleGivesTheSameLoops) {
  const Program program = residual_network();
  const Sizes sizes{{"n", 1}};
  const std::optional<Schedule> pasted =
      parse_program("placeholder A: float32[]\noutput A\n" + shown(program, sizes)).schedule;
  EXPECT_EQ(shown(program, sizes, Form::Ir, pasted), shown(program, sizes, Form::Ir));
}

}  // namespace
}  // namespace texc::test
