#include "ops/reference.h"
#include "support/errors.h"
#include "support/programs.h"

namespace texc::test {
namespace {

TEST(Matmul, BatchesBroadcast) {
  for (const DType dtype : {Float32, Float16, Int32}) {
    const Values a = random_values(dtype, {2, 1, 5, 7});
    const Values b = random_values(dtype, {3, 7, 19});
    EXPECT_TRUE(gives("matmul", {a, b}, {}, tabulated(dtype, {2, 3, 5, 19}, [&](const Index& i) {
                        return total({7}, [&](const Index& k) {
                          return a({i[0], 0, i[2], k[0]}) * b({i[1], k[0], i[3]});
                        });
                      })));
  }
}

TEST(Matmul, VectorsEmptyDepthAndComplex) {
  const Values m{Float64, {2, 2}, {1, 2, 3, 4}};
  const Values v{Float64, {2}, {10, 1}};
  EXPECT_TRUE(gives("matmul", {m, v}, {}, Values{Float64, {2}, {12, 34}}));
  EXPECT_TRUE(gives("matmul", {v, m}, {}, Values{Float64, {2}, {13, 24}}));
  EXPECT_TRUE(gives("matmul", {v, v}, {}, Values{Float64, {}, {101}}));
  EXPECT_TRUE(
      gives("matmul", {{Int8, {1, 0}, {}}, {Int8, {0, 2}, {}}}, {}, Values{Int8, {1, 2}, {0, 0}}));
  const Values z{Complex128, {2}, {1, 2, 0, 3}};
  EXPECT_TRUE(gives("matmul", {z, z}, {}, Values{Complex128, {}, {-12, 4}}));
  EXPECT_EQ(refusal("matmul", {m, random_values(Float64, {3, 2})}),
            "matmul: A has the extent 2 in dimension 1, but B has 3 in dimension 0");
}

TEST(Gemm, TransposesAndScales) {
  for (const bool flip_a : {false, true}) {
    const bool flip_b = !flip_a;
    const Values a = random_values(Float32, flip_a ? Extents{7, 3} : Extents{3, 7});
    const Values b = random_values(Float32, flip_b ? Extents{5, 7} : Extents{7, 5});
    const Values c = random_values(Float32, flip_a ? Extents{5} : Extents{3, 1});
    EXPECT_TRUE(
        gives("gemm", {a, b, c},
              {{"alpha", 0.5}, {"beta", 3}, {"transpose_a", flip_a}, {"transpose_b", flip_b}},
              tabulated(Float32, {3, 5}, [&](const Index& i) {
                return 3 * c(i) + 0.5 * total({7}, [&](const Index& k) {
                                    return (flip_a ? a({k[0], i[0]}) : a({i[0], k[0]})) *
                                           (flip_b ? b({i[1], k[0]}) : b({k[0], i[1]}));
                                  });
              })));
  }
}

TEST(Einsum, Equations) {
  const auto einsum = [](const char* equation, const std::vector<Values>& operands,
                         const Values& expected) {
    return gives("einsum", operands, {{"", equation}}, expected);
  };
  const Values m{Int32, {2, 2}, {1, 2, 3, 4}};
  const Values v{Int32, {2}, {10, 1}};
  EXPECT_TRUE(einsum("ii", {m}, {Int32, {}, {5}}));
  EXPECT_TRUE(einsum("ii->i", {m}, {Int32, {2}, {1, 4}}));
  EXPECT_TRUE(einsum("ba", {m}, {Int32, {2, 2}, {1, 3, 2, 4}}));
  EXPECT_TRUE(
      einsum("i, j -> ji", {v, {Int32, {3}, {1, 2, 3}}}, {Int32, {3, 2}, {10, 1, 20, 2, 30, 3}}));
  EXPECT_TRUE(einsum("i,ij,jk,k", {v, m, m, v}, {Int32, {}, {972}}));
  EXPECT_TRUE(einsum(",i", {{Int32, {}, {2}}, v}, {Int32, {2}, {20, 2}}));

  const Values a = random_values(BFloat16, {2, 1, 3, 5});
  const Values b = random_values(BFloat16, {4, 7, 5});
  EXPECT_TRUE(einsum(
      "...ik,...jk->j...i", {a, b}, tabulated(BFloat16, {7, 2, 4, 3}, [&](const Index& i) {
        return total(
            {5}, [&](const Index& k) { return a({i[1], 0, i[3], k[0]}) * b({i[2], i[0], k[0]}); });
      })));
}

TEST(Einsum, RefusesBadEquations) {
  const auto error = [](const char* equation) {
    return refusal("einsum", {random_values(Float32, {2, 3})}, {{"", equation}});
  };
  EXPECT_EQ(error("ij,jk"), "einsum: the equation has 2 operands, but there is 1 tensor");
  EXPECT_EQ(error("ijk"), R"(einsum: A has 2 dimensions, which "ijk" does not match)");
  EXPECT_EQ(error("i1"), R"(einsum: the term "i1" may hold only letters and one "...")");
  EXPECT_EQ(error("ij->k"), "einsum: the result has the label k, but no operand");
  EXPECT_EQ(error("ij->ii"), "einsum: the result has i twice");
  EXPECT_EQ(error("ii"), "einsum: A has the extent 2 in dimension 0, but A has 3 in dimension 1");
}

TEST(Einsum, MultipliesInTheCheapestOrder) {
  const auto first_step = [](const std::string& shapes) {
    const std::string text =
        shapes + "let Z = einsum(A, B, C, equation=\"ij,jk,kl->il\")\noutput Z\n";
    EXPECT_TRUE(matches_interpreter(text, {}));
    const Program program = parse_program(text);
    return lower(program.inputs, program.outputs, {.schedule = Schedule()});
  };
  EXPECT_TRUE(mentions(first_step("placeholder A: float32[30, 40]\nplaceholder B: float32[40, "
                                  "50]\nplaceholder C: float32[50, 2]\n"),
                       {"Z_step1: float32[40, 2]"}));
  EXPECT_TRUE(mentions(first_step("placeholder A: float32[2, 40]\nplaceholder B: float32[40, "
                                  "50]\nplaceholder C: float32[50, 30]\n"),
                       {"Z_step1: float32[2, 50]"}));
}

}  // namespace
}  // namespace texc::test
