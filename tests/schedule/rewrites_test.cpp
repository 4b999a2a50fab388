// The directives that change what a stage computes, and the rules that choose them.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "support/arrays.h"
#include "support/errors.h"
#include "support/expected.h"
#include "support/programs.h"

namespace texc::test {
namespace {

std::string automatic(const std::string& text, const Sizes& sizes) {
  const Program program = parse_program(text);
  return lower(program.inputs, program.outputs,
               {.sizes = sizes, .cpu = "haswell", .triple = "x86_64-linux-gnu", .threads = 2},
               Form::Schedule);
}

std::string under(const std::string& text, const std::string& directives) {
  return text + "schedule {\n" + directives + "\n}\n";
}

::testing::AssertionResult is_refused(const std::string& text, const std::string& directives,
                                      const std::vector<std::string>& words) {
  const Program p = parse_program(under(text, directives));
  return refuses([&] { lower(p.inputs, p.outputs, {.schedule = p.schedule}); }, words);
}

std::string transposed(int taps, int stride, int dilation, int padding) {
  return fmt::format(R"(placeholder X: float32[2, 3, h, w]
placeholder W: float32[3, 9, {0}, {0}]
let Z = conv_transpose(X, W, stride={1}, dilation={2}, padding={3})
output Z
)",
                     taps, stride, dilation, padding);
}

TEST(CacheRead, CopiesNoMoreThanIsRead) {
  const Program program = parse_program(under(R"(placeholder K: float32[2048, 8]
placeholder Q: float32[8]
var n
compute S[t: n] = sum(Q[k] * K[t, k], axis=k: 0..8)
output S
)",
                                              "cache_read K S as part"));
  EXPECT_TRUE(mentions(
      lower(program.inputs, program.outputs, {.schedule = program.schedule, .sizes = {{"n", 30}}}),
      {"part: float32[30, 8]"}));
  for (const int n : {0, 30, 2048})
    EXPECT_TRUE(matches_interpreter(program, {{"n", n}}, {.dynamic = true}));
}

TEST(MaskFromData, StaysOutOfASumThatNeedsNoGuard) {
  const auto tests_each_step = [](const std::string& row) {
    const Program program = parse_program(R"(placeholder A: float32[n, 8]
placeholder M: bool[n, n]
compute S[i: n, j: n] = select(M[i, j], sum(A[i, k] * A[)" +
                                          row + R"(, k], axis=k: 0..8), 0)
output S)");
    return static_cast<bool>(
        mentions(lower(program.inputs, program.outputs, {.schedule = Schedule()}), {"if M[i, j]"}));
  };
  EXPECT_FALSE(tests_each_step("j"));
  EXPECT_TRUE(tests_each_step("j + 1"));
}

TEST(Polyphase, ServesAnyTapsStridesAndDilations) {
  for (const auto [taps, stride, dilation, padding] : {std::array{4, 2, 1, 1},
                                                       {3, 2, 1, 1},
                                                       {2, 2, 1, 0},
                                                       {1, 3, 1, 0},
                                                       {5, 3, 2, 2},
                                                       {3, 4, 3, 0}}) {
    const std::string text = transposed(taps, stride, dilation, padding);
    EXPECT_TRUE(mentions(automatic(text, {}), {"polyphase Z"})) << text;
    EXPECT_TRUE(matches_interpreter(text, {{"h", 5}, {"w", 11}})) << text;
    EXPECT_TRUE(
        matches_interpreter(under(text, "polyphase Z"), {{"h", 3}, {"w", 4}}, {.dynamic = true}))
        << text;
  }
  EXPECT_TRUE(is_refused(transposed(3, 1, 1, 0), "polyphase Z", {"Z by phases", "taps"}));
}

TEST(Polyphase, KeepsAnInfinityFromThePhaseWithATapFewer) {
  const Program p = parse_program(R"(placeholder X: float32[1, 1, 3]
placeholder W: float32[1, 1, 3]
let Z = conv_transpose(X, W, stride=2)
output Z
)");
  const Array x = array_of(Float32, {1, 1, 3}, {INFINITY, 1, 2});
  const Array w = array_of(Float32, {1, 1, 3}, {1, 10, 100});
  EXPECT_EQ(numbers_in(build(p.inputs, p.outputs).run({x, w})[0]),
            (Numbers{INFINITY, INFINITY, INFINITY, 10, 102, 20, 200}));
}

TEST(Polyphase, ServesTheGradientOfAStridedConvolution) {
  const std::string text = R"(placeholder X: float32[1, 4, 13, 12]
placeholder W: float32[10, 4, 3, 3]
placeholder G: float32[1, 10, 7, 6]
let Y = conv(X, W, stride=2, padding=1)
let dX = gradient(Y, wrt=X, seed=G)
output dX
)";
  EXPECT_TRUE(mentions(automatic(text, {}), {"polyphase"}));
  EXPECT_TRUE(matches_interpreter(text, {}));
}

std::string pairs(const std::string& term) {
  return "placeholder X: float32[n, l]\ncompute Z[i: n, j: n] = sum(" + term +
         ", axis=k: 0..l) + X[i, 0]\noutput Z\n";
}

TEST(Mirror, HalvesASymmetricReduction) {
  for (const std::string term :
       {"X[i, k] * X[j, k]", "(X[i, k] - X[j, k]) ** 2", "abs(X[i, k] - X[j, k])"}) {
    const std::string schedule = automatic(pairs(term), {{"n", 600}, {"l", 600}});
    EXPECT_TRUE(mentions(schedule, {"mirror Z.i Z.j"}));
    EXPECT_TRUE(matches_interpreter(pairs(term) + schedule, {{"n", 53}, {"l", 9}}));
  }
  EXPECT_FALSE(mentions(automatic(pairs("X[i, k] * X[j, k]"), {{"n", 600}, {"l", 2}}), {"mirror"}));
  EXPECT_TRUE(is_refused(pairs("X[i, k] - X[j, k]"), "mirror Z.i Z.j", {"not the same"}));
}

std::string window_of(const std::string& reduction) {
  return "placeholder X: float32[h, w]\ncompute Z[y: h, x: w] = " + reduction +
         ", axis=(r: 0..7, s: 0..7))\noutput Z\n";
}

TEST(Separate, ReducesEachRowOfAWindowOnce) {
  for (const std::string reduction :
       {"max(X[clamp(y + r - 3, 0, h - 1), clamp(x + s - 3, 0, w - 1)]",
        "sum(select(y + r < h and x + s < w, X[y + r, x + s] ** 2, 0)"}) {
    const std::string text = window_of(reduction);
    const std::string schedule = automatic(text, {{"h", 600}, {"w", 600}});
    EXPECT_TRUE(mentions(schedule, {"separate Z.r"}));
    for (const auto [h, w] : {std::array{0, 3}, {1, 1}, {13, 37}})
      EXPECT_TRUE(matches_interpreter(text + schedule, {{"h", h}, {"w", w}}, {.dynamic = true}));
  }
  EXPECT_TRUE(is_refused(window_of("sum(X[(y + r) % h, (x + s) % w] * float32(r)"), "separate Z.r",
                         {"cannot separate Z.r", "only in its sum"}));
}

TEST(Merge, TakesTheSumOfWeightsIntoAWeightedSum) {
  const std::string text = R"(placeholder X: float32[n]
compute W[i: n, k: 9] = exp(-((X[minimum(i + k, n - 1)] - X[i]) ** 2))
compute total[i: n] = sum(W[i, k], axis=k: 0..9)
compute Z[i: n] = sum(W[i, k] * X[minimum(i + k, n - 1)], axis=k: 0..9) / total[i]
output Z
)";
  EXPECT_TRUE(mentions(automatic(text, {{"n", 100000}}), {"merge Z total", "compute_inline W"}));
  EXPECT_TRUE(matches_interpreter(text, {{"n", 45}}, {.dynamic = true}));
}

TEST(Expand, LetsAShortReductionMoveIntoAnother) {
  const std::string text = R"(placeholder V: float32[n, 3]
placeholder J: int32[n, 4]
placeholder M: float32[7, 3, 3]
compute R[i: n, k: 4, r: 3] = sum(M[J[i, k] % 7, r, c] * V[i, c], axis=c: 0..3)
compute Y[i: n, r: 3] = sum(R[i, k, r], axis=k: 0..4)
output Y
)";
  const std::string schedule = automatic(text, {{"n", 200000}});
  EXPECT_TRUE(mentions(schedule, {"expand R", "compute_inline R"}));
  EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 21}}));
  EXPECT_TRUE(is_refused(window_of("sum(X[(y + r) % h, (x + s) % w]"), "expand Z",
                         {"cannot expand Z", "32 steps"}));
}

TEST(Expand, KeepsTheOrderAndTheCondition) {
  const std::string text = R"(reducer horner(a, b) = a * 3 + b identity 1
placeholder X: int32[n]
compute Y[i: n] = horner(X[(i + k) % n], axis=k: -2..3)
compute Z[i: n] = max(Y[i + k], axis=k: -8..8, where=0 <= i + k < n)
output Z
)";
  EXPECT_TRUE(
      matches_interpreter(under(text, "expand Y\nexpand Z"), {{"n", 9}}, {.dynamic = true}));
}

constexpr const char* weighted_histogram = R"(placeholder X: float32[n]
compute zeros[b: 16] = 0.0
scatter H[clamp(int64(X[e] * 4 + 8), 0, 15)] = sum(abs(X[e]), axis=e: 0..n, initial=zeros)
output H
)";

TEST(Precompute, GivesVectorsToAHistogramsArithmetic) {
  const std::string schedule = automatic(weighted_histogram, {{"n", 1000000}});
  EXPECT_TRUE(
      mentions(schedule, {"precompute H.e", "compute_at H_updates", "vectorize H_updates"}));
  for (const std::int64_t n : {0, 5, 1500})
    EXPECT_TRUE(matches_interpreter(weighted_histogram + schedule, {{"n", n}}, {.dynamic = true}));
  EXPECT_TRUE(is_refused(window_of("sum(X[(y + r) % h, (x + s) % w]"), "precompute Z.r",
                         {"along Z.r", "no scatter"}));
}

TEST(Precompute, KeepsAFullBinFromDrifting) {
  constexpr std::int64_t n = 4'000'000;
  const Program p = parse_program(weighted_histogram);
  const Array sums = build(p.inputs, p.outputs).run({make_array(Float32, {n}, "0.1")})[0];
  EXPECT_NEAR(sums.values<float>()[8], 0.1 * n, 1e-4 * 0.1 * n);
}

TEST(Rfactor, SharesATriangleAmongThreads) {
  for (const std::string range : {"0..i", "i + 1..n"}) {
    const std::string text =
        "placeholder X: int32[n]\ncompute T[] = sum(X[i] * X[j], axis=(i: 0..n, j: " + range +
        "))\noutput T\n";
    const std::string schedule = automatic(text, {{"n", 4000}});
    EXPECT_TRUE(mentions(schedule, {"rfactor T.i_part", "parallel"}));
    for (const std::int64_t n : {0, 1, 601})
      EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", n}}, {.dynamic = true}));
    EXPECT_TRUE(is_refused(text, "rfactor T.j", {"range of j varies"}));
  }
}

TEST(OverlappingWindows, AreScatteredAVectorAtATime) {
  const std::string text = R"(placeholder X: int32[f, 20]
compute zeros[t: 3 * f + 17] = int32(0)
scatter Y[3 * i + j] = sum(X[i, j], axis=(i: 0..f, j: 0..20), initial=zeros)
output Y
)";
  EXPECT_TRUE(mentions(automatic(text, {}), {"vectorize Y.j_lane"}));
  EXPECT_TRUE(matches_interpreter(text, {{"f", 11}}, {.dynamic = true}));
  EXPECT_TRUE(is_refused(text, "split Y.i 4\nvectorize Y.i_inner", {"may write one element"}));
}

TEST(Hoist, ComputesACostlyFactorOnce) {
  const std::string text = R"(placeholder A: float32[n, l]
placeholder B: float32[l, m]
compute Z[i: n, j: m] = sum(tanh(A[i, k]) * B[k, j], axis=k: 0..l)
output Z
)";
  const std::string schedule = automatic(text, {{"n", 200}, {"l", 200}, {"m", 200}});
  EXPECT_TRUE(mentions(schedule, {"hoist Z.j"}));
  EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 19}, {"l", 21}, {"m", 35}}));
  EXPECT_TRUE(is_refused(text, "hoist Z.i", {"cannot hoist anything out of Z.i"}));
}

TEST(Hoist, ReadsNothingThatAnEmptyStageWouldNot) {
  const std::string text = R"(placeholder A: float32[n, m]
compute Z[i: n, j: m] = sum(exp(A[i, 0]) * A[k, j], axis=k: 0..n)
output Z
schedule {
  hoist Z.j
}
)";
  EXPECT_TRUE(matches_interpreter(text, {{"n", 4}, {"m", 0}}, {.dynamic = true}));
  EXPECT_TRUE(matches_interpreter(text, {{"n", 4}, {"m", 3}}, {.dynamic = true}));
}

TEST(Stack, MakesOneProductOfAComplexOne) {
  for (const std::string term :
       {"A[i, k] * B[k, j]", "conj(A[i, k]) * B[k, j]", "B[k, j] * A[i, k]"}) {
    const std::string text =
        "placeholder A: complex64[n, l]\nplaceholder B: complex64[l, m]\n"
        "compute Z[i: n, j: m] = sum(" +
        term + ", axis=k: 0..l)\noutput Z\n";
    const std::string schedule = automatic(text, {{"n", 256}, {"l", 256}, {"m", 256}});
    EXPECT_TRUE(mentions(schedule, {"stack "}));
    EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 13}, {"l", 21}, {"m", 35}}));
  }
}

TEST(Stack, LeavesSumsOfWhichOneNeedsTheOther) {
  const std::string text = R"(placeholder A: float32[n, n]
placeholder B: float32[n, n]
placeholder C: float32[n, n]
compute Y[i: n, j: n] = sum(A[i, k] * C[k, j] + B[i, k] * B[k, j], axis=k: 0..n)
compute Z[i: n, j: n] = sum(A[i, k] * Y[k, j] + B[i, k] * C[k, j], axis=k: 0..n)
output Z
)";
  EXPECT_TRUE(is_refused(text, "stack Y Z", {"need the other"}));
  EXPECT_TRUE(is_refused(text, "stack Z Y", {"need the other"}));
  EXPECT_TRUE(matches_interpreter(text + automatic(text, {{"n", 256}}), {{"n", 13}}));
}

TEST(SplitScan, ServesAnyAssociativeReducer) {
  for (const std::string reducer : {"sum", "max"}) {
    for (const std::string dtype : {"float32", "int32"}) {
      const std::string text = "placeholder X: " + dtype +
                               "[2, n]\nscan Z[b: 2, i: n] = " + reducer +
                               "(X[b, i], axis=i)\noutput Z\n";
      for (const std::int64_t n : {0, 1, 7, 8, 30})
        EXPECT_TRUE(matches_interpreter(under(text, "split_scan Z 7\nparallel Z.i_part"),
                                        {{"n", n}}, {.dynamic = true}));
    }
  }
}

TEST(SplitScan, KeepsALongSumFromDrifting) {
  const std::string text =
      "placeholder X: float32[n]\nscan Z[i: n] = sum(X[i], axis=i)\noutput Z\n";
  constexpr std::int64_t n = 1'000'003;
  const Program p = parse_program(text + automatic(text, {{"n", n}}));
  EXPECT_TRUE(mentions(to_string(p.schedule.value()), {"split_scan Z", "parallel"}));
  const Array x = make_array(Float32, {n}, "0.1");
  build(p.inputs, p.outputs, {.schedule = p.schedule})({x}, {x});
  for (const std::int64_t i : {std::int64_t{2079}, std::int64_t{2080}, n - 1})
    EXPECT_FLOAT_EQ(x.values<float>()[i],
                    static_cast<float>(double{0.1F} * static_cast<double>(i + 1)));
}

constexpr const char* cross_entropy = R"(placeholder X: float32[n, d]
placeholder W: float32[words, d]
placeholder label: int64[n]
compute L[i: n, v: words] = sum(X[i, c] * W[v, c], axis=c: 0..d)
let T = reduce_logsumexp(L, axis=1)
compute Z[i: n] = T[i] - L[i, label[i]]
output Z
)";

TEST(OnePass, StoresNoLogits) {
  const std::string schedule = automatic(cross_entropy, {{"n", 256}, {"d", 256}, {"words", 32000}});
  EXPECT_TRUE(mentions(schedule, {"one_pass", "compute_at L "}));
  for (const std::int64_t words : {1, 256, 700})
    EXPECT_TRUE(matches_interpreter(cross_entropy + schedule,
                                    {{"n", 7}, {"d", 5}, {"words", words}}, {.dynamic = true}));
}

TEST(OnePass, LeavesAttentionItsBlocks) {
  const std::string text = R"(placeholder Q: float32[n, 64]
compute S[i: n, j: n] = sum(Q[i, c] * Q[j, c], axis=c: 0..64)
compute M[i: n] = max(S[i, j], axis=j: 0..n)
compute T[i: n] = sum(exp(S[i, j] - M[i]), axis=j: 0..n)
compute Z[i: n, c: 64] = sum(exp(S[i, j] - M[i]) * Q[j, c], axis=j: 0..n) / T[i]
output Z
)";
  EXPECT_TRUE(mentions(automatic(text, {{"n", 8192}}), {"compute_at S "}));
}

TEST(OnePass, TreatsInfinitiesAsThePlainSumDoes) {
  const Program p = parse_program(R"(placeholder X: float32[5, 4]
let T = reduce_logsumexp(X, axis=1)
output T
schedule {
  one_pass T 2
}
)");
  const Array x =
      make_array(Float32, {5, 4},
                 "-inf -inf -200 -200  -inf -inf -inf -inf  inf 1 2 3  1 2 nan 3  1000 0 0 1000");
  EXPECT_TRUE(arrays_agree(build(p.inputs, p.outputs, {.schedule = p.schedule}).run({x})[0],
                           make_array(Float32, {5}, "-199.306853 -inf inf nan 1000.693147"),
                           {1e-6}));
}

std::string attention_where(const std::string& mask) {
  const std::string score = "sum(Q[i, c] * K[j, c], axis=c: 0..d)";
  return fmt::format(R"(placeholder Q: float32[n, d]
placeholder K: float32[m, d]
compute S[i: n, j: m] = {}
compute M[i: n] = max(S[i, j], axis=j: 0..m)
compute E[i: n, j: m] = exp(S[i, j] - M[i])
compute T[i: n] = sum(E[i, j], axis=j: 0..m)
compute Z[i: n, c: d] = sum(E[i, j] * K[j, c], axis=j: 0..m) / T[i]
output Z
)",
                     mask.empty() ? score : fmt::format("select({}, {}, -inf)", mask, score));
}

TEST(OnlineSoftmax, KeepsOnlyPartsOfLongRows) {
  const std::string text = attention_where("");
  const std::string schedule = automatic(text, {{"n", 8192}, {"m", 1 << 17}, {"d", 64}});
  EXPECT_TRUE(mentions(schedule, {"online_softmax M", "compute_at S M_steps.j_part"}));
  for (const std::int64_t keys : {0, 1, 256, 601}) {
    EXPECT_TRUE(matches_interpreter(text + schedule, {{"n", 301}, {"m", keys}, {"d", 3}},
                                    {.dynamic = keys == 601}));
  }
}

TEST(OnlineSoftmax, FollowsMasks) {
  for (const char* mask : {"j <= i", "j > i + 3"}) {
    EXPECT_TRUE(matches_interpreter(
        attention_where(mask) + "schedule {\ncompute_inline S\nonline_softmax M 4\n}",
        {{"n", 13}, {"m", 10}, {"d", 3}}))
        << mask;
  }
}

TEST(OnlineSoftmax, TreatsInfinitiesAsThePlainSumsDo) {
  const Program p = parse_program(R"(placeholder X: float32[6, 4]
compute M[i: 6] = max(X[i, j], axis=j: 0..4, where=i < 5)
compute Z[i: 6] = sum(exp(X[i, j] - M[i]) * float32(j), axis=j: 0..4, where=i < 5)
output Z
schedule {
  online_softmax M 2
}
)");
  const Array x = make_array(
      Float32, {6, 4},
      "-inf -inf -200 -200  -inf -inf -inf -inf  inf 1 2 3  1 2 nan 3  0 1 0 1000  1 1 1 1");
  EXPECT_TRUE(arrays_agree(build(p.inputs, p.outputs, {.schedule = p.schedule}).run({x})[0],
                           make_array(Float32, {6}, "5 nan nan nan 3 0"), {1e-6}));
  EXPECT_TRUE(is_refused(attention_where(""), "online_softmax T 8", {"running maximum of T"}));
  EXPECT_TRUE(
      is_refused("placeholder X: float32[n, m]\nlet Y = reduce_logsumexp(X, axis=1)\noutput Y\n",
                 "online_softmax Y_shift 2", {"infinite where x is"}));
}

constexpr const char* sampling = R"(placeholder X: float32[c, n]
placeholder at: float32[q]
placeholder G: float32[c, q]
compute Y[k: c, e: q] = X[k, int64(abs(at[e]) * 9) % n] * 0.25 + X[k, (int64(abs(at[e]) * 9) + 1) % n] * at[e]
let dX = gradient(Y, wrt=X, seed=G)
output dX
)";

TEST(MergeScatters, GivesAGradientOneScatter) {
  const std::string schedule = automatic(sampling, {{"c", 64}, {"n", 500}, {"q", 900}});
  EXPECT_TRUE(mentions(schedule, {"merge_scatters dX", "unroll dX.update"}));
  EXPECT_TRUE(matches_interpreter(sampling + schedule, {{"c", 19}, {"n", 5}, {"q", 23}}));
  EXPECT_TRUE(
      is_refused(sampling, "merge_scatters dX_part", {"cannot merge scatters into dX_part"}));
}

TEST(Gathers, RunAcrossPlanes) {
  const std::string text = R"(placeholder X: float32[c, n]
placeholder at: int32[q, s]
compute Y[e: q, k: c] = sum(X[k, at[e, r]], axis=r: 0..s)
output Y
)";
  const std::string schedule = automatic(text, {{"c", 64}, {"n", 500}, {"q", 900}, {"s", 16}});
  EXPECT_TRUE(mentions(schedule, {"layout X_turned", "vectorize Y.k_lane"}));
  EXPECT_TRUE(matches_interpreter(text + schedule, {{"c", 19}, {"n", 5}, {"q", 23}, {"s", 3}}));
  EXPECT_FALSE(
      mentions(automatic(text, {{"c", 64}, {"n", 500000}, {"q", 2}, {"s", 4}}), {"X_turned"}));
}

TEST(InterleavedChannels, FillVectorsAcrossBorders) {
  for (const std::string element :
       {"X[y, clamp(x - 2, 0, w - 1), c]", "select(0 <= x - 2 < w, X[y, x - 2, c], 0)"}) {
    const std::string text =
        "placeholder X: uint8[h, w, 3]\ncompute P[y: h, x: w + 4, c: 3] = " + element +
        "\noutput P\n";
    EXPECT_TRUE(
        mentions(automatic(text, {{"h", 200}, {"w", 300}}), {"fuse P.x P.c", "vectorize P.x_c"}));
    for (const std::int64_t w : {1, 9, 75}) {
      EXPECT_TRUE(matches_interpreter(text, {{"h", 3}, {"w", w}}));
      EXPECT_TRUE(matches_interpreter(text, {{"h", 3}, {"w", w}}, {.dynamic = true}));
    }
  }
}

}  // namespace
}  // namespace texc::test
