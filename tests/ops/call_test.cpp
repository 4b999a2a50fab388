#include <atomic>
#include <map>
#include <thread>

#include "ops/reference.h"
#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

using Kind = Operator::Parameter::Kind;
using Tensors = std::vector<Tensor>;

Tensors scaled(const Call& call) {
  const Tensor& x = call.input(0);
  const auto element = [&](const std::vector<Expr>& at) { return x(at) * call.size("factor"); };
  return {compute(x.shape(), element, call.name())};
}

Array ones(DType dtype, std::int64_t count) { return array_of(dtype, {count}, Numbers(count, 1)); }

TEST(CallingOnBuffers, CompilesOncePerSignature) {
  static std::atomic<int> definitions = 0;
  register_operator({"test_counted", "", {"x"}, {{"factor", Kind::Size}}, [](const Call& call) {
                       ++definitions;
                       return scaled(call);
                     }});
  const auto check = [](DType dtype, std::int64_t count, int factor) {
    EXPECT_EQ(numbers_in(run_operator("test_counted", {ones(dtype, count)}, {{"", factor}})[0]),
              Numbers(count, factor));
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(8);
    for (int i = 0; i < 8; ++i) threads.emplace_back(check, Float32, 100 + i, 10 + i);
  }
  EXPECT_EQ(definitions, 1);
  check(Float64, 100, 10);
  EXPECT_EQ(definitions, 2);
}

TEST(CallingOnBuffers, TellsApartNumbersThatPrintAlike) {
  const Array x = array_of(Float64, {1}, {-1});
  const auto leaked = [&](const Expr& alpha) {
    return run_operator("leaky_relu", {x}, {{"alpha", alpha}})[0].values<double>()[0];
  };
  EXPECT_EQ(leaked(constant(0.1, Float32)), static_cast<double>(-0.1F));
  EXPECT_EQ(leaked(0.1), -0.1);

  const Array bytes = ones(Int8, 1);
  EXPECT_EQ(run_operator("clip", {bytes}, {{"min", 0}})[0].dtype(), Int8);
  EXPECT_EQ(run_operator("clip", {bytes}, {{"min", constant(0, Int32)}})[0].dtype(), Int32);
}

TEST(CallingOnBuffers, NumbersOfEveryTypeReachASharedKernel) {
  for (const DType dtype : {Int8, UInt16, Int64, Float16, BFloat16, Float32, Float64}) {
    const Array x = array_of(dtype, {3}, {1, 50, 100});
    for (const int bound : {20, 60, 20}) {
      const Array y = run_operator("clip", {x}, {{"min", 10}, {"max", bound}})[0];
      EXPECT_EQ(y.dtype(), dtype);
      EXPECT_EQ(numbers_in(y), (Numbers{10, std::min(50.0, 1.0 * bound), 1.0 * bound}));
    }
  }
  EXPECT_TRUE(refuses([] { run_operator("clip", {ones(Int8, 3)}, {{"max", 300}}); }, {"300"}));
  for (const int start : {-30, 30}) {
    EXPECT_EQ(numbers_in(run_operator("range", {}, {{"", 2}, {"", start}, {"", -9}})[0]),
              (Numbers{1.0 * start, start - 9.0}));
  }
}

TEST(CallingOnBuffers, ADefinitionSeesTheRealNumber) {
  register_operator({"test_apart", "", {"x"}, {{"step", Kind::Number}}, [](const Call& call) {
                       const Expr step = call.number("step");
                       const bool is_odd = to_integer(step).value_or(0) % 2 != 0;
                       const auto element = [&](const Expr& i) {
                         return is_odd ? call.input(0)(i) + step : call.input(0)(i) * (2 * step);
                       };
                       return Tensors{compute(call.input(0).shape(), element, call.name())};
                     }});
  for (const auto& [step, expected] : {std::pair(11, 12.0), {12, 24}, {13, 14}, {14, 28}}) {
    EXPECT_EQ(numbers_in(run_operator("test_apart", {ones(Float32, 1)}, {{"", step}})[0]),
              Numbers{expected});
  }
}

TEST(CallingOnBuffers, NegativeSizesAreSymbolic) {
  static int definitions = 0;
  register_operator({"test_signed", "", {"x"}, {{"factor", Kind::Size}}, [](const Call& call) {
                       ++definitions;
                       return scaled(call);
                     }});
  for (const int factor : {-8, -9, -100, 100}) {
    EXPECT_EQ(numbers_in(run_operator("test_signed", {ones(Int64, 8)}, {{"", factor}})[0]),
              Numbers(8, factor));
  }
  EXPECT_EQ(definitions, 2);
}

TEST(CallingOnBuffers, ForgetsTheSignatureThatWasUsedLongestAgo) {
  static std::map<std::int64_t, int> definitions;
  Operator op{"test_many", "", {"x"}, {{"which", Kind::Integer}}, [](const Call& call) {
                ++definitions[call.integer("which")];
                return call.inputs();
              }};
  op.implementations[Device::Cpu] = [](const Call&, List<View>, List<View>) {};
  register_operator(op);
  const auto call = [&](int which) { run_operator(op.name, {ones(Int8, 1)}, {{"", which}}); };
  for (int which = 1; which <= 300; ++which) {
    call(0);
    call(which);
  }
  call(1);
  EXPECT_EQ(definitions[0], 1);
  EXPECT_EQ(definitions[1], 2);
}

TEST(CallingOnBuffers, SlicesToTheEnd) {
  const Attributes rest{{"start", 1}, {"stop", std::numeric_limits<std::int64_t>::max()}};
  EXPECT_EQ(numbers_in(run_operator("slice", {array_of(Int32, {3}, {4, 5, 6})}, rest)[0]),
            (Numbers{5, 6}));
}

TEST(CallingOnBuffers, BroadcastsAndTakesSegmentCounts) {
  const Array column = array_of(Int32, {2, 1}, {10, 20});
  const Array ids = array_of(Int32, {2}, {8, 0});
  EXPECT_EQ(numbers_in(run_operator("add", {column, ids})[0]), (Numbers{18, 10, 28, 20}));
  for (const int segments : {9, 12}) {
    Numbers expected(segments);
    expected[0] = 20;
    expected[8] = 10;
    EXPECT_EQ(numbers_in(run_operator("unsorted_segment_sum", {column, ids},
                                      {{"num_segments", segments}})[0]),
              expected);
  }
}

TEST(CallingOnBuffers, IndexAddWorksInPlace) {
  for (const DType dtype : {Float32, Int64, Float16}) {
    const Array base = array_of(dtype, {3}, {1, 2, 3});
    const Array updates = array_of(dtype, {2}, {10, 20});
    call_operator("index_add", {base, array_of(Int32, {2}, {2, 2}), updates}, {base});
    EXPECT_EQ(numbers_in(base), (Numbers{1, 2, 33}));
    EXPECT_TRUE(refuses(
        [&] { call_operator("index_add", {base, array_of(Int32, {2}, {0, 41}), updates}, {base}); },
        {"41"}));
    EXPECT_EQ(numbers_in(base), (Numbers{1, 2, 33}));
  }
}

TEST(CallingOnBuffers, RefusesWhatDoesNotFit) {
  const Array x = ones(Float32, 20);
  const View on_gpu(x.data(), Float32, {20}, {}, Device::Cuda);
  EXPECT_EQ(error_of([&] { run_operator("add", {x, on_gpu}); }),
            "add is given buffers on both the CPU and CUDA");
  EXPECT_EQ(error_of([&] { run_operator("softmax", {ones(Int8, 2)}); }),
            "softmax: x must be of a float type, but is int8");
  EXPECT_TRUE(refuses([&] { run_operator("add", {x, ones(Float32, 30)}); },
                      {"a has the extent 20", "b has 30"}));
  EXPECT_TRUE(
      refuses([&] { call_operator("relu", {x}, {ones(Float64, 20)}); }, {"relu must be float32"}));
}

TEST(CallingOnBuffers, UsesAnOperatorsOwnSchedule) {
  Operator op{"test_scheduled", "", {"x"}, {{"factor", Kind::Size}}, scaled};
  op.schedules[Device::Cpu] = [](const Call& call) {
    return Schedule().split(call.name() + ".i", 4);
  };
  register_operator(op);
  EXPECT_EQ(numbers_in(run_operator(op.name, {ones(Float32, 9)}, {{"", 2}})[0]), Numbers(9, 2));
  // It has no loop to split for a scalar.
  EXPECT_TRUE(refuses([&] { run_operator(op.name, {array_of(Float32, {}, {1})}, {{"", 2}}); },
                      {"test_scheduled"}));
}

TEST(CallingOnBuffers, UsesAnOperatorsOwnImplementation) {
  Operator op{"test_by_hand", "", {"x"}, {{"factor", Kind::Size}}, scaled};
  op.implementations[Device::Cpu] = [](const Call& call, List<View> inputs, List<View> outputs) {
    ASSERT_TRUE(inputs[0].dense() && outputs[0].dense());
    for (std::int64_t i = 0; i < inputs[0].size(); ++i) {
      static_cast<std::int64_t*>(outputs[0].data())[i] =
          -to_integer(call.size("factor")).value_or(0);
    }
  };
  register_operator(op);
  std::array<std::int64_t, 4> result{};
  call_operator(op.name, {ones(Int64, 2)}, {view(result.data(), {2}, {2})}, {{"", 50}});
  EXPECT_EQ(result, (std::array<std::int64_t, 4>{-50, 0, -50, 0}));
  EXPECT_TRUE(
      refuses([&] { call_operator(op.name, {ones(Int64, 2)}, {ones(Int64, 3)}, {{"", 50}}); },
              {"must have 2"}));
}

}  // namespace
}  // namespace texc::test
