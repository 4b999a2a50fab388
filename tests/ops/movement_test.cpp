// Operators that only move elements. Each input counts up from 0, so results show their source.

#include <limits>

#include "ir/stage.h"
#include "ops/reference.h"

namespace texc::test {
namespace {

Values counting(const Extents& shape, DType dtype = Int32) {
  double next = 0;
  return tabulated(dtype, shape, [&](const Index&) { return next++; });
}

Values ints(Extents shape, Numbers numbers) {
  return {Int32, std::move(shape), std::move(numbers)};
}

TEST(Reshaping, KeepsTheOrderOfElements) {
  const auto keeps = [](const char* op, const Extents& from, const Attributes& attributes,
                        const Extents& to) {
    return gives(op, {counting(from, Int16)}, attributes, counting(to, Int16));
  };
  EXPECT_TRUE(keeps("reshape", {2, 3, 4}, {{"", {4, 6}}}, {4, 6}));
  EXPECT_TRUE(keeps("reshape", {2, 12}, {{"", {2, -1, 1, 4}}}, {2, 3, 1, 4}));
  EXPECT_TRUE(keeps("reshape", {3, 1, 4, 5}, {{"", {12, 5}}}, {12, 5}));
  EXPECT_TRUE(keeps("reshape", {1, 1}, {{"", Shape{}}}, {}));
  EXPECT_TRUE(keeps("reshape", {2, 0}, {{"", {-1, 3}}}, {0, 3}));
  EXPECT_TRUE(keeps("flatten", {2, 3, 4}, {}, {2, 12}));
  EXPECT_TRUE(keeps("flatten", {2, 3}, {{"axis", 2}}, {6, 1}));
  EXPECT_TRUE(keeps("squeeze", {1, 3, 1, 2}, {}, {3, 2}));
  EXPECT_TRUE(keeps("squeeze", {1, 3, 1}, {{"axis", -1}}, {1, 3}));
  EXPECT_TRUE(keeps("unsqueeze", {3, 2}, {{"axis", {-1, 0}}}, {1, 3, 2, 1}));

  const Values x = counting({2, 3});
  EXPECT_EQ(refusal("reshape", {x}, {{"", {4, 2}}}),
            "reshape: A has 6 elements, but the shape holds 8");
  EXPECT_EQ(refusal("reshape", {x}, {{"", {4, -1}}}),
            "reshape: A has 6 elements, which is no multiple of 4");
  EXPECT_EQ(refusal("reshape", {x}, {{"", {-1, -1}}}), "reshape: only one extent may be -1");
  EXPECT_EQ(refusal("squeeze", {x}, {{"", 1}}),
            "squeeze: A has the extent 3 in dimension 1, not 1");
}

TEST(Reshaping, DividesOnlyWhereDimensionsMerge) {
  const Expr n = var("n");
  const Expr m = var("m");
  const Tensor x = placeholder({n, m, 12}, Float32, "X");
  const Tensor y = apply_operator("reshape", {x}, {{"shape", {n, -1, 3, 4}}})[0];
  EXPECT_TRUE(y.shape()[1].same_as(m));
  EXPECT_EQ(to_string(y.stage()->values[0]), "X[i, j, i2 * 4 + i3]");
}

TEST(Reshaping, TransposeBroadcastAndTile) {
  const Values x = counting({2, 3, 5}, Float16);
  EXPECT_TRUE(
      gives("transpose", {x}, {{"perm", {1, 2, 0}}},
            tabulated(Float16, {3, 5, 2}, [&](const Index& i) { return x({i[2], i[0], i[1]}); })));
  EXPECT_TRUE(gives("transpose", {counting({2, 3})}, {}, ints({3, 2}, {0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(
      gives("broadcast_to", {counting({2, 1})}, {{"", {1, 2, 2}}}, ints({1, 2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(
      gives("tile", {counting({2, 2})}, {{"", {1, 2}}}, ints({2, 4}, {0, 1, 0, 1, 2, 3, 2, 3})));
  EXPECT_EQ(refusal("transpose", {x}, {{"", {0, 1}}}),
            "transpose: perm names 2 dimensions, but A has 3");
}

TEST(Slicing, FollowsPython) {
  const auto slices = [](std::int64_t start, std::int64_t stop, std::int64_t step,
                         const Numbers& expected) {
    return gives("slice", {counting({7})}, {{"start", start}, {"stop", stop}, {"step", step}},
                 ints({std::ssize(expected)}, expected));
  };
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  EXPECT_TRUE(slices(1, -1, 2, {1, 3, 5}));
  EXPECT_TRUE(slices(-2, most, 1, {5, 6}));
  EXPECT_TRUE(slices(-99, 99, most, {0}));
  EXPECT_TRUE(slices(5, 2, 1, {}));
  EXPECT_TRUE(slices(99, -most - 1, -3, {6, 3, 0}));
  EXPECT_TRUE(slices(-2, 0, -2, {5, 3, 1}));
  EXPECT_TRUE(gives("slice", {counting({2, 3})}, {{"", {1, 1}}, {"", {3, 2}}, {"axis", {-1, 0}}},
                    ints({1, 2}, {4, 5})));
  EXPECT_EQ(refusal("slice", {counting({7})}, {{"", 0}, {"", 1}, {"step", 0}}),
            "slice: a step cannot be 0");
}

TEST(Slicing, ConcatKeepsTheOrderOfHundredsOfParts) {
  std::vector<Values> parts;
  double next = 0;
  for (int i = 0; i < 300; ++i)
    parts.push_back(tabulated(Int32, {i % 3}, [&](const Index&) { return next++; }));
  EXPECT_TRUE(gives("concat", parts, {}, counting({300})));
}

TEST(Slicing, SplitAndConcatUndoEachOther) {
  const std::vector<Values> parts{ints({2, 1}, {0, 3}), ints({2, 0}, {}),
                                  ints({2, 2}, {1, 2, 4, 5})};
  EXPECT_TRUE(gives("split", {counting({2, 3})}, {{"sizes", {1, 0, 2}}, {"axis", 1}}, parts));
  EXPECT_TRUE(gives("concat", parts, {{"axis", -1}}, counting({2, 3})));
  EXPECT_EQ(refusal("concat", {counting({2, 2}), counting({2, 3})}),
            "concat: A has the extent 2 in dimension 1, but B has 3 in dimension 1");
  EXPECT_EQ(refusal("split", {counting({4})}, {{"", {1, 2}}}),
            "split: the sizes add up to 3, but A has 4 in dimension 0");
}

TEST(Slicing, PadModes) {
  const auto pads = [](const char* mode, int before, int after, const Numbers& expected) {
    return gives("pad", {counting({1, 3})},
                 {{"", before}, {"", after}, {"mode", mode}, {"value", 9}},
                 ints({1, std::ssize(expected)}, expected));
  };
  EXPECT_TRUE(pads("constant", 1, 2, {9, 0, 1, 2, 9, 9}));
  EXPECT_TRUE(pads("constant", -1, 1, {1, 2, 9}));
  EXPECT_TRUE(pads("edge", 2, 1, {0, 0, 0, 1, 2, 2}));
  EXPECT_TRUE(pads("reflect", 3, 3, {1, 2, 1, 0, 1, 2, 1, 0, 1}));
  EXPECT_TRUE(pads("reflect", 2, 2, {2, 1, 0, 1, 2, 1, 0}));
  EXPECT_TRUE(pads("reflect", -1, 2, {1, 2, 1, 0}));
  EXPECT_TRUE(pads("wrap", 4, 1, {2, 0, 1, 2, 0, 1, 2, 0}));
  EXPECT_TRUE(
      gives("pad", {counting({2}), ints({}, {7})}, {{"", 1}, {"", 0}}, ints({3}, {7, 0, 1})));
}

TEST(Slicing, Triangles) {
  const Values x = ints({2, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_TRUE(gives("tril", {x}, {}, ints({2, 3}, {1, 0, 0, 4, 5, 0})));
  EXPECT_TRUE(gives("triu", {x}, {{"", 2}}, ints({2, 3}, {0, 0, 3, 0, 0, 0})));
  EXPECT_TRUE(gives("tril", {x, ints({}, {-1})}, {}, ints({2, 3}, {0, 0, 0, 4, 0, 0})));
  EXPECT_EQ(refusal("triu", {x, x}), "triu: B must have one element");
}

TEST(Gather, SlicesElementsAndCoordinates) {
  const Values x = counting({2, 3, 2}, Float32);
  const Values picks{Int64, {2, 2}, {2, 0, 1, 1}};
  EXPECT_TRUE(gives("gather", {x, picks}, {{"axis", 1}},
                    tabulated(Float32, {2, 2, 2, 2}, [&](const Index& i) {
                      return x({i[0], static_cast<std::int64_t>(picks({i[1], i[2]})), i[3]});
                    })));
  EXPECT_TRUE(gives("gather", {counting({3}), ints({}, {2})}, {}, ints({}, {2})));
  EXPECT_TRUE(gives("gather_elements", {counting({2, 3}), picks}, {{"axis", 1}},
                    ints({2, 2}, {2, 0, 4, 4})));
  EXPECT_TRUE(gives("gather_nd", {x, ints({2, 2}, {1, 2, 0, 1})}, {},
                    Values{Float32, {2, 2}, {10, 11, 2, 3}}));
  EXPECT_TRUE(gives("gather_nd", {x, ints({2, 1}, {2, 0})}, {{"batch_dims", 1}},
                    Values{Float32, {2, 2}, {4, 5, 6, 7}}));
  EXPECT_EQ(refusal("gather", {x, ints({2}, {0, -1})}),
            "Y reads A at index -1 in dimension 0, whose extent is 2");
  EXPECT_EQ(refusal("gather", {x, x}), "gather: B must be of an integer type, but is float32");
}

TEST(Gather, FromTheEnd) {
  const Attributes from_end{{"from_end", true}};
  const Values picks = ints({2}, {-1, -3});
  EXPECT_TRUE(gives("gather", {counting({3}), picks}, from_end, ints({2}, {2, 0})));
  EXPECT_TRUE(gives("gather_elements", {counting({3}), picks}, from_end, ints({2}, {2, 0})));
  EXPECT_TRUE(gives("gather_nd", {counting({2, 4}), picks}, from_end, ints({}, {5})));
  EXPECT_EQ(refusal("gather", {counting({2}), picks}, from_end),
            "Y reads A at index -3 in dimension 0, whose extent is 2");
}

}  // namespace
}  // namespace texc::test
