#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/arrays.h"
#include "texc/texc.h"

namespace texc {
namespace {

using test::array_of;
using test::error_of;
using test::Numbers;
using test::numbers_in;

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// `f` of the elements of a vector.
Numbers mapped(DType dtype, const Numbers& data, const std::function<Expr(Expr)>& f) {
  const Tensor A = placeholder({data.size()}, dtype, "A");
  const Tensor B = compute(A.shape(), [&](const Expr& i) { return f(A(i)); }, "B");
  return numbers_in(interpret({A}, {B}, {array_of(dtype, {std::ssize(data)}, data)})[0]);
}

/// `f` of a vector and an axis over it.
double reduced(DType dtype, const Numbers& data, const std::function<Expr(Expr, Axis)>& f) {
  const Tensor A = placeholder({var("n")}, dtype, "A");
  const Axis k = reduce_axis(0, A.shape()[0]);
  const Tensor B = compute(std::vector<Axis>{}, f(A(k), k), "B");
  return numbers_in(interpret({A}, {B}, {array_of(dtype, {std::ssize(data)}, data)})[0])[0];
}

TEST(Interpreter, IntegersWrapAndRoundDown) {
  EXPECT_EQ(mapped(Int8, {127, -128}, [](const Expr& x) { return x + 1; }), (Numbers{-128, -127}));
  EXPECT_EQ(mapped(UInt8, {0, 200}, [](const Expr& x) { return x - 1; }), (Numbers{255, 199}));
  EXPECT_EQ(mapped(Int8, {-128, -3}, [](const Expr& x) { return abs(x); }), (Numbers{-128, 3}));
  EXPECT_EQ(mapped(Int32, {2, -2, 0}, [](const Expr& x) { return floordiv(-7, x); }),
            (Numbers{-4, 3, 0}));
  EXPECT_EQ(mapped(Int32, {2, -2, 0}, [](const Expr& x) { return 7 % x; }), (Numbers{1, -1, 0}));
  EXPECT_EQ(mapped(Int64, {-1}, [](const Expr& x) { return floordiv(min_value(Int64), x); }),
            Numbers{-0x1p63});
  EXPECT_EQ(mapped(UInt64, {0, 3}, [](const Expr& x) { return x - 1 > 5; }), (Numbers{1, 0}));
  EXPECT_EQ(mapped(Int16, {1, 16, -1}, [](const Expr& x) { return -8 >> x; }),
            (Numbers{-4, -1, -1}));
}

TEST(Interpreter, CastsTruncateAndSaturate) {
  const Numbers data{-1.9, 300.5, -inf, inf, nan};
  const auto to = [&](DType dtype) {
    return mapped(Float32, data, [&](const Expr& x) { return cast(x, dtype); });
  };
  EXPECT_EQ(to(Int8), (Numbers{-1, 127, -128, 127, 0}));
  EXPECT_EQ(to(UInt8), (Numbers{0, 255, 0, 255, 0}));
  EXPECT_EQ(to(Int64), (Numbers{-1, 300, -0x1p63, 0x1p63, 0}));
  EXPECT_EQ(to(Bool), (Numbers{1, 1, 1, 1, 1}));
}

TEST(Interpreter, EachOperationRoundsToItsType) {
  const auto there_and_back = [](const Expr& x) { return x + 1 - x; };
  EXPECT_EQ(mapped(Float16, {2048}, there_and_back), Numbers{0});
  EXPECT_EQ(mapped(BFloat16, {256}, there_and_back), Numbers{0});
  EXPECT_EQ(mapped(Float32, {0x1p24}, there_and_back), Numbers{0});
  EXPECT_EQ(mapped(Float64, {0x1p24}, there_and_back), Numbers{1});
  EXPECT_EQ(mapped(Float32, {0.5, 1.5, 2.5}, [](const Expr& x) { return round(x); }),
            (Numbers{0, 2, 2}));
}

TEST(Interpreter, FloatSumsAccumulateInFloat64) {
  const auto total = [](const Expr& x, const Axis& k) { return sum(x, k); };
  EXPECT_EQ(reduced(Float32, {0x1p24, 1, 1, -0x1p24}, total), 2);
  EXPECT_EQ(reduced(Float16, Numbers(4096, 1), total), 4096);
}

TEST(Interpreter, ExtremesPassNanOnAndKeepTheFirst) {
  const auto greatest = [](const Expr& x, const Axis& k) { return max(x, k); };
  const auto place = [](const Expr& x, const Axis& k) { return argmax(x, k); };
  EXPECT_TRUE(std::isnan(reduced(Float32, {1, nan, 3}, greatest)));
  EXPECT_EQ(reduced(Float32, {}, greatest), -inf);
  EXPECT_EQ(reduced(Float32, {1, 3, 3}, place), 1);
  EXPECT_EQ(reduced(Float32, {9, nan, nan}, place), 1);
  EXPECT_EQ(reduced(Float32, {-inf, -inf}, place), 0);
  EXPECT_EQ(reduced(Float32, {}, place), -1);
}

TEST(Interpreter, OneAxisServesNestedReductions) {
  // The inner sum is 6 whatever the outer k; the second x belongs to the outer k again.
  EXPECT_EQ(reduced(Int32, {1, 2, 3},
                    [](const Expr& x, const Axis& k) { return sum(x * sum(x, k) + x, k); }),
            42);
  EXPECT_EQ(reduced(Int64, {1, 2, 3},
                    [](const Expr& x, const Axis& k) {
                      const Axis below = reduce_axis(0, k);
                      return sum(sum(x + below, below), k) + max(x, k, x < 3);
                    }),
            11);
}

TEST(Interpreter, SharedSubexpressionsAreEvaluatedOnce) {
  const auto doubling = [](Expr x) {
    for (int i = 0; i < 200; ++i) x = select(x > 0, x + x, x);
    return x;
  };
  EXPECT_EQ(mapped(Float64, {1, -1}, doubling), (Numbers{0x1p200, -1}));
}

TEST(Interpreter, GuardsCountOnlyWhatTheyChoose) {
  const Tensor A = placeholder({3}, Int32, "A");
  const Axis k = reduce_axis(-2, 9);
  const auto run = [&](const std::function<Expr(Expr)>& body) {
    return numbers_in(
        interpret({A}, {compute({3}, body, "B")}, {array_of(Int32, {3}, {4, 5, 6})})[0]);
  };
  EXPECT_EQ(run([&](const Expr& i) { return select(i < 2, A(i + 1), 0); }), (Numbers{5, 6, 0}));
  EXPECT_EQ(run([&](const Expr& i) { return i == 0 || A(i - 1) > 4; }), (Numbers{1, 0, 1}));
  EXPECT_EQ(run([&](const Expr& i) { return sum(A(k), k, k >= 0 && k <= i); }),
            (Numbers{4, 9, 15}));
  EXPECT_EQ(error_of([&] { run([&](const Expr& i) { return A(i + 2); }); }),
            "B reads A at index 3 in dimension 0, whose extent is 3");
}

TEST(Interpreter, ScatterCombinesInOrderAndNamesABadPosition) {
  const Tensor base = placeholder({2}, Int32, "base");
  const Tensor ids = placeholder({3}, Int32, "ids");
  const Axis e = axis(3, "e");
  const Reducer last = comm_reducer(
      [](const Expr& a, const Expr& b) { return select(b == 0, a, b); }, [](DType) { return 0; });
  const Tensor S = scatter(base, {ids(e)}, cast(e + 1, Int32), e, last, "S", ids(e) != -1);
  const auto run = [&](const Numbers& where) {
    return numbers_in(interpret({base, ids}, {S},
                                {array_of(Int32, {2}, {7, 8}), array_of(Int32, {3}, where)})[0]);
  };
  EXPECT_EQ(run({0, 0, -1}), (Numbers{2, 8}));
  EXPECT_EQ(error_of([&] { run({0, 41, 1}); }),
            "the update at position [1] writes S at index 41 in dimension 0, whose extent is 2");
}

TEST(Interpreter, ScanRunsAlongAnyDimension) {
  const Tensor A = placeholder({2, 3}, Float16, "A");
  const std::vector<Axis> axes = axes_of(A.shape());
  const Expr x = A(axes[0], axes[1]);
  const std::vector<Array> results =
      interpret({A}, {scan(axes, x, axes[0], sum), scan(axes, x, axes[1], prod)},
                {array_of(Float16, {2, 3}, {1, 2, 3, 4, 5, 6})});
  EXPECT_EQ(numbers_in(results[0]), (Numbers{1, 2, 3, 5, 7, 9}));
  EXPECT_EQ(numbers_in(results[1]), (Numbers{1, 2, 6, 4, 20, 120}));
}

TEST(Interpreter, ComplexArithmetic) {
  const Tensor Z = placeholder({2}, Complex64, "Z");
  const Tensor R = compute({3}, [&](const Expr& i) {
    return select(i == 0, Z(0) * Z(1), select(i == 1, Z(0) / Z(1), conj(Z(0)) + abs(Z(0))));
  });
  EXPECT_EQ(numbers_in(interpret({Z}, {R}, {array_of(Complex64, {2}, {3, 4, 0, 2})})[0]),
            (Numbers{-8, 6, 2, -1.5, 8, -4}));
}

TEST(Interpreter, ExternStagesConstantsAndStridedInputs) {
  const Tensor A = placeholder({2}, Float64, "A");
  const Tensor K = constant(array_of(Float64, {2}, {10, 20}));
  const Tensor S = extern_stage({A, K}, {A}, [](List<View> in, List<View> out) {
    const Numbers a = numbers_in(in[0]);
    const Numbers k = numbers_in(in[1]);
    for (int i = 0; i < 2; ++i) static_cast<double*>(out[0].data())[i] = a[i] + k[i];
  })[0];
  const Numbers data{1, 2, 3};
  const std::vector<Array> results = interpret({A}, {S, A}, {view(&data[2], {2}, {-2})});
  EXPECT_EQ(numbers_in(results[0]), (Numbers{13, 21}));
  EXPECT_EQ(numbers_in(results[1]), (Numbers{3, 1}));
}

}  // namespace
}  // namespace texc
