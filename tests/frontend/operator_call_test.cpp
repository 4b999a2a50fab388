// `let` statements.

#include <gtest/gtest.h>

#include "support/arrays.h"
#include "support/errors.h"
#include "texc/texc.h"

namespace texc::test {
namespace {

Program program_with(const std::string& statements) {
  return parse_program(
      "compute A[i: 2, j: 2] = float32(2 * i + j)\ncompute v[i: 2] = float32(i + 1)\n" +
          statements + "\noutput R",
      "f.te");
}

Numbers result_of(const std::string& statements) {
  const Program program = program_with(statements);
  EXPECT_EQ(program.outputs.front().name(), "R");
  return numbers_in(interpret(program.inputs, program.outputs, {}).front());
}

TEST(Let, TakesTensorsByNameInListsAndFromOtherCalls) {
  EXPECT_EQ(result_of("let R = matmul(A, A)"), (Numbers{2, 3, 6, 11}));
  EXPECT_EQ(result_of("let R = tensor_add(transpose(A), transpose(A))"), (Numbers{0, 4, 2, 6}));
  EXPECT_EQ(result_of("let R = concat([v, v], v, axis=0)"), (Numbers{1, 2, 1, 2, 1, 2}));
  EXPECT_EQ(result_of("let R = gemm(A, A, c=v)"), (Numbers{3, 5, 7, 13}));
  EXPECT_EQ(result_of("let R = add(v, negative(range(2)))"), (Numbers{1, 1}));
}

TEST(Let, TakesEachKindOfAttribute) {
  EXPECT_EQ(result_of("let R = einsum('ii->i', A)"), (Numbers{0, 3}));
  EXPECT_EQ(result_of("let R = transpose(A, (1, 0))"), (Numbers{0, 2, 1, 3}));
  EXPECT_EQ(result_of("let R = reduce_sum(A, axis=[-1], keepdims=true)"), (Numbers{1, 5}));
  EXPECT_EQ(result_of("let R = reduce_sum(A, axis=none)"), Numbers{6});
  EXPECT_EQ(program_with("let R = cast(A, int8)").outputs.front().dtype(), Int8);
  EXPECT_EQ(program_with("let R = reshape(A, [maximum(1, 4)])").outputs.front().rank(), 1);
}

TEST(Let, Gradients) {
  const std::string product = "compute P[i: 2] = sum(A[i, k] * v[k], axis=k: 0..2)\n";
  EXPECT_EQ(result_of(product + "let R = gradient(P, wrt=v)"), (Numbers{2, 4}));
  EXPECT_EQ(result_of(product + "let (dv, R) = gradient(P, wrt=(v, A), seed=v)"),
            (Numbers{1, 2, 2, 4}));
  EXPECT_EQ(result_of(product + "let R = gradient((P, v), wrt=v, seed=(v, v))"), (Numbers{5, 9}));
}

TEST(Let, Mistakes) {
  const std::vector<std::vector<std::string>> mistakes{
      {"let R = A", "3:9: error: the right side of let must be a call"},
      {"let R relu(A)", "3:7: error: expected '='"},
      {"let R = sofmax(A)", "3:9: error: ", "did you mean softmax?"},
      {"let R = relu(a)", "3:14: error: there is no tensor called a", "did you mean A?"},
      {"let R = relu(A + A)", "3:14: error: expected a tensor's name"},
      {"let R = relu(A, A)", "3:1: error: ", "relu"},
      {"let R = relu(softmax(A, axis=7))", "3:14: error: ", "softmax"},
      {"let R = softmax(A, axes=1)", "3:1: error: ", "did you mean axis?"},
      {"let R = softmax(A, axis=last)", "3:25: error: there is no size called last", "quotes"},
      {"let (R, S) = relu(A)", "3:1: error: relu gives 1 result"},
      {"let A = relu(A)", "3:5: error: A is already defined"},
      {"let R = gradient(A)", "3:9: error: gradient needs wrt="},
      {"let R = gradient(A, v)", "3:9: error: gradient takes 1 operand"},
      {"let R = gradient(A, wrt=(A, v))", "3:1: error: "},
  };
  for (const std::vector<std::string>& mistake : mistakes) {
    EXPECT_TRUE(refuses([&] { program_with(mistake[0]); }, mistake)) << mistake[0];
  }
}

}  // namespace
}  // namespace texc::test
