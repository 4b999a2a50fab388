#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/reference.h"

namespace texc::test {
namespace {

using Fold = std::function<double(const Numbers&)>;

double sum_of(const Numbers& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double product_of(const Numbers& x) {
  return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
}
double least_of(const Numbers& x) { return x.empty() ? INFINITY : std::ranges::min(x); }
double greatest_of(const Numbers& x) { return x.empty() ? -INFINITY : std::ranges::max(x); }

Fold mean_for(DType dtype) {
  return [dtype](const Numbers& x) {
    const double mean = x.empty() ? 0 : sum_of(x) / static_cast<double>(x.size());
    return is_integer(dtype) ? std::floor(mean) : mean;
  };
}

/// Row 1 is dropped, and segments 2 and 4 are empty.
Values some_ids(DType dtype) { return {dtype, {2, 3}, {3, -1, 0, 3, 1, 3}}; }

Values by_segment(const Values& data, const Values& ids, const Fold& fold) {
  return tabulated(data.dtype, {5, data.shape[2]}, [&](const Index& i) {
    Numbers members;
    for_each_index(ids.shape, [&](const Index& e) {
      if (ids(e) == static_cast<double>(i[0])) members.push_back(data({e[0], e[1], i[1]}));
    });
    return fold(members);
  });
}

TEST(Segments, SumInEveryRealType) {
  for (const DType dtype : {Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16,
                            BFloat16, Float32, Float64}) {
    const Values data = random_values(dtype, {2, 3, 19});
    const Values ids = some_ids(is_float(dtype) ? Int32 : Int64);
    EXPECT_TRUE(
        gives("unsorted_segment_sum", {data, ids}, {{"", 5}}, by_segment(data, ids, sum_of)));
  }
}

TEST(Segments, OtherReducers) {
  for (const DType dtype : {Int8, UInt32, BFloat16, Float32}) {
    const Values data = random_values(dtype, {2, 3, 5}, -4, 4);
    const Values ids = some_ids(Int32);
    const auto check = [&](const char* op, const Fold& fold) {
      EXPECT_TRUE(gives(op, {data, ids}, {{"num_segments", 5}}, by_segment(data, ids, fold)));
    };
    check("unsorted_segment_prod", product_of);
    check("unsorted_segment_min", least_of);
    check("unsorted_segment_max", greatest_of);
    check("unsorted_segment_mean", mean_for(dtype));
  }
}

TEST(Segments, ComplexNumbers) {
  const Values ids{Int32, {3}, {0, 2, 0}};
  for (const DType dtype : {Complex64, Complex128}) {
    const Values z{dtype, {3}, {1, 2, 5, 6, 3, -4}};
    EXPECT_TRUE(gives("unsorted_segment_sum", {z, ids}, {{"", 3}},
                      Values{dtype, {3}, {4, -2, 0, 0, 5, 6}}));
    EXPECT_TRUE(gives("unsorted_segment_prod", {z, ids}, {{"", 3}},
                      Values{dtype, {3}, {11, 2, 1, 0, 5, 6}}));
    EXPECT_TRUE(gives("unsorted_segment_mean", {z, ids}, {{"", 3}},
                      Values{dtype, {3}, {2, -1, 0, 0, 5, 6}}));
  }
  EXPECT_EQ(refusal("unsorted_segment_max", {{Complex64, {3}, Numbers(6)}, ids}, {{"", 3}}),
            "unsorted_segment_max: A must be of a type with an order, but is complex64");
}

TEST(Segments, EdgeCases) {
  const Values data{Float32, {3}, {1, 2, 4}};
  const Values ones{Float16, {4096}, Numbers(4096, 1)};
  EXPECT_TRUE(gives("segment_sum", {data, {Int32, {3}, {0, 0, 2}}}, {{"", 3}},
                    Values{Float32, {3}, {3, 0, 4}}));
  EXPECT_TRUE(gives("unsorted_segment_sum", {data, {Int32, {}, {1}}}, {{"", 2}},
                    Values{Float32, {2, 3}, {0, 0, 0, 1, 2, 4}}));
  EXPECT_TRUE(gives("unsorted_segment_sum", {ones, ones.as(Int32)}, {{"", 2}},
                    Values{Float16, {2}, {0, 4096}}));
  EXPECT_EQ(refusal("unsorted_segment_sum", {data, {Int32, {2}, {0, 0}}}, {{"", 3}}),
            "unsorted_segment_sum: A has the extent 3 in dimension 0, but B has 2 in dimension 0");
  EXPECT_EQ(refusal("unsorted_segment_sum", {data, {Int32, {3}, {0, 41, 0}}}, {{"", 3}}),
            "the update at position [1] writes Y at index 41 in dimension 0, whose extent is 3");
  EXPECT_EQ(refusal("unsorted_segment_sum", {data, data.as(Int32)}, {{"", -1}}),
            "unsorted_segment_sum: num_segments cannot be negative, but is -1");
}

TEST(IndexAdd, AddsWholeSlices) {
  for (const DType dtype : {Float32, Float16, Int64}) {
    const Values base = random_values(dtype, {5, 7});
    const Values indices = random_values(Int32, {2, 3}, 0, 4);
    const Values updates = random_values(dtype, {2, 3, 7});
    const Values sums = by_segment(updates, indices, sum_of);
    EXPECT_TRUE(
        gives("index_add", {base, indices, updates}, {},
              tabulated(dtype, base.shape, [&](const Index& i) { return base(i) + sums(i); })));
  }
  EXPECT_EQ(
      refusal("index_add",
              {random_values(Float32, {5, 2}), {Int32, {1}, {0}}, random_values(Float32, {1, 3})}),
      "index_add: C has the extent 3 in dimension 1, but A has 2 in dimension 1");
}

TEST(ScatterReduce, AlongEachDimension) {
  const std::vector<std::pair<const char*, Fold>> reducers{{"sum", sum_of},
                                                           {"prod", product_of},
                                                           {"amin", least_of},
                                                           {"amax", greatest_of},
                                                           {"mean", mean_for(Float32)}};
  int turn = 0;
  for (const auto& [reduce, fold] : reducers) {
    for (const bool include_self : {true, false}) {
      const int dim = turn++ % 3;
      const Values base = random_values(Float32, {3, 4, 5});
      const Values index = random_values(Int64, {2, 3, 4}, 0, 2);
      const Values src = random_values(Float32, {2, 4, 6});
      const auto expected = [&](const Fold& f, bool with_base) {
        return tabulated(Float32, base.shape, [&](const Index& i) {
          Numbers members(with_base ? 1 : 0, base(i));
          for_each_index(index.shape, [&](const Index& e) {
            Index to = e;
            to[dim] = static_cast<std::int64_t>(index(e));
            if (to == i) members.push_back(src(e));
          });
          return members.empty() ? base(i) : f(members);
        });
      };
      EXPECT_TRUE(gives("scatter_reduce", {base, index, src},
                        {{"", dim}, {"", reduce}, {"include_self", include_self}},
                        expected(fold, include_self)));
      if (turn > 3) continue;
      EXPECT_TRUE(
          gives("scatter_add", {base, index, src}, {{"dim", dim - 3}}, expected(sum_of, true)));
    }
  }
}

TEST(ScatterAdd, EmptyAndOversizedIndices) {
  const Values base = random_values(Float32, {2, 3});
  EXPECT_TRUE(gives("scatter_add", {base, {Int64, {0, 9}, {}}, base}, {{"dim", 0}}, base));
  EXPECT_TRUE(gives("scatter_add", {base, {Int64, {0}, {}}, base}, {{"dim", 0}}, base));
  EXPECT_EQ(refusal("scatter_add", {base, {Int64, {3, 1}, {0, 0, 0}}, base}, {{"dim", 0}}),
            "scatter_add: B has the extent 3 in dimension 0, but C has only 2");
  EXPECT_EQ(refusal("scatter_add", {base, {Int64, {2}, {0, 0}}, base}, {{"dim", 0}}),
            "scatter_add: A, B and C must have equally many dimensions, but have 2, 1 and 2");
}

TEST(ScatterReduce, TheLastUpdateMayWin) {
  const Values base{Float16, {2, 2}, {1, 2, 3, 4}};
  EXPECT_TRUE(gives(
      "scatter_reduce", {base, {Int64, {3, 1}, {-1, 0, 1}}, {Float16, {3, 1}, {7, 8, 9}}},
      {{"dim", 0}, {"reduce", "last"}, {"from_end", true}}, Values{Float16, {2, 2}, {8, 2, 9, 4}}));
}

TEST(ScatterNd, SlicesAndElements) {
  const Values base{Int32, {3, 2}, {1, 2, 3, 4, 5, 6}};
  const Values rows{Int64, {3, 1}, {2, 0, 2}};
  const Values slices{Int32, {3, 2}, {10, 20, 30, 40, 50, 60}};
  EXPECT_TRUE(
      gives("scatter_nd", {base, rows, slices}, {}, Values{Int32, {3, 2}, {30, 40, 3, 4, 50, 60}}));
  EXPECT_TRUE(gives("scatter_nd", {base, rows, slices}, {{"", "sum"}},
                    Values{Int32, {3, 2}, {31, 42, 3, 4, 65, 86}}));
  EXPECT_TRUE(gives("scatter_nd", {base, {Int32, {2}, {-2, 1}}, {Int32, {}, {8}}},
                    {{"", "mean"}, {"from_end", true}}, Values{Int32, {3, 2}, {1, 2, 3, 6, 5, 6}}));
  EXPECT_EQ(refusal("scatter_nd", {base, rows, rows.as(Int32)}),
            "scatter_nd: C has the extent 1 in dimension 1, but A has 2 in dimension 1");
}

}  // namespace
}  // namespace texc::test
