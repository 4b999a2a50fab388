// A reducer that is not associative runs in the plain order.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "numerics/run.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string rows_by(const std::string& reducer, const std::string& operands = "X[i, k]",
                    const std::string& type = "float32") {
  return fmt::format(
      "reducer f{}\nplaceholder X: {}[n, m]\ncompute Y[i: n] = f({}, axis=k: 0..m){}\noutput Y\n",
      reducer, type, operands, operands.starts_with('(') ? "[1]" : "");
}

std::string schedule_of(const std::string& text) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs, {.schedule = program.schedule}, Form::Schedule);
}

void expect_plain_order(const std::string& text, const Sizes& sizes) {
  EXPECT_TRUE(mentions(schedule_of(text), {"keeps the plain order"})) << text;
  for (const bool dynamic : {false, true}) {
    const Trial exact{dynamic, {.target = tested_device()}, 1, Tolerance{}};
    EXPECT_TRUE(matches_interpreter(text, sizes, exact)) << text;
  }
}

const std::string decay = "(a, b) = a * 0.9 + b identity 0";

TEST(Associativity, TheScheduleGivesACounterexample) {
  EXPECT_TRUE(
      mentions(schedule_of(rows_by("(a, b) = a - b identity 0")),
               {"Y keeps the plain order, as its reducer is not associative: f(f(", ", but f("}));
}

TEST(Associativity, IsFoundLacking) {
  for (const std::string& text : {
           rows_by(decay),
           rows_by("(a, b) = a * 0.9999999 + b identity 0"),
           rows_by("(a, b) = a + b * b identity 0"),
           rows_by("(a, b) = (a + b) / 2 identity 0"),
           rows_by("(a, b) = a - b identity 0 commutative"),
           rows_by("(a, b) = maximum(a + b, 0) identity 0"),
           rows_by("(a, b) = minimum(a + b, 1000) identity 0"),
           rows_by("(a, b) = select(b == 0, 0, a + b) identity 0"),
           rows_by("(a, b) = a * 31 + b identity 7", "X[i, k]", "int32"),
           rows_by("(a, b) = a + int64(b > 0) identity 0", "X[i, k]", "int64"),
           rows_by("((n1, s1), (n2, s2)) = (n1 + 1, s1 + s2 / (n1 + 1)) identity (0, 0)",
                   "(1.0, X[i, k])"),
       }) {
    expect_plain_order(text, {{"n", 11}, {"m", 1300}});
  }
}

TEST(Associativity, HoldsWithinRounding) {
  const std::string welford = R"(((n1, m1, s1), (n2, m2, s2)) = (n1 + n2,
      select(n1 + n2 == 0, 0, m1 + (m2 - m1) * n2 / (n1 + n2)),
      s1 + s2 + select(n1 + n2 == 0, 0, (m2 - m1) * (m2 - m1) * n1 * n2 / (n1 + n2))
    ) identity (0, 0, 0))";
  for (const std::string& text : {
           rows_by("(a, b) = a + b identity 0"),
           rows_by("(a, b) = a + b identity 3"),
           rows_by("(a, b) = a * b identity 1", "X[i, k]", "float64"),
           rows_by("(a, b) = b identity 0"),
           rows_by("(a, b) = a + b - a * b identity 0"),
           rows_by("(a, b) = sqrt(a * a + b * b) identity 0"),
           rows_by("(a, b) = log(exp(a) + exp(b)) identity min_value"),
           rows_by("(a, b) = maximum(a, b) + log1p(exp(-abs(a - b))) identity min_value"),
           rows_by("(a, b) = a ^ b identity 0", "X[i, k]", "uint8"),
           rows_by("(a, b) = a * b identity 1", "X[i, k]", "complex64"),
           rows_by(welford, "(1.0, X[i, k], 0.0)"),
           rows_by(welford, "(X[i, 0], X[i, k], X[i, 1])"),
           rows_by("((p1, s1), (p2, s2)) = (maximum(p1, p2), s1 * exp(p1 - maximum(p1, p2)) + "
                   "s2 * exp(p2 - maximum(p1, p2))) identity (min_value, 0)",
                   "(X[i, k], 1.0)"),
           rows_by("((a1, b1), (a2, b2)) = (a1 * a2, b1 * a2 + b2) identity (1, 0)",
                   "(X[i, 0], X[i, k])"),
           rows_by("((i1, v1), (i2, v2)) = (select(v1 >= v2, i1, i2), select(v1 >= v2, v1, v2)) "
                   "identity (-1, min_value)",
                   "(k, X[i, k])"),
       }) {
    const std::string schedule = schedule_of(text);
    EXPECT_EQ(schedule.find("plain order"), std::string::npos) << text << schedule;
  }
}

TEST(Associativity, IsTestedThroughBitcasts) {
  const Tensor x = placeholder({3}, Float32, "X");
  const Axis k = reduce_axis(0, 3);
  const auto expect = [&](const std::function<Expr(Expr, Expr)>& on_bits, bool is_associative,
                          const char* result) {
    const Reducer reducer = comm_reducer(
        [&](const Expr& a, const Expr& b) {
          return bitcast(on_bits(bitcast(a, Int32), bitcast(b, Int32)), Float32);
        },
        [](DType) { return 0; });
    const Tensor y = compute({1}, [&](const Expr&) { return reducer(x(k), k); }, "Y");
    const BuildOptions options{.target = tested_device()};
    const std::string schedule = lower({x}, {y}, options, Form::Schedule);
    EXPECT_EQ(schedule.find("plain order") == std::string::npos, is_associative) << schedule;
    const Array input = make_array(Float32, {3}, "2 8 4");
    EXPECT_TRUE(arrays_agree(run_from_host(build({x}, {y}, options), {input}).front(),
                             make_array(Float32, {1}, result)));
  };
  expect([](const Expr& a, const Expr& b) { return select(a < b, b, a); }, true, "8");
  // The mean of the bits is that of the exponents: 2, then 4, then 4.
  expect([](const Expr& a, const Expr& b) { return select(a == 0, b, (a >> 1) + (b >> 1)); }, false,
         "4");
}

TEST(Associativity, LackingItKeepsLongAndWideReductionsInOrder) {
  const std::string reducer = "reducer f" + decay + "\nplaceholder X: float32[n, m]\n";
  const Sizes sizes{{"n", 70}, {"m", 600}};
  for (const char* stage : {
           "compute Y[i: 1] = f(X[r, c], axis=(r: 0..n, c: 0..m))",
           "compute Y[j: m] = f(X[r, j], axis=r: 0..n, where=X[r, j] > 0)",
           "compute Y[i: n, j: n] = f(X[i, k] * X[j, k], axis=k: 0..m)",
           "compute Y[i: n, j: m] = X[i, j] - f(X[i, k], axis=k: 0..m)",
           "compute Y[i: n] = f(X[i, k], axis=k: 0..i)",
           ("compute S[i: 3] = 1.0\n"
            "scatter Y[(r + c) % 3] = f(X[r, c], axis=(r: 0..n, c: 0..m), initial=S)"),
       }) {
    expect_plain_order(reducer + stage + "\noutput Y\n", sizes);
  }
}

TEST(Associativity, AScheduleThatWouldRegroupIsSetAside) {
  const bool on_gpu = tested_device() == Device::Cuda;
  const std::string mean = rows_by("(a, b) = (a + b) / 2 identity 0");
  for (const char* directives :
       {on_gpu ? "split Y.k 32\nbind Y.k_inner threadIdx.x" : "split Y.k 8\nvectorize Y.k_inner",
        "split Y.k 8\nrfactor Y.k_outer as P\nreorder P k_outer i",
        "split Y.k 8\nreorder Y k_inner k_outer", "split Y.k 8\nreorder Y k_outer i",
        "specialize m > 5 {\nsplit Y.k 8\nrfactor Y.k_inner\n}"}) {
    const std::string text = mean + "schedule {\n" + directives + "\n}\n";
    expect_plain_order(text, {{"n", 5}, {"m", 43}});
    EXPECT_TRUE(mentions(schedule_of(text), {"this is the automatic one"}));
  }
}

TEST(Associativity, AScheduleInThePlainOrderIsKept) {
  const std::string text =
      rows_by(decay) +
      "schedule {\nsplit Y.i 4\nsplit Y.k 3\n"
      "reorder Y k_outer k_inner i_inner\nunroll Y.k_inner\nvectorize Y.i_inner\n}\n";
  expect_plain_order(text, {{"n", 7}, {"m", 20}});
  EXPECT_TRUE(mentions(schedule_of(text), {"split Y.k 3"}));
  EXPECT_TRUE(refuses([] { schedule_of(rows_by(decay) + "schedule {\nsplit Y.q 4\n}\n"); },
                      {"no loop called q"}));
}

TEST(Associativity, GradientsFollowThePlainOrder) {
  const std::string reducer =
      "reducer f(a, b) = a * 0.5 + b * b identity 0\nplaceholder X: float32[n]\n";
  const Array x = make_array(Float32, {3}, "1 2 3");
  for (const char* stage :
       {"compute Y[i: 1] = f(X[k], axis=k: 0..n)", "compute Y[i: 1] = f(X[k], axis=k: i..n)",
        "compute S[i: 1] = 5.0\nscatter Y[0] = f(X[e], axis=e: 0..n, initial=S)"}) {
    for (const Array& g :
         run_both_ways(reducer + stage + "\nlet G = gradient(Y, wrt=X)\noutput G\n", {x}))
      EXPECT_TRUE(arrays_agree(g, make_array(Float32, {3}, "0.5 2 6"))) << stage;
  }
}

}  // namespace
}  // namespace texc::test
