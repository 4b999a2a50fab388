#include <cmath>

#include "ops/reference.h"

namespace texc::test {
namespace {

struct Geometry {
  Extents input;  ///< The spatial extents.
  Extents taps;
  Extents output;
  Extents stride;
  Extents dilation;
  Extents padding;  ///< All beginnings, then all ends.

  Attributes attributes(Attributes more) const {
    more.insert(more.end(), {{"stride", stride}, {"dilation", dilation}, {"padding", padding}});
    return more;
  }

  /// Where a tap of the window at `at` falls; `at` starts with a batch and a channel.
  Index source(Index at, const Index& tap) const {
    for (std::size_t d = 0; d < tap.size(); ++d) {
      at[d + 2] = at[d + 2] * stride[d] + tap[d] * dilation[d] - padding[d];
    }
    return at;
  }

  bool contains(const Index& at, bool with_padding = false) const {
    for (std::size_t d = 0; d < input.size(); ++d) {
      if (at[d + 2] < (with_padding ? -padding[d] : 0)) return false;
      if (at[d + 2] >= input[d] + (with_padding ? padding[input.size() + d] : 0)) return false;
    }
    return true;
  }
};

Extents with_channels(std::int64_t first, std::int64_t second, Extents rest) {
  rest.insert(rest.begin(), {first, second});
  return rest;
}

std::vector<Geometry> geometries() {
  return {
      {{5, 7}, {3, 3}, {5, 7}, {1, 1}, {1, 1}, {1, 1, 1, 1}},
      {{8, 9}, {3, 2}, {4, 3}, {2, 3}, {1, 2}, {1, 0, 1, 1}},
      {{11}, {4}, {4}, {2}, {1}, {0, 0}},
      {{3, 4, 2}, {2, 1, 2}, {2, 4, 2}, {1, 1, 1}, {1, 1, 1}, {0, 0, 0, 0, 0, 1}},
  };
}

/// A convolution and its transpose pair up the same elements.
TEST(Convolution, BothDirections) {
  struct Channels {
    DType dtype;
    std::int64_t groups, in, out;  ///< Within a group.
  };
  const std::vector<Channels> variants{
      {Float32, 1, 3, 5}, {Float16, 2, 2, 3}, {Int32, 3, 1, 1}, {Float64, 2, 1, 2}};
  std::size_t turn = 0;
  for (const Geometry& g : geometries()) {
    const Channels c = variants[turn++];
    const Values x = random_values(c.dtype, with_channels(2, c.groups * c.in, g.input));
    const Values y = random_values(c.dtype, with_channels(2, c.groups * c.out, g.output));
    const Values weight = random_values(c.dtype, with_channels(c.groups * c.out, c.in, g.taps));
    const Values bias = random_values(c.dtype, {c.groups * c.out});
    Values forward = tabulated(c.dtype, y.shape, [&](const Index& i) { return bias({i[1]}); });
    Values backward = tabulated(c.dtype, x.shape, [](const Index&) { return 0; });
    for_each_index(y.shape, [&](const Index& i) {
      for_each_index(g.taps, [&](const Index& tap) {
        Index from = g.source(i, tap);
        for (std::int64_t k = 0; k < c.in && g.contains(from); ++k) {
          from[1] = i[1] / c.out * c.in + k;
          forward[i] += x(from) * weight(with_channels(i[1], k, tap));
          backward[from] += y(i) * weight(with_channels(i[1], k, tap));
        }
      });
    });
    EXPECT_TRUE(gives("conv", {x, weight, bias}, g.attributes({{"groups", c.groups}}), forward));

    Extents extra;
    for (std::size_t d = 0; d < g.input.size(); ++d) {
      const std::int64_t room = g.input[d] + g.padding[d] + g.padding[g.input.size() + d];
      extra.push_back((room - (g.taps[d] - 1) * g.dilation[d] - 1) % g.stride[d]);
    }
    EXPECT_TRUE(gives("conv_transpose", {y, weight},
                      g.attributes({{"groups", c.groups}, {"output_padding", extra}}), backward));
  }
}

TEST(Convolution, RefusesWhatDoesNotFit) {
  const Values x = random_values(Float32, {1, 4, 2});
  const auto error = [&](const Extents& weight, const Attributes& attributes = {}) {
    return refusal("conv", {x, random_values(Float32, weight)}, attributes);
  };
  EXPECT_EQ(error({2, 3, 1}), "conv: A has 4 channels, but B takes 3");
  EXPECT_EQ(error({2, 4, 3}),
            "conv: the window spans 3, but A has only 2 in dimension 2, with padding");
  EXPECT_EQ(error({3, 2, 1}, {{"groups", 2}}),
            "conv: 2 groups do not divide the first extent of B, 3");
  EXPECT_EQ(error({2, 4, 1}, {{"stride", 0}}), "conv: stride must be at least 1, but is 0");
  EXPECT_EQ(error({2, 4, 1}, {{"padding", {1, 1, 1}}}),
            "conv: padding has 3 values, but the input has 1 spatial dimension");
}

void check_pools(const Geometry& g, bool ceil_mode, DType dtype) {
  const Values x = random_values(dtype, with_channels(2, 3, g.input), -4, -1);
  const Extents shape = with_channels(2, 3, g.output);
  Attributes attributes = g.attributes({{"kernel", g.taps}, {"ceil_mode", ceil_mode}});
  const auto sample = [&](const Index& i, const Index& tap, double outside) {
    return g.contains(g.source(i, tap)) ? x(g.source(i, tap)) : outside;
  };
  EXPECT_TRUE(gives("max_pool", {x}, attributes, tabulated(dtype, shape, [&](const Index& i) {
                      double greatest = -9;
                      for_each_index(g.taps, [&](const Index& tap) {
                        greatest = std::max(greatest, sample(i, tap, -9));
                      });
                      return greatest;
                    })));
  attributes.emplace_back("count_include_pad", false);
  for (const bool with_padding : {false, true}) {
    attributes.back().second = with_padding;
    EXPECT_TRUE(gives("avg_pool", {x}, attributes, tabulated(dtype, shape, [&](const Index& i) {
                        return total(g.taps, [&](const Index& tap) { return sample(i, tap, 0); }) /
                               total(g.taps, [&](const Index& tap) {
                                 return g.contains(g.source(i, tap), with_padding);
                               });
                      })));
  }
}

TEST(Pooling, Windows) {
  for (const Geometry& g : geometries())
    check_pools(g, false, g.input.size() == 2 ? Float32 : Float16);
}

TEST(Pooling, CeilModeKeepsAWindowThatStartsInside) {
  check_pools({{6, 5}, {3, 2}, {4, 3}, {2, 2}, {1, 1}, {1, 1, 1, 1}}, true, Float32);
  check_pools({{7}, {2}, {4}, {2}, {1}, {0, 0}}, true, Float64);
}

TEST(Pooling, DefaultStrideAndGlobalPools) {
  const Values x{Float32, {1, 2, 4}, {1, 2, 3, 6, -1, -2, -3, -6}};
  EXPECT_TRUE(gives("max_pool", {x.as(Int8)}, {{"", 2}}, Values{Int8, {1, 2, 2}, {2, 6, -1, -3}}));
  EXPECT_TRUE(gives("global_max_pool", {x}, {}, Values{Float32, {1, 2, 1}, {6, -1}}));
  EXPECT_TRUE(gives("global_avg_pool", {x}, {}, Values{Float32, {1, 2, 1}, {3, -3}}));
}

TEST(Pooling, IndicesAreOfTheFirstPeakAndNeverOfPadding) {
  const Values x{Int8, {1, 1, 2, 3}, {-128, 5, 2, -128, 1, 5}};
  EXPECT_TRUE(gives("max_pool_indices", {x}, {{"", 2}, {"padding", {0, 1}}},
                    Values{Int64, {1, 1, 1, 2}, {0, 1}}));
}

}  // namespace
}  // namespace texc::test
