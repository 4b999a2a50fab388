// What correct `.te` text means.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ir/stage.h"
#include "support/arrays.h"
#include "support/expected.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

/// The elements of all outputs of a program with no inputs.
Numbers results_of(const std::string& text) {
  const Program program = parse_program(text);
  Numbers all;
  for (const Array& result : interpret(program.inputs, program.outputs, {})) {
    const Numbers numbers = numbers_in(result);
    all.insert(all.end(), numbers.begin(), numbers.end());
  }
  return all;
}

double value_of(const std::string& expression) {
  return results_of("compute R[] = " + expression + "\noutput R").at(0);
}

const ir::Stage& last_stage(const Program& program) { return *program.outputs.back().stage(); }

TEST(Language, OperatorsHavePythonsPrecedence) {
  const std::vector<std::pair<std::string, double>> values{
      {"2 + 3 * 4", 14},       {"(2 + 3) * 4", 20},
      {"10 - 3 - 2", 5},       {"-7 // 2", -4},
      {"7 % -2", -1},          {"64 // 4 // 2", 8},
      {"1 / 4.0 * 2", 0.5},    {"2 ** 3 ** 2", 512},
      {"-2 ** 2", -4},         {"4.0 ** -1", 0.25},
      {"2 ** 2 * 3", 12},      {"2.0 ** -1 * 8", 4},
      {"1 << 2 + 1", 8},       {"64 >> 2 >> 1", 8},
      {"6 & 3 << 1", 6},       {"1 | 6 ^ 3 & 5", 7},
      {"~5 + 1", -5},          {"- - +3", 3},
      {"3 & 1 == 1", 1},       {"not 1 == 2", 1},
      {"1 < 2 < 3", 1},        {"1 < 3 < 2", 0},
      {"3 > 2 >= 2 != 5", 1},  {"(1 < 2) == (3 < 4)", 1},
      {"1 <= 1 and 2 > 1", 1}, {"true or true and false", 1},
      {"not true or true", 1}, {"not not true", 1},
  };
  for (const auto& [text, value] : values) EXPECT_EQ(value_of(text), value) << text;
}

TEST(Language, Numbers) {
  const std::vector<std::pair<std::string, double>> values{
      {"1.", 1},
      {".5", 0.5},
      {"25e-2", 0.25},
      {"1E+2", 100},
      {"0xfF", 255},
      {"0x1e+1", 31},
      {"1_000", 1000},
      {"-inf < -1e38", 1},
      {"isnan(nan)", 1},
      {"float64(0.1)", 0.1},
      {"18446744073709551615 == max_value(uint64)", 1},
      {"-9223372036854775808 == min_value(int64)", 1},
  };
  for (const auto& [text, value] : values) EXPECT_EQ(value_of(text), value) << text;
}

TEST(Language, ArithmeticOnLiteralsGivesALiteral) {
  EXPECT_EQ(value_of("int8(100) + 2 ** 6 + 7 ** 0"), -91);
  EXPECT_EQ(value_of("uint8(200) + (1 << 7) + (8 >> 1)"), 76);
  EXPECT_EQ(value_of("float64(1) * 0.1 ** 1"), 0.1);
  EXPECT_EQ(value_of("float64(1) * 10 ** 19"), 1e19);
  EXPECT_EQ(value_of("int8(1) + (2 ** 63 - (1 << 63) + (-2 ** 63 >> 99) + -7 % 2 ** 2)"), 1);
}

TEST(Language, EachFunctionIsTheOneOfItsName) {
  const Tensor x = placeholder({}, Float32, "x");
  const Expr a = x();
  const Expr z = complex(a, 2);
  const std::vector<std::pair<std::string, Expr>> calls{
      {"select(x[] > 0, x[], 1)", select(a > 0, a, 1)},
      {"clamp(x[], 0, 1)", clamp(a, 0, 1)},
      {"sign(x[])", sign(a)},
      {"isinf(x[])", isinf(a)},
      {"isfinite(x[])", isfinite(a)},
      {"conj(complex(x[], 2))", conj(z)},
      {"real(complex(x[], 2))", real(z)},
      {"imag(complex(x[], 2))", imag(z)},
  };
  const auto printed = [](const std::string& call) {
    const std::string text = "placeholder x: float32[]\ncompute R[] = " + call + "\noutput R";
    return to_string(last_stage(parse_program(text)).values[0]);
  };
  for (const auto& [text, expected] : calls) EXPECT_EQ(printed(text), to_string(expected));
  for (const std::string name :
       {"abs",  "floor", "ceil",  "round", "trunc",   "sqrt", "rsqrt",    "exp",  "exp2", "expm1",
        "log",  "log2",  "log10", "log1p", "sin",     "cos",  "tan",      "asin", "acos", "atan",
        "sinh", "cosh",  "tanh",  "erf",   "sigmoid", "int8", "bfloat16", "bool"}) {
    EXPECT_EQ(printed(name + "(x[])"), name + "(x[])");
  }
  for (const std::string name : {"minimum", "maximum", "pow", "atan2", "fmod"}) {
    EXPECT_EQ(printed(name + "(x[], 2.5)"), name + "(x[], 2.5)");
  }
}

TEST(Language, ExtremesTakeTheTypeBesideThem) {
  EXPECT_EQ(value_of("select(false, int8(1), min_value)"), -128);
  EXPECT_EQ(value_of("maximum(max_value, uint8(1))"), 255);
  EXPECT_EQ(value_of("max_value - int16(1)"), 32766);
  EXPECT_EQ(value_of("int8(127) == max_value"), 1);
  EXPECT_EQ(value_of("uint16(max_value)"), 65535);
}

TEST(Language, AxesMayBeDeclaredInPlace) {
  EXPECT_EQ(value_of("sum(k, axis=k: 1..5)"), 10);
  EXPECT_EQ(value_of("sum(1, axis=(i: 0..4, j: 0..i))"), 6);
  EXPECT_EQ(value_of("sum(k, where=k % 2 == 0, axis=k: 0..7,)"), 12);
  EXPECT_EQ(value_of("sum(k + prod(k, axis=k: 1..k + 1), axis=k: 2..4)"), 13);
  EXPECT_EQ(value_of("argmin(abs(k - 3), axis=k: -2..9)"), 3);
  EXPECT_EQ(value_of("any(k > 2, axis=k: 0..4) and not all(k > 2, axis=k: 0..4)"), 1);
  EXPECT_EQ(
      results_of("reduce_axis k: 0..3\ncompute R[] = sum(j, axis=(k, j: 0..k + 1))\noutput R"),
      Numbers{4});
}

TEST(Language, Tuples) {
  EXPECT_EQ(results_of(R"(
    reducer span((a0, a1), (b0, b1)) = (minimum(a0, b0), maximum(a1, b1)) identity (max_value, min_value)
    compute (low, high)[i: 2] = span((int8(k), uint8(k)), axis=k: 3..5 * i)
    compute (P, Q)[] = (1, span((k, k), axis=k: 0..9)[1])
    output low, high
    output P, Q)"),
            (Numbers{127, 3, 0, 4, 1, 8}));
}

TEST(Language, AReducerIsCommutativeOnlyIfSeenOrSaidToBe) {
  const auto commutes = [](const std::string& definition) {
    const Program program = parse_program("reducer r(a, b) = " + definition +
                                          "\nscan S[i: 3] = r(i, axis=i)\noutput S");
    return last_stage(program).combiner->commutative;
  };
  EXPECT_TRUE(commutes("a + b identity 0"));
  EXPECT_FALSE(commutes("select(a > b, a, b) identity min_value"));
  EXPECT_TRUE(commutes("select(a > b, a, b) identity min_value commutative"));
}

TEST(Language, Scatter) {
  EXPECT_EQ(results_of(R"(
    compute Z[i: 3, j: 2] = 100
    scatter S[e % 3, j] = sum(e * j, axis=(e: 0..6, j: 0..2), where=e != 4, initial=Z)
    output S)"),
            (Numbers{100, 103, 100, 101, 100, 107}));
  EXPECT_EQ(results_of(R"(
    reducer first_max((ai, av), (bi, bv)) = (select(av >= bv, ai, bi), maximum(av, bv)) identity (-1, min_value)
    compute (I0, V0)[i: 2] = (-1, -inf)
    reduce_axis e: 0..6
    scatter (I, V)[e % 2] = first_max((e, float32(minimum(e, 2))), axis=e, initial=(I0, V0))
    output I, V)"),
            (Numbers{2, 3, 2, 2}));
}

TEST(Language, Scan) {
  EXPECT_EQ(results_of("scan S[i: 2, j: 3] = sum(i + j, axis=j)\noutput S"),
            (Numbers{0, 1, 3, 1, 3, 6}));
  EXPECT_EQ(results_of("scan S[i: 3, j: 1] = prod(i + 2, axis=i)\noutput S"), (Numbers{2, 6, 24}));
}

TEST(Language, KeywordsAreOnlyNames) {
  EXPECT_EQ(results_of(R"(
    reducer identity(identity, commutative) = identity + commutative identity 0 commutative
    reduce_axis axis: 0..3
    compute compute[output: 3] = output
    compute sum[] = sum(compute[axis], axis=axis)
    compute identity[inf: 1] = identity(sum[] + inf, axis=where: 0..2, where=where > 0)
    compute output[compute: 2] = compute[compute] + identity[0]
    compute exp[float32: 1] = exp(float32(float32))
    output output, exp)"),
            (Numbers{3, 4, 1}));
}

TEST(Language, NewNamesInShapesAreSizes) {
  const Program program = parse_program(
      "var p, q\nplaceholder B: int8[]\nplaceholder A: bool[n, 2 * t + n, p]\n"
      "compute C[n: t, j: n + q] = n\noutput C");
  ASSERT_EQ(program.inputs.size(), 2);
  EXPECT_EQ(program.inputs[0].name(), "B");
  EXPECT_EQ(program.inputs[1].dtype(), Bool);
  EXPECT_EQ(to_string(program.inputs[1].shape()[1]), "2 * t + n");
  EXPECT_EQ(to_string(program.outputs[0].shape()[1]), "n + q");
  EXPECT_FALSE(program.schedule.has_value());
}

TEST(Language, OtherEditorsFilesReadAsCleanOnes) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    const std::string text = fmt::format(
        "\xEF\xBB\xBF# naïve π ≈ 3 (\xE9{0}{0}\tcompute\tR[i: 2] = ( # ü){0}\t\ti +{0}{0} "
        "1){0}output R # 終",
        end);
    EXPECT_EQ(results_of(text), (Numbers{1, 2}));
    const SourceLocation at = last_stage(parse_program(text, "f.te")).location;
    EXPECT_EQ(fmt::format("{}:{}:{}:{}", at.file, at.line, at.column, at.text),
              "f.te:3:2:\tcompute\tR[i: 2] = ( # ü)");
  }
}

TEST(Language, APrintedScheduleParsesBack) {
  const std::string text =
      "placeholder A: float32[n, m]\ncompute C[i: n, j: m] = A[i, j]\noutput C\n";
  const Shape sizes = parse_program(text).inputs[0].shape();
  Schedule skinny;
  skinny.specialize(sizes[1] % 4 == 0, Schedule().unroll("C.j")).specialize(true, {});
  Schedule schedule;
  schedule.split("C.i", 8, "as", "specialize")
      .specialize(sizes[0] < 4 || !(minimum(sizes[0], 9) * 2 >= sizes[1]), skinny)
      .layout("C", {"j/16", "i", "j%16"})
      .compute_inline("C");
  const std::string printed = to_string(schedule);
  const Program program =
      parse_program(text + to_string(schedule.comment("a reason { with } braces")));
  EXPECT_EQ(to_string(program.schedule.value_or(Schedule())), printed);
}

TEST(Language, ABlockMayShareItsLine) {
  const auto schedule_of = [](const std::string& block) {
    const Program program = parse_program("var n\ncompute C[i: n] = i\n" + block + "\noutput C");
    return program.schedule ? to_string(*program.schedule) : "none";
  };
  EXPECT_EQ(schedule_of("schedule {}"), "schedule {\n}\n");
  EXPECT_EQ(schedule_of("schedule { # why\r\n\tspecialize n > 1 { parallel C.i } # (\r\n}"),
            "schedule {\n  specialize 1 < n {\n    parallel C.i\n  }\n}\n");
}

TEST(Language, LongPrograms) {
  std::string sum = "compute A[i: 1] = 1\ncompute R[] = A[0]";
  for (int i = 1; i < 2000; ++i) sum += " + A[0]";
  EXPECT_EQ(results_of(sum + "\noutput R"), Numbers{2000});

  std::string chain = "compute S0[] = 0\n";
  for (int i = 1; i <= 5000; ++i) chain += fmt::format("compute S{}[] = S{}[] + 1\n", i, i - 1);
  EXPECT_EQ(results_of(chain + "output S5000"), Numbers{5000});

  EXPECT_EQ(value_of(std::string(250, '(') + "1" + std::string(250, ')')), 1);
}

}  // namespace
}  // namespace texc::test
