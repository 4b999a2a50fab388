#include <fmt/format.h>

#include "gradient/finite_differences.h"

namespace texc::test {
namespace {

/// `statements` define Y from the matrices A and B and the vector V.
::testing::AssertionResult of_matrices(std::string_view statements, Check check = {}) {
  return differentiates(fmt::format("placeholder A: float64[n, m]\n"
                                    "placeholder B: float64[m, n]\n"
                                    "placeholder V: float64[m]\n"
                                    "reduce_axis k: 0..m\n"
                                    "compute ids[e: m] = (e * e + 1) % n\n"
                                    "reducer soft_or(a, b) = a + b - a * b identity 0\n"
                                    "reducer latest(a, b) = select(b > 0.4, b, a) identity 0\n"
                                    "reducer last(a, b) = b identity 2\n"
                                    "reducer scaled(a, b) = a * b identity 3\n"
                                    "reducer capped(a, b) = minimum(a, b) identity 0.3\n"
                                    "{}\noutput Y\n",
                                    statements),
                        check);
}

::testing::AssertionResult of_element(std::string_view expression, Check check = {}) {
  return of_matrices(fmt::format("compute Y[i: n, j: m] = {}", expression), check);
}

TEST(Derivatives, MathsFunctions) {
  for (const char* f :
       {"sqrt", "rsqrt", "exp",  "exp2", "expm1", "log",  "log2", "log10", "log1p", "sin",
        "cos",  "tan",   "asin", "acos", "atan",  "sinh", "cosh", "tanh",  "erf",   "sigmoid"}) {
    EXPECT_TRUE(of_element(fmt::format("{}(A[i, j] * V[j])", f), {.compiled = false}));
  }
  for (const char* f : {"pow", "atan2", "fmod", "minimum", "maximum"}) {
    EXPECT_TRUE(of_element(fmt::format("{}(A[i, j], V[j]) * V[j]", f)));
  }
}

TEST(Derivatives, Elementwise) {
  for (const char* expression : {
           "-A[i, j] / (V[j] + 1) - B[j, i] * A[i, j]",
           "abs(A[i, j] - 0.5) * floor(V[j] * 3) + A[i, j] % 0.3",
           "pow(A[i, j], 2) + pow(V[j], 3) + pow(2, B[j, i]) + pow(V[j], 1) + pow(V[j], 0)",
           "clamp(A[i, j] * 2, 0.5, 1) * V[j] + float64(int32(V[j] * 4))",
           "select(A[i, j] > 0.5, sqrt(A[i, j] - 0.5), log(0.6 - A[i, j]) * V[j])",
           "select(j > 0 and V[j - 1] > 0.3, V[j - 1] * A[i, j], select(i == 1, A[i, j], V[j]))",
       }) {
    EXPECT_TRUE(of_element(expression));
  }
}

TEST(Derivatives, Reductions) {
  for (const char* expression : {
           "sum(A[i, k] * B[k, i], axis=k) * V[j]",
           "sum(A[i, k] * A[i, k], axis=k, where=k != j and V[k] > 0.2)",
           "exp(A[i, j] - max(A[i, k], axis=k)) / sum(exp(A[i, k]), axis=k)",
           "min(A[i, k] + V[k], axis=k, where=k <= j) + max(A[i, k] * V[k], axis=k)",
           "prod(A[i, k] + V[j], axis=k) + prod(V[k], axis=k, where=k > j)",
           "sum(V[k] * sum(A[i, k] * V[k], axis=k), axis=k) + V[argmax(A[i, k], axis=k)]",
           "sum(tanh(sum(A[i, k] * B[k, p], axis=k)) * A[p, j], axis=p: 0..n)",
           "max(sum(A[p, k] * V[k], axis=k), axis=p: 0..i + 1)",
           "select(j > 1, log(sum(A[i, j - 2] * V[k], axis=k)), 0)",
           "maximum(sum(A[i, k] * V[k], axis=k) - 1.2, 0)",
           "sum(A[i, q] * V[q], axis=q: j..m) + sum(V[q], axis=q: ids[j]..ids[j] + 1)",
           "sum(A[p, q] * B[q, p], axis=(p: 1..n, q: 0..p)) + prod(V[q], axis=q: 0..ids[j])",

           "sum(V[q], axis=q: 3..1) + sum(V[q], axis=q: maximum(j - 1, 0)..j + 1)",
       }) {
    EXPECT_TRUE(of_element(expression));
  }
}

TEST(Derivatives, RaggedExtremesOfSums) {
  const std::string start = R"(
placeholder A: float64[n, m]
placeholder V: float64[m]
compute ends[e: n] = (e * e + 1) % n
compute Z[e: n] = 1.3 * A[e, 0] + V[0]
reduce_axis k: 0..m
)";
  for (const char* stage : {
           "compute Y[i: n] = max(sum(A[p, k] * V[k], axis=k), axis=p: 0..i + 1)",
           "compute Y[i: n] = min(sum(A[p, k] * A[i, k], axis=k), axis=p: 0..ends[i])",
           "compute Y[i: n] = max(A[p, q] * V[q] + A[i, q], axis=(p: 0..ends[i], q: p..m))",
           "compute Y[i: n] = sum(min(exp(A[p, k]) * V[k], axis=k), axis=p: 0..ends[i])",
           "scatter Y[ends[p]] = max(sum(A[p, k] * A[q, k], axis=k) / 2, "
           "axis=(p: 0..n, q: 0..ends[p]), initial=Z)",
           "scatter Y[q] = min(A[p, q] * V[q] + V[p], axis=(p: 0..n, q: p..n), where=p != 1, "
           "initial=Z)",
       }) {
    EXPECT_TRUE(differentiates(start + stage + "\noutput Y"));
  }
}

TEST(Derivatives, AnEmptyAxisGuardsItsBody) {
  EXPECT_TRUE(of_element("sum(exp(V[j - 1]) * V[q], axis=q: 0..j)"));
  EXPECT_TRUE(of_element("sum(sum(A[i, j - 1] * V[k], axis=k) * V[q], axis=q: 0..j)"));
}

TEST(Derivatives, AGuardCoversTheBoundsWithinIt) {
  for (const char* reducer : {"sum", "max", "prod", "soft_or"}) {
    EXPECT_TRUE(of_element(
        fmt::format("select(j > 0, {}(A[i, q] * V[q], axis=q: ids[j - 1]..m), 0)", reducer)));
    EXPECT_TRUE(of_element(fmt::format(
        "sum({}(A[i, q], axis=(p: 0..2, q: p..ids[k - 1] + 2)), axis=k, where=k > j)", reducer)));
  }
}

TEST(Derivatives, OnlyAPeakThatCancelsIsSkipped) {
  for (const char* expression : {"E[i, j] / T[i]", "log(T[i]) + P[i] - A[i, j]", "E[i, j]",
                                 "E[i, j] / T[0]", "E[i, j] * E[i, j] / T[i]", "log(T[i]) - P[i]",
                                 "(E[i, j] + 1) / T[i]", "E[i, j] / sum(E[p, j], axis=p: 0..n)"}) {
    EXPECT_TRUE(of_matrices(fmt::format("compute P[i: n] = max(A[i, k], axis=k)\n"
                                        "compute E[i: n, j: m] = exp(A[i, j] - P[i])\n"
                                        "compute T[i: n] = sum(E[i, k], axis=k)\n"
                                        "compute Y[i: n, j: m] = {}",
                                        expression),
                            {.compiled = false}));
  }
}

TEST(Derivatives, OwnReducers) {
  for (const char* expression : {
           "soft_or(A[i, k] * V[k], axis=k, where=k != j)",
           "latest(A[p, k] * A[p, k], axis=(p: 1..n, k)) * V[j]",
           "latest(A[i, q], axis=q: 0..j) + soft_or(A[p, q], axis=(p: 0..i, q: p..m))",
       }) {
    EXPECT_TRUE(of_element(expression));
  }
}

TEST(Derivatives, IdentitiesThatAreNotNeutral) {
  for (const char* reducer : {"last", "scaled", "capped"}) {
    for (const char* range :
         {"q: 0..m", "q: 0..m, where=q % 3 != 1", "q: 0..j", "q: i..m, where=V[q] > 0.3"}) {
      EXPECT_TRUE(of_element(fmt::format("{}(A[i, q] * V[q], axis={})", reducer, range)));
    }
  }
}

// Copies of one element stay tied as it moves, so their shares must add up to one.
TEST(Derivatives, TiesInOwnReducers) {
  for (const char* combine :
       {"maximum(a, b)", "select(a > b, a, b)", "maximum(a, b) + log1p(exp(-abs(a - b)))"}) {
    for (const char* stage : {
             "compute Y[i: n] = own(A[i, 0] * V[0] + V[1], axis=k)",
             "compute Y[i: m] = own(V[q // 4] * A[0, 0] + V[1], axis=q: 0..i + 1)",
             "scatter Y[ids[k]] = own(V[ids[k]], axis=(k, p: 0..3), initial=V)",
         }) {
      EXPECT_TRUE(of_matrices(fmt::format("reducer own(a, b) = {} identity -9\n{}", combine, stage),
                              {.order = 1}));
    }
  }
}

TEST(Derivatives, ReducersOfTuples) {
  for (const char* statements : {
           "reducer affine((p, q), (r, s)) = (p * r, q * r + s) identity (2, 1)\n"
           "compute (Z, Y)[i: n] = affine((A[i, k], V[k] * V[k]), axis=k, where=k != i)",
           "reducer best((p, q), (r, s)) = (select(q >= s, p, r), select(q >= s, q, s)) "
           "identity (-1, min_value)\n"
           "compute Y[i: n] = best((q, A[i, q] * V[q]), axis=q: i..m)[1]",
       }) {
    EXPECT_TRUE(of_matrices(statements));
  }
}

TEST(Derivatives, Indices) {
  for (const char* expression : {
           "A[i, i] * V[0] + A[n - 1 - i, j]",
           "A[ids[j], j] * B[j, ids[ids[j]]]",
           "V[(i + j) % m] * V[j // 2] * A[minimum(j, n - 1), 2]",
           "select(i + j < m, V[i + j] * A[i, j], 0)",
           "select(2 * j + 1 < m, A[i, 2 * j + 1], V[j % 2])",
       }) {
    EXPECT_TRUE(of_element(expression));
  }
  EXPECT_TRUE(
      differentiates("placeholder V: float64[m]\nplaceholder X: float64[n * m]\n"
                     "compute Y[i: n, j: m] = X[i * m + j] * V[j]\noutput Y"));
}

TEST(Derivatives, ScattersAndScans) {
  for (const char* reducer :
       {"sum", "prod", "min", "max", "soft_or", "latest", "last", "scaled", "capped"}) {
    EXPECT_TRUE(of_matrices(fmt::format(
        "scatter Y[ids[k], j] = {}(B[k, j % n] * V[j], axis=(k, j: 0..m), where=k != 1, initial=A)",
        reducer)));
    const bool sums = reducer == std::string_view("sum");
    EXPECT_TRUE(of_matrices(fmt::format("scan Y[i: n, j: m] = {}(A[i, j] * V[j], axis=j)", reducer),
                            {.order = sums ? 2 : 1}));
  }
}

TEST(Derivatives, Operators) {
  for (const char* op :
       {"identity", "negative", "abs", "sign", "floor", "exp", "relu", "leaky_relu", "elu", "gelu",
        "sigmoid", "silu", "softplus", "hard_sigmoid", "hard_swish"}) {
    EXPECT_TRUE(
        of_matrices(fmt::format("compute X[i: n, j: m] = 9 * A[i, j] - 4\nlet Y = {}(X)", op),
                    {.order = 1, .compiled = false}));
  }
  for (const char* call : {
           "reciprocal(A)",
           "divide(A, V)",
           "prelu(A, V)",
           "clip(A, 0.3, 0.6)",
           "reduce_sum(A, 0)",
           "reduce_prod(A, 1)",
           "reduce_min(A)",
           "reduce_max(A, 0, true)",
           "reduce_mean(A, -1)",
           "reduce_logsumexp(A, 1)",
           "cumsum(A, 0, true, true)",
           "matmul(A, B)",
           "matmul(V, B)",
           "gemm(B, B, V, 2, 3, false, true)",
           R"(einsum(A, B, A, "ij,jk,kl->li"))",
           "softmax(A, 0)",
           "log_softmax(A)",
           "layer_norm(A, V, V)",
           "rms_norm(A, V)",
           "batch_norm(A, V, V, V, V)",
           "attention(A, A, A, causal=true)",
           "reshape(A, [m, -1])",
           "unsqueeze(A, 1)",
           "transpose(A)",
           "broadcast_to(V, [2, m])",
           "tile(A, [2, 3])",
           "slice(A, [-1, 1], [0, 9], step=[-1, 2])",
           "concat(A, A, A, axis=1)",
           "pad(A, [1, -1], [2, 1])",
           R"(pad(A, 2, 7, "reflect"))",
           "gather(A, ids, 1)",
           "unsorted_segment_sum(B, ids, n)",
           "unsorted_segment_mean(B, ids, n)",
           "unsorted_segment_prod(B, ids, n)",
           "index_add(V, ids, V)",
           "scatter_add(V, ids, V, 0)",
           R"(scatter_reduce(V, ids, V, 0, "mean", false))",
           R"(scatter_reduce(V, ids, V, 0, "amax", false))",
       }) {
    EXPECT_TRUE(of_matrices(fmt::format("let Y = {}", call)));
  }
  EXPECT_TRUE(of_matrices("let (P, Y) = split(A, [1, n - 1])"));
}

TEST(Derivatives, WindowOperators) {
  for (const char* call : {
           "conv(X, W, padding=1, groups=2)",
           "conv(X, W, stride=[2, 3], padding=[1, 0, 2, 1], dilation=[1, 2], groups=2)",
           "conv_transpose(X, W, stride=2, padding=1, groups=2)",
           "max_pool(X, 3, 2, 1)",
           "max_pool(X, 2)",
           "avg_pool(X, [3, 2], 2, 1, ceil_mode=true)",
           "global_avg_pool(X)",
           "instance_norm(X)",
           "group_norm(X, groups=2)",
       }) {
    EXPECT_TRUE(
        differentiates(fmt::format("placeholder X: float64[1, 4, n, m]\n"
                                   "placeholder W: float64[4, 2, 3, 2]\nlet Y = {}\noutput Y",
                                   call)));
  }
}

}  // namespace
}  // namespace texc::test
