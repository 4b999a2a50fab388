// Sums of narrow integers, and of the floats that stand for such.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>

#include "codegen/llvm/machine.h"
#include "measure/random_inputs.h"
#include "runtime/cpu_features.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"
#include "support/from_c.h"
#include "support/programs.h"
#include "texc/array_files.h"

namespace texc::test {
namespace {

constexpr const char* x86 = "x86_64-linux-gnu";

std::string lowered(const Program& program, const std::string& cpu, Form form,
                    const std::string& triple = x86) {
  return lower(program.inputs, program.outputs,
               {.schedule = program.schedule, .cpu = cpu, .triple = triple, .threads = 2}, form);
}

std::string product(std::string_view left, std::string_view right, int depth,
                    std::string_view weight = "B[k, j]") {
  return fmt::format(R"(placeholder A: {0}[13, {2}]
placeholder B: {1}[{2}, 37]
compute Z[i: 13, j: 37] = sum(int32(A[i, k]) * int32({3}), axis=k: 0..{2})
output Z
)",
                     left, right, depth, weight);
}

/// A program whose constants are random, and come from a file.
class WithConstants : public ::testing::Test {
 protected:
  /// `constants` declares them as placeholders.
  Program program(const std::string& constants, const std::string& rest) const {
    std::string text;
    const Program declared = parse_program(constants + "compute unused[] = 0\noutput unused");
    const std::vector<Array> arrays = measure::random_inputs(declared, {}, 1);
    std::vector<SavedArray> saved;
    for (const Tensor& tensor : declared.inputs) {
      const Array& array = arrays[saved.size()];
      saved.push_back({folder_ / "weights.npz", tensor.name(), array});
      text += fmt::format("constant {}: {}[{}] = load(\"weights.npz\")\n", tensor.name(),
                          to_string(tensor.dtype()), fmt::join(array.shape(), ", "));
    }
    save_arrays(saved);
    return parse_program(text + rest, folder_ / "program.te");
  }

  Program four_bits(int rows, const std::string& activations = "X",
                    const std::string& zero = "8") const {
    return program(
        "placeholder W: uint8[300, 4, 16]\nplaceholder scale: float32[300, 4]\nplaceholder zeros: "
        "uint8[300, 4]\n",
        fmt::format(R"(placeholder X: float32[{0}, 128]
let (levels, steps) = quantize_blocks(X)
let rounded = dequantize(levels, steps, block=32)
compute D[j: 300, k: 128] = float32(int32((W[j, k // 32, k % 32 // 2] >> uint8(k % 2 * 4)) & 15) - {2}) * scale[j, k // 32]
compute Z[i: {0}, j: 300] = sum({1}[i, k] * D[j, k], axis=k: 0..128)
output Z
)",
                    rows, activations, zero));
  }

 private:
  TemporaryFolder folder_;
};

struct Extreme {
  DType left;
  int a;
  DType right;
  int b;
  /// What the program does to the right operand, and what that leaves of `b`.
  const char* weight = "B[k, j]";
  int left_of_b = b;
};

constexpr auto extremes = std::to_array<Extreme>({
    {UInt8, 255, Int8, -128},
    {UInt8, 255, Int8, 127},
    {Int8, -128, Int8, -128},
    {UInt8, 255, UInt8, 255},
    {Int16, -32768, Int16, -32768},
    {UInt8, 255, Int8, -128, "clamp(B[k, j], -64, 64)", -64},
    {UInt8, 255, Int8, 127, "clamp(B[k, j], -64, 65)", 65},
    {Int8, -128, UInt8, 255, "B[k, j] & 15", 15},
});

/// `run` takes a program and its inputs.
template <typename Run>
void expect_extremes_are_exact(Run run) {
  constexpr int depth = 4099;
  for (const auto& [left, a, right, b, weight, left_of_b] : extremes) {
    const Program program =
        parse_program(product(to_string(left), to_string(right), depth, weight));
    const std::vector<Array> inputs{make_array(left, {13, depth}, std::to_string(a)),
                                    make_array(right, {depth, 37}, std::to_string(b))};
    const auto total = static_cast<std::int32_t>(std::int64_t{a} * left_of_b * depth);
    EXPECT_TRUE(arrays_agree(run(program, std::vector<View>(inputs.begin(), inputs.end())).front(),
                             make_array(Int32, {13, 37}, std::to_string(total))))
        << a << " times " << b << " as " << weight;
  }
}

#ifdef __x86_64__
TEST(DotProducts, ExtremeOperandsAreExactAtEachLevelOfX86) {
  for (const char* cpu :
       {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "alderlake", "cascadelake", "native"}) {
    if (!runtime::missing_features(codegen::Machine(cpu, 1).features()).empty()) continue;
    SCOPED_TRACE(cpu);
    expect_extremes_are_exact([&](const Program& program, List<View> inputs) {
      return build(program.inputs, program.outputs, {.cpu = cpu}).run(inputs);
    });
  }
}
#endif

TEST(DotProducts, ExtremeOperandsAreExactOnAArch64) {
  if (!can_run_aarch64()) GTEST_SKIP() << "it needs g++-aarch64-linux-gnu and qemu-user";
  expect_extremes_are_exact([](const Program& program, List<View> inputs) {
    EXPECT_TRUE(size_of(inputs[0].dtype()) > 1 ||
                mentions(lowered(program, "neoverse-n1", Form::Asm, aarch64), {"dot\t"}));
    return run_from_c(program, {.cpu = "neoverse-n1", .triple = aarch64, .threads = 2}, inputs, {});
  });
}

TEST(DotProducts, EachCpuGetsTheBestThatIsExact) {
  const Program bytes = parse_program(product("uint8", "int8", 512));
  EXPECT_TRUE(mentions(lowered(bytes, "cascadelake", Form::Asm), {"vpdpbusd"}));
  EXPECT_TRUE(mentions(lowered(bytes, "alderlake", Form::Asm), {"vpdpbusd"}));
  EXPECT_TRUE(mentions(lowered(bytes, "haswell", Form::Schedule), {"tensorize Z.k vpmaddwd"}));
  const Program seven_bits =
      parse_program(product("uint8", "int8", 512, "clamp(B[k, j], -64, 64)"));
  EXPECT_TRUE(
      mentions(lowered(seven_bits, "haswell", Form::Schedule), {"tensorize Z.k vpmaddubsw"}));
}

TEST(DotProducts, AnyInstructionMayBeNamedForAnyCpu) {
  for (const char* instruction : {"vpdpbusd", "vpdpwssd", "vpmaddwd", "sdot", "udot"}) {
    EXPECT_TRUE(matches_interpreter(
        product("uint8", "int8", 67) + fmt::format("schedule {{ tensorize Z.k {} }}", instruction),
        {}))
        << instruction;
  }
}

TEST(DotProducts, AreRefusedWhereTheyWouldNotBeExact) {
  const auto is_refused = [](const std::string& text, const std::string& directive,
                             const std::vector<std::string>& words) {
    return refuses(
        [&] {
          lowered(parse_program(text + "schedule { " + directive + " }"), "haswell", Form::Ir);
        },
        words);
  };
  EXPECT_TRUE(is_refused(product("uint8", "int8", 64), "tensorize Z.k vpmaddubsw", {"too wide"}));
  EXPECT_TRUE(
      is_refused(product("int32", "int8", 64), "tensorize Z.k vpmaddwd", {"narrow integers"}));
  EXPECT_TRUE(is_refused(product("uint8", "int8", 64), "tensorize Z.k vpdot", {"vpdpbusd"}));
  EXPECT_TRUE(is_refused(product("uint8", "int8", 64), "hoist_scales Z", {"must sum floats"}));
  EXPECT_TRUE(is_refused(product("uint8", "int8", 64), "repack Z.k", {"must sum floats"}));
}

TEST(DotProducts, ServeConvolutionsDistancesAndFilters) {
  for (const char* text : {R"(placeholder X: uint8[1, 32, 9, 11]
placeholder W: int8[24, 32, 3, 3]
placeholder zero: uint8[]
let Z = conv(subtract(cast(X, int32), cast(zero, int32)), cast(W, int32), padding=1)
output Z)",
                           R"(placeholder X: uint8[32, 40]
placeholder W: int8[24, 32, 3]
compute Z[o: 24, x: 40] = sum(select(x + r >= 2, int32(X[c, x + r - 2]) - 3, 0) * int32(W[o, c, r]), axis=(c: 0..32, r: 0..3))
output Z)",
                           R"(placeholder X: uint8[32, 40]
placeholder W: int8[24, 32, 3]
placeholder zero: uint8[32]
compute Z[o: 24, x: 40] = sum(select(x + r >= 2, -int32(zero[c]) + int32(X[c, x + r - 2]), 0) * int32(W[o, c, r]), axis=(c: 0..32, r: 0..3))
output Z)",
                           R"(placeholder P: uint8[50, 131]
placeholder Q: uint8[70, 131]
compute Z[i: 50, j: 70] = sum((int32(P[i, k]) - int32(Q[j, k])) * (int32(P[i, k]) - int32(Q[j, k])), axis=k: 0..131)
output Z)",
                           R"(placeholder X: int16[5000]
placeholder T: int16[33]
compute Z[i: 4968] = sum(int32(X[i + k]) * int32(T[k]), axis=k: 0..33)
output Z)"}) {
    EXPECT_TRUE(mentions(lowered(parse_program(text), "haswell", Form::Schedule), {"tensorize"}))
        << text;
    EXPECT_TRUE(matches_interpreter(text, {})) << text;
  }
}

TEST_F(WithConstants, FourBitWeightsStayNarrowAndActivationsStayExact) {
  for (const int rows : {1, 29}) {
    for (const char* zero : {"8", "int32(zeros[j, k // 32] & 15)"}) {
      const Program model = four_bits(rows, "X", zero);
      const std::string schedule = lowered(model, "haswell", Form::Schedule);
      EXPECT_TRUE(mentions(schedule, {"repack"}));
      EXPECT_FALSE(mentions(schedule, {"tensorize"}));
      EXPECT_TRUE(matches_interpreter(model, {}, {.tolerance = Tolerance{1e-5, 2e-4}}));
    }
  }
}

TEST_F(WithConstants, PackedZeroPointsAreUnpackedOnce) {
  const Program model =
      four_bits(3, "X", "int32((zeros[j, k // 64] >> uint8(k // 32 % 2 * 4)) & 15)");
  EXPECT_TRUE(mentions(lowered(model, "haswell", Form::Schedule), {"_zeros", "expand"}));
  EXPECT_TRUE(matches_interpreter(model, {}, {.tolerance = Tolerance{1e-5, 2e-4}}));
}

TEST_F(WithConstants, WeightsAreFoundAfterALongChainOfResiduals) {
  std::string text = "placeholder X0: float32[1, 128]\n";
  for (int i = 0; i < 50; ++i) text += fmt::format("let X{} = add(X{}, X0)\n", i + 1, i);
  const Program model = program(
      "placeholder W: uint8[300, 64]\nplaceholder scale: float32[300, 4]\n",
      text +
          "let Z = matmul(X50, transpose(dequantize(unpack_bits(W), scale, block=32)))\noutput Z");
  EXPECT_TRUE(mentions(lowered(model, "haswell", Form::Schedule), {"repack"}));
}

TEST_F(WithConstants, RoundedActivationsMakeAProductOfIntegers) {
  for (const int rows : {1, 29}) {
    const Program model = four_bits(rows, "rounded", "int32(zeros[j, k // 32] & 15)");
    EXPECT_TRUE(
        mentions(lowered(model, "haswell", Form::Schedule), {"hoist_scales", "vpmaddubsw"}));
    EXPECT_TRUE(matches_interpreter(model, {}, {.tolerance = Tolerance{1e-5, 2e-4}}));
  }
}

TEST_F(WithConstants, AQuantisedPairAroundAConvolutionRunsInIntegers) {
  const Program model =
      program("placeholder W: int8[16, 32, 3, 3]\nplaceholder scale: float32[16]\n",
              R"(placeholder X: uint8[1, 32, 9, 11]
let step = full([], 0.25)
let Z = conv(dequantize(X, step, full([], 3, uint8)), dequantize(W, scale, axis=0), padding=1)
output Z)");
  EXPECT_TRUE(mentions(lowered(model, "haswell", Form::Schedule), {"hoist_scales", "tensorize"}));
  EXPECT_TRUE(matches_interpreter(model, {}, {.tolerance = Tolerance{1e-4, 0.1}}));
}

TEST_F(WithConstants, ManyChannelsTakeWinogradsFormUnlessBytesHaveAnInstruction) {
  const Program model =
      program("placeholder W: int8[64, 64, 3, 3]\n", R"(placeholder X: uint8[1, 64, 15, 20]
let Z = conv(cast(X, int32), cast(W, int32), padding=1)
output Z)");
  EXPECT_TRUE(mentions(lowered(model, "haswell", Form::Schedule), {"integer_winograd"}));
  EXPECT_FALSE(mentions(lowered(model, "neoverse-n1", Form::Schedule, aarch64), {"winograd"}));
  EXPECT_TRUE(matches_interpreter(model, {}));
}

TEST(HoistScales, LeavesASumOfZeroPositive) {
  const Program program = parse_program(R"(placeholder Q: int8[8]
compute Z[] = sum(float32(Q[k]) * -0.5, axis=k: 0..8)
compute Y[] = 1 / Z[]
output Y
schedule { hoist_scales Z })");
  EXPECT_TRUE(arrays_agree(build(program.inputs, program.outputs, {.schedule = program.schedule})
                               .run({make_array(Int8, {8}, "0")})
                               .front(),
                           make_array(Float32, {}, "inf")));
}

TEST_F(WithConstants, ZeroPointsStayInASumOfFloats) {
  // Taken out of the sum, this zero point would leave nothing of the result but rounding.
  const Program model = program("placeholder W: uint8[4096, 64]\n", R"(placeholder X: float32[4096]
compute Z[j: 64] = sum(X[k] * float32(int32(W[k, j] & 1 | 254) - 255) * 0.5, axis=k: 0..4096)
output Z)");
  const Array x = make_array(Float32, {4096}, "1000.1");
  EXPECT_TRUE(arrays_agree(build(model.inputs, model.outputs).run({x}).front(),
                           interpret(model.inputs, model.outputs, {x}).front(), {2e-5, 0}));
}

}  // namespace
}  // namespace texc::test
