// What a profile lists. No test here depends on how long anything takes.

#include "texc/profile.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "measure/random_inputs.h"
#include "support/cuda.h"
#include "support/errors.h"
#include "support/expected.h"
#include "texc/cuda.h"
#include "texc/ops.h"
#include "texc/saved.h"

namespace texc::test {
namespace {

using Names = std::vector<std::string>;
using Positions = std::vector<std::size_t>;

Profile profiled(const Kernel& kernel, const Program& program, const Sizes& sizes = {}) {
  std::vector<Array> arrays = measure::random_inputs(program, sizes, 1);
  for (Array& array : arrays) {
    if (kernel.device() == Device::Cuda) array = cuda::to_device(array);
  }

  return kernel.profile(std::vector<View>(arrays.begin(), arrays.end()), {},
                        {.seconds = 0, .limits = false});
}

Profile profiled(const Program& program, const Sizes& sizes = {}, BuildOptions options = {}) {
  options.schedule = program.schedule;
  options.savable = false;
  return profiled(build(program.inputs, program.outputs, options), program, sizes);
}

Names names_in(const Profile& profile) {
  Names names(profile.stages.size());
  std::ranges::transform(profile.stages, names.begin(), &Profile::Stage::name);
  return names;
}

Program dense_layer(const std::string& schedule) {
  return parse_program(R"(
    placeholder X: float32[n, 8]
    placeholder W: float32[8, 4]
    reduce_axis k: 0..8
    reduce_axis c: 0..4
    compute H[i: n, j: 4] = sum(X[i, k] * W[k, j], axis=k)
    compute R[i: n, j: 4] = maximum(H[i, j], 0)
    compute Y[i: n] = sum(R[i, c], axis=c)
    output Y
  )" + schedule);
}

Program scheduled(Program program, const Schedule& schedule) {
  program.schedule = schedule;
  return program;
}

TEST(Profile, CountsTheWorkOfEachGroupForTheCallsSizes) {
  const Profile profile = profiled(scheduled(dense_layer(""), {}), {{"n", 10}});
  ASSERT_EQ(names_in(profile), (Names{"H", "R", "Y"}));
  const Profile::Stage& product = profile.stages[0];
  EXPECT_EQ(product.flops, 2 * 10 * 4 * 8);
  EXPECT_EQ(product.bytes, 4 * (10 * 8 + 8 * 4 + 10 * 4));
  EXPECT_EQ(profile.stages[1].flops, 10 * 4);
  EXPECT_EQ(product.producers, Positions{});
  EXPECT_EQ(profile.stages[2].producers, Positions{1});
  EXPECT_EQ(profile.calls, 1);
  EXPECT_DOUBLE_EQ(profile.ms, product.ms + profile.stages[1].ms + profile.stages[2].ms);
  EXPECT_FALSE(product.fraction_of_limit().has_value());
}

TEST(Profile, AGroupIsNamedAfterAllThatItComputes) {
  const Program fused =
      scheduled(dense_layer(""), Schedule().compute_inline("R").compute_at("H", "Y.i"));
  const Profile profile = profiled(fused, {{"n", 10}});
  ASSERT_EQ(names_in(profile), Names{"H + R + Y"});
  EXPECT_EQ(profile.stages[0].flops, 10 * 4 * (2 * 8 + 2));
  EXPECT_EQ(profile.stages[0].bytes, 4 * (10 * 8 + 8 * 4 + 10));
}

TEST(Profile, WhatTheCompilerAddsIsNamedAfterTheTensorThatItServes) {
  EXPECT_EQ(names_in(profiled(dense_layer("schedule { cache_read W H }"), {{"n", 2}})),
            (Names{"H (W_cache)", "H", "R", "Y"}));

  const Tensor x = placeholder({4, 4}, Float32, "X");
  const Names names = names_in(
      profiled({{x}, apply_operator("softmax", {x}, {}, {"/head/Softmax:0"}), Schedule()}));
  ASSERT_GT(names.size(), 1);
  EXPECT_EQ(names.back(), "/head/Softmax:0");
  EXPECT_TRUE(names.front().starts_with("/head/Softmax:0 (")) << names.front();
}

TEST(Profile, ListsTheVersionThatRuns) {
  Program program = dense_layer("");
  program.schedule =
      Schedule().specialize(program.inputs[0].shape()[0] < 4, Schedule().compute_inline("R"));
  EXPECT_EQ(names_in(profiled(program, {{"n", 3}})), (Names{"H", "R + Y"}));
  EXPECT_EQ(names_in(profiled(program, {{"n", 4}})), (Names{"H", "R", "Y"}));
}

TEST(Profile, LeavesOutWhatHasRunInTheBuild) {
  const Program program = parse_program(R"(
    placeholder X: float32[n]
    compute T[j: 3] = sin(float32(j))
    compute Y[i: n] = X[i] * T[i % 3]
    output Y
  )");
  const Profile profile = profiled(scheduled(program, {}), {{"n", 5}});
  ASSERT_EQ(names_in(profile), Names{"Y"});
  EXPECT_EQ(profile.stages[0].producers, Positions{});
}

TEST(Profile, FollowsAVeryLongProgramThroughItsSharedFunctions) {
  const Tensor input = placeholder({3}, Float32, "X");
  Tensor x = input;
  Names names;
  for (int i = 0; i < 700; ++i) {
    x = compute(
        {3}, [&](const Expr& j) { return x(2 - j) + 1; },
        names.emplace_back("S" + std::to_string(i)));
  }
  EXPECT_EQ(names_in(profiled({{input}, {x}, Schedule()})), names);
}

TEST(Profile, DoesNotGuessWorkThatItCannotCount) {
  Program program = parse_program(R"(
    placeholder X: float32[n]
    compute P[i: n] = sum(X[k], axis=k: 0..i)
    output P
  )");
  const auto copy = [](List<View> in, List<View> out) {
    std::copy_n(static_cast<const float*>(in[0].data()), in[0].size(),
                static_cast<float*>(out[0].data()));
  };
  const Tensor sums = program.outputs[0];
  program.outputs = extern_stage({sums}, {placeholder(sums.shape(), Float32, "E")}, copy);
  const Profile profile = profiled(scheduled(program, {}), {{"n", 6}});
  ASSERT_EQ(names_in(profile), (Names{"P", "E"}));
  for (const Profile::Stage& stage : profile.stages) {
    EXPECT_FALSE(stage.flops.has_value()) << stage.name;
    EXPECT_EQ(stage.bytes, 2 * 6 * 4) << stage.name;
  }
}

TEST(Profile, ASavedKernelHasTheSameGroups) {
  const Program program = dense_layer("");
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = Schedule()});
  for (const std::string& bytes : {serialize(kernel), serialize_without_code(kernel)})
    EXPECT_EQ(names_in(profiled(deserialize(bytes), program, {{"n", 2}})), (Names{"H", "R", "Y"}));
}

TEST(Profile, RefusesWhatACallWould) {
  const Program program = dense_layer("");
  const Kernel kernel = build(program.inputs, program.outputs, {.schedule = Schedule()});
  const Array wrong(Float32, {3, 3});
  EXPECT_TRUE(refuses([&] { kernel.profile({wrong, wrong}); }, {"X", "3"}));
  EXPECT_TRUE(
      refuses([&] { kernel.profile({wrong, wrong}, {}, {.seconds = -1}); }, {"seconds", "-1"}));
}

TEST(Profile, PrintsItsRatesAndKeepsNamesAsText) {
  const Profile profile{
      .stages =
          {{.name = "H", .ms = 3, .flops = 6e7, .bytes = 3e6, .peak_gflops = 40, .peak_gbps = 10},
           {.name = "a\"\x1b&lt;", .producers = {0}, .ms = 1, .bytes = 2e6, .peak_gbps = 8}},
      .ms = 4};
  EXPECT_EQ(to_string(profile),
            "      time  share   GFLOP/s     GB/s  of the limit     stage\n"
            "   3.00 ms    75%      20.0      1.0   50% arithmetic  H\n"
            "   1.00 ms    25%         -      2.0   25% memory      a\"\\x1b&lt;\n"
            "   4.00 ms                                             the whole call\n");
  const std::string drawing = to_dot(profile);
  for (const char* part : {R"(H\n3.00 ms, 75%)", R"("a\"\\x1b&amp;lt;\n)", "0 -> 1;"})
    EXPECT_NE(drawing.find(part), std::string::npos) << part << " in\n" << drawing;
}

using GpuProfile = CudaTest;

TEST_F(GpuProfile, ListsTheLaunchesOfTheVersionThatRuns) {
  Program program = dense_layer("");
  program.schedule =
      Schedule().specialize(program.inputs[0].shape()[0] < 4, Schedule().compute_inline("R"));
  const Kernel kernel = build(program.inputs, program.outputs,
                              {.schedule = program.schedule, .target = Device::Cuda});
  EXPECT_EQ(names_in(profiled(kernel, program, {{"n", 3}})), (Names{"H", "R + Y"}));
  const Profile profile = profiled(kernel, program, {{"n", 5}});
  ASSERT_EQ(names_in(profile), (Names{"H", "R", "Y"}));
  EXPECT_EQ(profile.stages[0].flops, 2 * 5 * 4 * 8);
  EXPECT_EQ(profile.stages[0].ms > 0, !on_simulator());
}

}  // namespace
}  // namespace texc::test
