// The deepest and the longest programs, on a thread with the usual stack and with a tiny one.

#include <pthread.h>

#include "limits/programs.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/programs.h"

namespace texc::test {
namespace {

class OnStack : public ::testing::TestWithParam<std::size_t> {
 protected:
  static void run(std::function<void()> body) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    ASSERT_EQ(pthread_attr_setstacksize(&attributes, GetParam()), 0);
    const auto start = [](void* argument) -> void* {
      EXPECT_NO_THROW((*static_cast<std::function<void()>*>(argument))());
      return nullptr;
    };
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &attributes, start, &body), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
  }
};

INSTANTIATE_TEST_SUITE_P(Bytes, OnStack, ::testing::Values(128 << 10, 8 << 20),
                         ::testing::PrintToStringParamName());

TEST_P(OnStack, TheDeepestExpressionGoesThroughEveryEntryPoint) {
  run([] {
    const Program program = long_sum(3990);
    const auto& [inputs, outputs, schedule] = program;
    const View x = view(one_to_four.data(), {4});
    const Kernel kernel = deserialize(serialize(build(inputs, outputs)));
    EXPECT_EQ(kernel.run({x})[0].values<float>()[0], 3990);
    EXPECT_EQ(interpret(inputs, outputs, {x})[0].values<float>()[0], 3990);
    EXPECT_EQ(interpret(inputs, gradient(outputs, inputs), {x})[0].values<float>()[0], 3990);
    EXPECT_EQ(parse_onnx(serialize_onnx(program)).outputs.at(0).name(), "Y");
    EXPECT_TRUE(mentions(lower(inputs, outputs), {"X[i"}));
    EXPECT_TRUE(
        mentions(lower(inputs, outputs, {.target = Device::Cuda, .arch = "sm_80"}, Form::Cuda),
                 {"__global__"}));
  });
}

TEST_P(OnStack, FunctionsThatExpandToManyTimesTheirDepth) {
  run([] {
    EXPECT_TRUE(
        matches_interpreter(nested(400, [](const Expr& e, const Expr&) { return exp(-e); }), {}));
  });
}

TEST_P(OnStack, TheDeepestText) {
  run([] {
    std::string value = "X[i]";
    for (int level = 0; level < 250; ++level) value = "abs(" + value + ")";
    const std::string text = "placeholder X: float32[4]\ncompute Y[i: 4] = " + value + "\noutput Y";
    EXPECT_EQ(last_result(parse_program(text)), 4);
    EXPECT_TRUE(
        refuses([] { parse_program("compute Y[] = " + std::string(100'000, '(')); }, {"256"}));
  });
}

TEST_P(OnStack, LongChainsAreFreed) {
  run([] {
    const Axis k = reduce_axis(0, 1);
    const auto scattered = [&](const Tensor& before) { return scatter(before, {k}, 1, k); };
    const auto rectified = [](const Tensor& before) { return apply_operator("relu", {before})[0]; };
    EXPECT_EQ(chain(5000, scattered).outputs[0].name(), "scatter");
    EXPECT_EQ(chain(5000, rectified).outputs[0].name(), "relu");
  });
}

TEST_P(OnStack, AKernelWithBuffersOnItsStack) {
  run([] {
    const Program program = load_program(source_path("bench/workloads/attention.te"));
    EXPECT_TRUE(matches_interpreter(program, {{"heads", 1}, {"n", 96}, {"d", 16}}));
  });
}

}  // namespace
}  // namespace texc::test
