// Programs that are compiled as modules of functions, and what runs when a kernel is built.

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "driver/cpu_compilation.h"
#include "driver/fold_graph.h"
#include "measure/random_inputs.h"
#include "support/errors.h"
#include "support/networks.h"
#include "support/programs.h"
#include "texc/maths.h"

namespace texc::test {
namespace {

driver::Compiled compiled(const Program& program, const BuildOptions& options = {}) {
  return driver::compile(ir::Graph(program.inputs, program.outputs), options,
                         driver::machine_for(options));
}

std::size_t functions_in(const Program& program, const BuildOptions& options = {}) {
  const std::string text = lower(program.inputs, program.outputs, options, Form::Llvm);
  std::size_t count = 0;
  const std::string_view start = "define hidden i32 @texc_function";
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos; ++at) ++count;
  return count;
}

Tensor shifted(const Tensor& x, double scale) {
  const Expr& n = x.shape()[0];
  return compute(x.shape(), [&](const Expr& i) { return x((i + 1) % n) * scale + 1; }, "shifted");
}

Program chain(int length, int kinds) {
  const Tensor input = placeholder({var("n")}, Float32, "X");
  Tensor x = input;
  for (int i = 0; i < length; ++i) x = shifted(x, 0.5 + 0.001 * (i % kinds));
  return {{input}, {x}, Schedule()};
}

TEST(Functions, ThoseThatDifferOnlyInTheirBuffersAreCompiledOnce) {
  // The first reads an argument and the last writes one.
  EXPECT_EQ(functions_in(chain(20, 1), {.schedule = Schedule()}), 3);
  EXPECT_EQ(functions_in(chain(20, 3), {.schedule = Schedule()}), 5);
  EXPECT_TRUE(matches_interpreter(chain(20, 3), {{"n", 37}}, {.dynamic = true}));
}

TEST(Functions, ManyShareAnObjectFile) {
  EXPECT_LT(compiled(chain(100, 100), {.schedule = Schedule()}).objects.size(), 100);
  EXPECT_TRUE(matches_interpreter(chain(100, 100), {{"n", 5}}));
}

TEST(Functions, WhereThereAreVeryManyThoseThatDifferInNumbersShareOne) {
  EXPECT_EQ(functions_in(chain(300, 300), {.schedule = Schedule()}), 3);
  EXPECT_TRUE(matches_interpreter(chain(300, 300), {{"n", 37}}, {.dynamic = true}));
}

/// 150 stages that each have extents and constants of their own.
TEST(Functions, SharedOnesKeepTheirOwnShapesAndConstants) {
  for (const DType dtype : {Int8, Int64, Float16, Float64}) {
    const auto width = [](int stage) { return 7 + stage * 37 % 151; };
    Program program{{placeholder({var("n"), width(0)}, dtype)}, {}};
    const Expr n = program.inputs[0].shape()[0];
    for (int s = 0; s < 150; ++s) {
      // Every other product is with weights that are packed when the kernel is built.
      Tensor weights = placeholder({width(0), width(s)}, dtype);
      if (s % 2 == 0) {
        weights = constant(measure::random_inputs({{weights}, {weights}}, {}, s)[0]);
      } else {
        program.inputs.push_back(weights);
      }
      const Axis k = reduce_axis(0, width(0));
      program.outputs.push_back(compute({n, width(s)}, [&](const Expr& i, const Expr& j) {
        return sum(program.inputs[0](i, k) * weights(k, j), k) + (s - 75);
      }));
    }
    const BuildOptions options{.sizes = {{"n", 2}}};
    EXPECT_LT(functions_in(program, options), 128);
    EXPECT_TRUE(matches_interpreter(program, options.sizes)) << to_string(dtype);
  }
}

TEST(Functions, SharedOnesKeepTheirOwnMessages) {
  const Tensor ids = placeholder({2}, Int64, "ids");
  Program program{{ids}, {}};
  for (int s = 0; s < 200; ++s) {
    const std::string name = "T" + std::to_string(s);
    const Tensor table =
        program.inputs.emplace_back(placeholder({s == 150 ? 3 : 10 + s}, Int8, name));
    program.outputs.push_back(compute({2}, [&](const Expr& i) { return table(ids(i)); }));
  }
  EXPECT_LT(functions_in(program), 10);
  std::vector<Array> arrays = measure::random_inputs(program, {}, 1);
  std::ranges::copy(std::array{1, 5}, arrays[0].values<std::int64_t>().begin());
  const Kernel kernel = build(program.inputs, program.outputs);
  EXPECT_TRUE(refuses([&] { kernel.run(std::vector<View>(arrays.begin(), arrays.end())); },
                      {"T150", "index 5", "extent 3"}));
}

TEST(Functions, AVeryLongProgramKeepsItsBuffersAlive) {
  const Tensor input = placeholder({var("n")}, Float32, "X");
  std::vector<Tensor> all{input};
  // Each stage also reads one from far back, across the ends of bundles.
  for (std::size_t i = 0; i < 500; ++i) {
    all.push_back(compute(input.shape(), [&](const Expr& j) {
      return all[i](j) * 0.5 + all[i - std::min<std::size_t>(i, i % 90)](j) * 0.25 + 1;
    }));
  }
  EXPECT_TRUE(
      matches_interpreter({{input}, {all.back()}, Schedule()}, {{"n", 11}}, {.dynamic = true}));
}

TEST(Functions, ProgressIsToldInOrderOnTheCallingThread) {
  const Program program = chain(12, 12);
  std::vector<int> steps;
  int total = 0;
  const auto note = [&, caller = std::this_thread::get_id()](int done, int all) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    steps.push_back(done);
    total = all;
  };
  compiled(program, {.schedule = Schedule(), .on_progress = note});
  ASSERT_FALSE(steps.empty());
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_EQ(steps.back(), 12);
  EXPECT_EQ(total, 12);
}

TEST(Functions, AFailedCheckNamesItsOwnStage) {
  const Tensor first = placeholder({4}, Int64, "I");
  Tensor x = first;
  for (int i = 0; i < 12; ++i)
    x = compute(
        {4}, [&](const Expr& j) { return first(x(j)) + (i == 6); }, "S" + std::to_string(i));
  const Kernel kernel = build({first}, {x}, {.schedule = Schedule()});
  EXPECT_TRUE(refuses([&] { kernel.run({make_array(Int64, {4}, "0 1 2 3")}); }, {"S7", "index 4"}));
}

TEST(Functions, VersionsAndExternStagesKeepTheirPlaces) {
  Program program = chain(10, 2);
  const Tensor x = program.outputs[0];
  const auto negate = [](List<View> in, List<View> out) {
    const auto* from = static_cast<const float*>(in[0].data());
    std::transform(from, from + in[0].size(), static_cast<float*>(out[0].data()), std::negate());
  };
  program.outputs = {shifted(extern_stage({x}, {placeholder(x.shape())}, negate)[0], 2)};
  program.schedule = Schedule().specialize(x.shape()[0] < 4, Schedule().split("shifted.i", 2));
  for (const std::int64_t n : {3, 9})
    EXPECT_TRUE(matches_interpreter(program, {{"n", n}}, {.dynamic = true}));
}

Program scaled_by(const Tensor& table) {
  const Tensor x = placeholder(table.shape(), Float32, "X");
  return {{x}, {compute(x.shape(), [&](const Expr& i) { return x(i) * table(i); }, "Y")}};
}

TEST(Folding, KeepsOnlyWhatCallsRead) {
  const Tensor raw = constant(make_array(Float32, {2, 3}, "1 2 3 8 14 22"), "raw");
  const Axis k = reduce_axis(0, 2);
  const Tensor sums = compute({3}, [&](const Expr& i) { return sum(raw(k, i), k); }, "sums");
  const Program program = scaled_by(compute({3}, [&](const Expr& i) { return sqrt(sums(i)); }));
  const std::vector<Array> constants = compiled(program).linkage.constants;
  ASSERT_EQ(constants.size(), 1);
  const auto* roots = static_cast<const float*>(constants[0].data());
  EXPECT_EQ(std::vector(roots, roots + 3), std::vector<float>({3, 4, 5}));
  EXPECT_TRUE(matches_interpreter(program, {}));
}

TEST(Folding, FreesAConstantThatIsMovedIn) {
  std::weak_ptr<std::vector<float>> watched;
  const auto program = [&] {
    const auto data = std::make_shared<std::vector<float>>(64 * 32, 1);
    watched = data;
    const Tensor x = placeholder({12, 64}, Float32, "X");
    return Program{{x}, {op("matmul", {x, constant(Array(view(data->data(), {64, 32}), data))})}};
  };
  Program layer = program();
  const Kernel kernel = build(layer.inputs, std::move(layer.outputs), {.savable = false});
  EXPECT_TRUE(watched.expired());
  EXPECT_TRUE(arrays_agree(kernel.run({make_array(Float32, {12, 64}, "2")})[0],
                           make_array(Float32, {12, 32}, "128")));
}

TEST(Folding, AScatterIsFoldedOnlyIfAllOfItIsConstant) {
  const Tensor start = constant(make_array(Float32, {3}, "1 2 3"), "start");
  const Tensor places = constant(make_array(Int64, {4}, "2 0 2 1"), "places");
  const Axis e = axis(4, "e");
  const Program folded = scaled_by(scatter(start, {places(e)}, 1.0, e, sum));
  EXPECT_EQ(compiled(folded).linkage.constants.size(), 1);
  EXPECT_TRUE(matches_interpreter(folded, {}));

  const Tensor updates = placeholder({4}, Float32, "updates");
  Program varying = scaled_by(scatter(start, {places(e)}, updates(e), e, sum));
  varying.inputs.push_back(updates);
  EXPECT_TRUE(matches_interpreter(varying, {}));
}

TEST(Folding, LeavesWhatDependsOnASizeOrWouldBeHuge) {
  const auto table = [](const Expr& n) {
    return compute({n}, [](const Expr& i) { return sin(cast(i, Float32)); }, "table");
  };
  const BuildOptions plain{.schedule = Schedule()};
  EXPECT_EQ(compiled(scaled_by(table(100)), plain).linkage.constants.size(), 1);
  EXPECT_TRUE(compiled(scaled_by(table(var("n"))), plain).linkage.constants.empty());
  EXPECT_TRUE(compiled(scaled_by(table(1 << 30)), plain).linkage.constants.empty());
}

TEST(Folding, VersionsShareWhatTheyFoldAlike) {
  const Program program = parse_program(R"(
    placeholder X: float32[n, 3]
    compute T[j: 3] = sin(float32(j))
    compute U[j: 3] = T[j] + T[2 - j]
    compute Y[i: n, j: 3] = X[i, j] * U[j]
    output Y
  )");
  const Expr few = program.inputs[0].shape()[0] < 4;
  const Schedule alike = Schedule().specialize(few, Schedule().split("Y.i", 2));
  const Schedule unlike = Schedule().specialize(few, Schedule().split("U.j", 2));
  EXPECT_EQ(compiled(program, {.schedule = alike}).linkage.constants.size(), 1);
  EXPECT_EQ(compiled(program, {.schedule = unlike}).linkage.constants.size(), 2);
  for (const std::int64_t n : {3, 9}) {
    EXPECT_TRUE(matches_interpreter({program.inputs, program.outputs, alike}, {{"n", n}},
                                    {.dynamic = true}));
  }
}

TEST(Folding, ScattersWithOneStartKeepTheirOwnResults) {
  const Tensor start = constant(make_array(Float32, {3}, "1 2 3"), "start");
  const auto updated = [&](const char* places) {
    const Axis e = axis(2, "e");
    return scatter(start, {constant(make_array(Int64, {2}, places))(e)}, 1.0, e, sum);
  };
  Program program = scaled_by(updated("0 1"));
  program.outputs.push_back(op("add", {program.inputs[0], updated("2 2")}));
  EXPECT_TRUE(matches_interpreter(program, {}));
}

TEST(Folding, AGraphIsFoldedForOtherDevices) {
  const Tensor raw = constant(make_array(Float32, {3}, "4 9 16"), "raw");
  const Tensor roots = compute({3}, [&](const Expr& i) { return sqrt(raw(i)); }, "roots");
  const Tensor x = placeholder({var("n"), 3}, Float32, "X");
  const Tensor wide =
      compute(x.shape(), [&](const Expr& /*i*/, const Expr& j) { return roots(j); }, "wide");
  const ir::Graph folded =
      driver::fold_constants(ir::Graph({x}, {op("add", {x, wide})}), {{"n", 2}});

  std::vector<std::string> constants;
  for (const ir::StagePtr& stage : folded.stages) {
    if (stage->kind == ir::StageKind::Constant) constants.push_back(stage->name());
  }
  EXPECT_EQ(constants, std::vector<std::string>{"roots"});
  EXPECT_TRUE(
      arrays_agree(interpret(folded.inputs, folded.outputs, {make_array(Float32, {2, 3}, "1")})[0],
                   make_array(Float32, {2, 3}, "3 4 5 3 4 5")));
}

TEST(Folding, ABadConstantIndexIsAnErrorOfTheBuild) {
  const Tensor values = constant(make_array(Float32, {3}, "1 2 3"), "values");
  const Tensor places = constant(make_array(Int64, {3}, "0 7 1"), "places");
  const Program program = scaled_by(compute({3}, [&](const Expr& i) { return values(places(i)); }));
  EXPECT_TRUE(refuses([&] { compiled(program); }, {"values", "index 7"}));
}

}  // namespace
}  // namespace texc::test
