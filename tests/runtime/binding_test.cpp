#include "runtime/binding.h"

#include <gtest/gtest.h>

#include "driver/signature_of.h"
#include "support/arrays.h"
#include "texc/texc.h"

namespace texc {
namespace {

using runtime::Binding;
using runtime::Signature;
using test::error_of;
using test::Extents;
using Views = std::vector<View>;

/// A program with inputs A, B and so on of the given shapes, and an output Y.
Signature signature(const std::vector<Shape>& shapes, const Shape& result = {},
                    const Sizes& compiled_in = {}) {
  std::vector<Tensor> inputs;
  for (const Shape& shape : shapes) {
    inputs.push_back(placeholder(shape, Float32, std::string(1, "ABC"[inputs.size()])));
  }
  return driver::signature_of(ir::Graph(inputs, {compute(axes_of(result), 0.0, "Y")}), compiled_in);
}

/// Binding reads no elements, so one address serves for any shape.
View shaped(const Extents& shape) {
  static float somewhere = 0;
  return view(&somewhere, shape);
}

Sizes solved(const Signature& signature, const std::vector<Extents>& shapes,
             const Sizes& given = {}) {
  Views views;
  for (const Extents& shape : shapes) views.push_back(shaped(shape));
  return Binding(signature, views, given).named_sizes();
}

class Arguments : public testing::Test {
 protected:
  Expr n = var("n");
  Expr m = var("m");
  Expr t = var("t");
};

TEST_F(Arguments, SolveFormulasInAnyOrder) {
  EXPECT_EQ(solved(signature({{2 * t + 3}}), {{9}}), (Sizes{{"t", 3}}));
  EXPECT_EQ(solved(signature({{n * m}, {n + 1}}), {{12}, {4}}), (Sizes{{"m", 4}, {"n", 3}}));
  EXPECT_EQ(solved(signature({{m + t, n + m}, {n}}), {{9, 5}, {1}}),
            (Sizes{{"m", 4}, {"n", 1}, {"t", 5}}));
  EXPECT_EQ(solved(signature({{10 - (n + 2 * n)}}), {{4}}), (Sizes{{"n", 2}}));
  EXPECT_EQ(solved(signature({{floordiv(n, 2) + m}, {n}}), {{5}, {7}}),
            (Sizes{{"m", 2}, {"n", 7}}));
  EXPECT_EQ(solved(signature({{n + m}}), {{5}}, {{"m", 2}}), (Sizes{{"m", 2}, {"n", 3}}));
  EXPECT_EQ(solved(signature({{n + m}}, {}, {{"n", 5}}), {{5}}), (Sizes{{"m", 0}, {"n", 5}}));
}

TEST_F(Arguments, AnOutputGivesASize) {
  const Array y(Float32, {8});
  EXPECT_EQ(Binding(signature({}, {2 * t}), {}, Views{y}, {}).sizes()[0], 4);
  EXPECT_EQ(error_of([&] { solved(signature({}, {t}), {}); }),
            "the arguments do not decide the size t");
  EXPECT_EQ(error_of([&] { solved(signature({{n, n * m}}), {{0, 0}}); }),
            "the arguments do not decide the size m");
}

TEST_F(Arguments, SizesMustAgree) {
  EXPECT_EQ(
      error_of([&] { solved(signature({{n}, {n + 1}}), {{3}, {5}}); }),
      "B has the extent 5 in dimension 0, but must have 4: its shape is [n + 1], where n is 3 "
      "(from A)");
  EXPECT_EQ(error_of([&] { solved(signature({{n}}, {}, {{"n", 2}}), {{3}}); }),
            "A has the extent 3 in dimension 0, but must have 2: its shape is [n], where n is 2 "
            "(compiled in)");
  for (const std::int64_t extent : {1, 8}) {
    EXPECT_EQ(
        error_of([&] { solved(signature({{2 * t + 3}}), {{extent}}); }),
        fmt::format("A has the extent {} in dimension 0, which no value of t gives: its shape "
                    "is [2 * t + 3]",
                    extent));
  }
}

TEST_F(Arguments, GivenSizesAreChecked) {
  const Signature fixed = signature({{n}}, {}, {{"n", 2}});
  EXPECT_EQ(error_of([&] { solved(fixed, {{2}}, {{"n", 3}}); }),
            "the size n is given as 3, but the kernel is compiled for 2");
  EXPECT_EQ(error_of([&] { solved(fixed, {{2}}, {{"k", 3}}); }),
            "the program has no size called k");
  EXPECT_EQ(error_of([&] { signature({{n}}, {}, {{"n", -1}}); }),
            "the size n is given as -1, but a size cannot be negative");
}

TEST_F(Arguments, ExtentsMustBeInRange) {
  EXPECT_EQ(error_of([&] { solved(signature({{n}}, {n - 2}), {{1}}); }),
            "Y has the negative extent n - 2 = -1, where n is 1 (from A)");
  EXPECT_EQ(error_of([&] { solved(signature({}, {n * n}), {}, {{"n", 1LL << 32}}); }),
            "an extent overflows int64, where n is 4294967296 (as given)");
}

TEST_F(Arguments, EachPropertyOfAViewIsChecked) {
  const Signature one = signature({{n}});
  std::array<float, 4> data{};
  const auto error = [&](const Views& views) { return error_of([&] { Binding(one, views, {}); }); };
  EXPECT_EQ(error({}), "the program has 1 input (A), but is given 0");
  EXPECT_EQ(error({View(data.data(), Int32, {4})}), "A must be float32, but is int32");
  EXPECT_EQ(error({shaped({2, 2})}), "A must have 1 dimension, [n], but has 2, [2, 2]");
  EXPECT_EQ(error({View(data.data(), Float32, {4}, {}, Device::Cuda)}),
            "A is on CUDA, but the kernel runs on the CPU");
  EXPECT_EQ(error({view<float>(nullptr, {4})}), "A has the shape [4], but its data is null");
  EXPECT_EQ(error({view<float>(nullptr, {0})}), "no error");
  EXPECT_EQ(error({View(reinterpret_cast<char*>(data.data()) + 1, Float32, {2})}),
            "the address of A is not a multiple of 4, as float32 needs");
  EXPECT_EQ(error({view(data.data(), {4}, {1LL << 62})}),
            "the strides of A reach beyond the address space");
}

TEST_F(Arguments, OutputsMustBeWritableAndApart) {
  Signature copy = signature({{n}}, {n});
  std::array<float, 8> data{};
  const auto error = [&](const View& in, const View& out) {
    return error_of([&] { Binding(copy, Views{in}, Views{out}, {}); });
  };
  const View front = view(data.data(), {4});
  EXPECT_EQ(error(front, view(&std::as_const(data)[4], {4})), "the output Y is read-only");
  EXPECT_EQ(error(front, view(&data[4], {4})), "no error");
  EXPECT_EQ(error(view(data.data(), {4}, {2}), view(&data[1], {4}, {2})), "no error");
  EXPECT_EQ(error(front, view(&data[4], {4}, {0})),
            "the strides of the output Y put several elements at one address");
  EXPECT_EQ(error(front, front), "the output Y overlaps the input A");
  copy.in_place = {{0, 0}};
  EXPECT_EQ(error(front, front), "no error");
  EXPECT_EQ(error(front, view(&data[3], {4})), "the output Y overlaps the input A");

  copy.outputs.push_back({"Z", Float32, copy.outputs[0].shape});
  const View back = view(&data[4], {4});
  EXPECT_EQ(error_of([&] { Binding(copy, Views{front}, Views{back, back}, {}); }),
            "the outputs Y and Z overlap");
}

}  // namespace
}  // namespace texc
