#include "ir/expand_complex.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "ir/typing.h"
#include "ir/walk.h"
#include "support/arrays.h"
#include "support/expected.h"
#include "texc/texc.h"

namespace texc {
namespace {

using test::array_of;
using test::Numbers;
using test::numbers_in;

/// The outputs of the expanded program, on the same memory, as the parts of the original's.
std::vector<Numbers> expanded_results(const ir::Graph& graph, const std::vector<Array>& arguments) {
  const ir::Graph real = ir::expand_complex(graph);
  for (const ir::StagePtr& stage : real.stages) {
    for (const ir::Stage::Output& output : stage->outputs) EXPECT_FALSE(is_complex(output.dtype));
    ir::visit(stage->expressions(), [](const Expr& e) { EXPECT_FALSE(is_complex(e.dtype())); });
  }
  EXPECT_TRUE(ir::same(real.sizes, graph.sizes));

  std::vector<View> views;
  for (const Array& argument : arguments) {
    test::Extents shape(argument.shape().begin(), argument.shape().end());
    if (is_complex(argument.dtype())) {
      if (shape.size() < max_rank) shape.push_back(1);
      shape.back() *= 2;
    }
    views.emplace_back(argument.data(), ir::part_type(argument.dtype()), shape);
  }
  std::vector<Numbers> results;
  for (const Array& result : interpret(real.inputs, real.outputs, views)) {
    EXPECT_EQ(real.outputs[results.size()].name(), graph.outputs[results.size()].name());
    results.push_back(numbers_in(result));
  }
  return results;
}

void expect_same_results(const ir::Graph& graph, const std::vector<Array>& arguments) {
  const std::vector<View> views(arguments.begin(), arguments.end());
  const std::vector<Array> expected = interpret(graph.inputs, graph.outputs, views);
  const std::vector<Numbers> parts = expanded_results(graph, arguments);
  const std::vector<Array> compiled = build(graph.inputs, graph.outputs).run(views);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Array& wanted = expected[i];
    const test::Tolerance rounding = test::rounding_of(wanted.dtype());
    const Array actual =
        array_of(wanted.dtype(), {wanted.shape().begin(), wanted.shape().end()}, parts[i]);
    EXPECT_TRUE(test::arrays_agree(actual, wanted, rounding)) << graph.outputs[i].name();
    EXPECT_TRUE(test::arrays_agree(compiled[i], wanted, rounding)) << graph.outputs[i].name();
  }
}

class ExpandComplex : public testing::Test {
 protected:
  Expr n = var("n");
  Tensor Z = placeholder({n}, Complex64, "Z");
  Axis i = axis(n, "i");
  Axis k = axis(n, "k");
  Array z = array_of(Complex64, {3}, {1, 2, -3, 0.5, 0.25, -4});
};

TEST_F(ExpandComplex, LeavesARealProgramAlone) {
  const Tensor A = placeholder({n});
  const ir::Graph graph({A}, {compute({i}, A(i) + 1, "B")});
  EXPECT_EQ(ir::expand_complex(graph).stages, graph.stages);
}

TEST_F(ExpandComplex, Arithmetic) {
  const Tensor K = constant(array_of(Complex128, {}, {2, -1}));
  const Tensor P = compute({i}, -Z(i) * conj(Z(0)) - Z(i) / Z(n - 1 - i) + i, "P");
  const Tensor Q =
      compute({i}, select(Z(i) == Z(1) || Z(i) != P(i) * 0, cast(Z(i), Complex128) * K(), 1), "Q");
  const Tensor R = compute({i}, abs(P(i)) + imag(Z(i)), "R");
  expect_same_results({{Z}, {P, Q, R, compute({i}, R(i) * 2, "S"), Z, K}}, {z});
}

TEST_F(ExpandComplex, DivisionNeitherOverflowsNorVanishes) {
  const ir::Graph graph({Z}, {compute({i}, Z(i) / conj(Z(i)), "Q")});
  const Array extreme = array_of(Complex64, {3}, {3e38, 3e38, 1e-40, 1e-40, 1e30, 0});
  EXPECT_EQ(expanded_results(graph, {extreme})[0], (Numbers{0, 1, 0, 1, 1, 0}));
}

TEST_F(ExpandComplex, ReductionsScattersAndScans) {
  using Tuple = std::vector<Expr>;
  const Reducer count_and_multiply = comm_reducer(
      [](const Tuple& a, const Tuple& b) { return Tuple{a[0] + b[0], a[1] * b[1], a[2] + b[2]}; },
      [](const std::vector<DType>&) { return Tuple{0, 1, 0}; });
  std::vector<Tensor> outputs =
      compute({i}, count_and_multiply(Tuple{k, Z(k), real(Z(k))}, k, k <= i), {"A", "B", "C"});
  const Tensor W = compute({i}, sum(Z(k) * Z(i), k) + prod(Z(k), k), "W");
  for (const Reducer& reducer : {sum, prod}) {
    outputs.push_back(scatter(Z, {k % 2}, Z(k), k, reducer, "into_input"));
    outputs.push_back(scatter(W, {k % 2}, Z(k), k, reducer, "into_stage"));
    outputs.push_back(scan({i}, Z(i), i, reducer, "running"));
  }
  expect_same_results({{Z}, outputs}, {z});
}

TEST_F(ExpandComplex, ExternStagesSeeComplexBuffers) {
  const HostFunction copy_and_count = [](List<View> in, List<View> out) {
    ASSERT_EQ(in[0].dtype(), Complex64);
    ASSERT_EQ(out[0].shape().size(), 1U);
    std::memcpy(out[0].data(), in[0].data(), in[0].size() * size_of(Complex64));
    auto* counts = static_cast<std::int16_t*>(out[1].data());
    std::iota(counts, counts + out[1].size(), std::int16_t{0});
  };
  expect_same_results(
      {{Z},
       extern_stage({compute({i}, Z(i) * Z(i), "squares")},
                    {placeholder({n}, Complex64, "copy"), placeholder({n}, Int16, "count")},
                    copy_and_count)},
      {z});
}

TEST_F(ExpandComplex, TheHighestRankStaysLegal) {
  test::Extents shape(max_rank, 1);
  shape.back() = 3;
  const Tensor X = placeholder({shape.begin(), shape.end()}, Complex64, "X");
  const Tensor Y =
      compute(X.shape(), [&](const std::vector<Expr>& at) { return X(at) * X(at); }, "Y");
  expect_same_results({{X}, {Y}}, {array_of(Complex64, shape, numbers_in(z))});
}

}  // namespace
}  // namespace texc
