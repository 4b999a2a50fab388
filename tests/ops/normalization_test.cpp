#include <cmath>

#include "ops/reference.h"

namespace texc::test {
namespace {

using Related = std::function<bool(const Index&, const Index&)>;

/// `x` standardised over the elements that are related to each.
Values standardized(const Values& x, const Related& related, bool centered = true) {
  return tabulated(x.dtype, x.shape, [&](const Index& i) {
    const auto mean = [&](double (*f)(double)) {
      return total(x.shape, [&](const Index& k) { return related(i, k) ? f(x(k)) : 0; }) /
             total(x.shape, [&](const Index& k) { return related(i, k); });
    };
    const double center = centered ? mean([](double v) { return v; }) : 0;
    return (x(i) - center) /
           std::sqrt(mean([](double v) { return v * v; }) - center * center + 1e-5);
  });
}

Values affine(const Values& x, const Values& scale, const Values& bias) {
  return tabulated(x.dtype, x.shape, [&](const Index& i) { return x(i) * scale(i) + bias(i); });
}

TEST(Softmax, AlongAnyAxis) {
  for (const DType dtype : {Float32, Float16}) {
    const Values x = random_values(dtype, {2, 19, 3}, 90, 99);
    Values expected = tabulated(dtype, x.shape, [&](const Index& i) {
      return std::exp(x(i)) /
             total({19}, [&](const Index& k) { return std::exp(x({i[0], k[0], i[2]})); });
    });
    EXPECT_TRUE(gives("softmax", {x}, {{"axis", 1}}, expected));
    for (double& value : expected.numbers) value = std::log(value);
    EXPECT_TRUE(gives("log_softmax", {x}, {{"axis", -2}}, expected));
  }
  EXPECT_TRUE(gives("softmax", {{Float64, {3}, {-INFINITY, 5, 5}}}, {},
                    Values{Float64, {3}, {0, 0.5, 0.5}}));
}

TEST(Norms, OverTheLastDimensions) {
  for (const DType dtype : {Float32, BFloat16}) {
    const Values x = random_values(dtype, {3, 2, 17});
    const Values scale = random_values(dtype, {17});
    const Values bias = random_values(dtype, {2, 17});
    const Related same_sample = [](const Index& a, const Index& b) { return a[0] == b[0]; };
    const Related same_row = [](const Index& a, const Index& b) {
      return a[0] == b[0] && a[1] == b[1];
    };
    EXPECT_TRUE(gives("layer_norm", {x, scale, bias}, {{"axis", 1}},
                      affine(standardized(x, same_sample), scale, bias)));
    EXPECT_TRUE(gives("rms_norm", {x, scale}, {},
                      affine(standardized(x, same_row, false), scale, {dtype, {}, {0}})));
  }
  EXPECT_EQ(refusal("layer_norm", {random_values(Float32, {2, 3}), random_values(Float32, {4})}),
            "layer_norm: B has the extent 4 in dimension 0, but must have 3");
}

TEST(Norms, OverChannels) {
  const Values x = random_values(Float32, {2, 6, 5});
  const Values scale = random_values(Float32, {6});
  const Values bias = random_values(Float32, {6});
  const auto column = [](const Values& v) { return Values{v.dtype, {6, 1}, v.numbers}; };
  const auto in_groups_of = [&](std::int64_t width) {
    const Related related = [&](const Index& a, const Index& b) {
      return a[0] == b[0] && a[1] / width == b[1] / width;
    };
    return affine(standardized(x, related), column(scale), column(bias));
  };
  EXPECT_TRUE(gives("instance_norm", {x, scale, bias}, {}, in_groups_of(1)));
  EXPECT_TRUE(gives("group_norm", {x, scale, bias}, {{"groups", 2}}, in_groups_of(3)));
  EXPECT_EQ(refusal("group_norm", {x}, {{"groups", 4}}),
            "group_norm: 4 groups do not divide the 6 channels of A");

  const Values mean = random_values(Float32, {6});
  const Values variance = random_values(Float32, {6}, 0, 2);
  const Values normalized = tabulated(Float32, x.shape, [&](const Index& i) {
    return (x(i) - mean({i[1]})) / std::sqrt(variance({i[1]}) + 0.5);
  });
  EXPECT_TRUE(gives("batch_norm", {x, scale, bias, mean, variance}, {{"epsilon", 0.5}},
                    affine(normalized, column(scale), column(bias))));
}

TEST(Norms, FlatDataGivesZeros) {
  const Extents shape{1, 2, 61, 53};
  for (const auto& [dtype, level] :
       {std::pair{Float32, 1234.567}, {Float32, -3.3e37}, {Float64, 1.234567e15}}) {
    const Values flat = tabulated(dtype, shape, [&](const Index&) { return level; });
    const Values zeros = tabulated(dtype, shape, [](const Index&) { return 0; });
    EXPECT_TRUE(gives("layer_norm", {flat}, {{"axis", 1}}, zeros));
    EXPECT_TRUE(gives("instance_norm", {flat}, {}, zeros));
    EXPECT_TRUE(gives("group_norm", {flat}, {{"groups", 1}}, zeros));
  }
}

// The mean of this row lies between two floats.
TEST(Norms, NearlyFlatDataKeepsItsShape) {
  EXPECT_TRUE(gives("layer_norm", {{Float32, {2}, {0x1p23, 0x1p23 + 1}}}, {{"epsilon", 0}},
                    Values{Float32, {2}, {-1, 1}}));
}

TEST(Attention, AQueryThatSeesNoKeyGivesZero) {
  const Values x{Float32, {2, 1}, {3, 5}};
  const Values expected{Float32, {2, 1}, {0, 5}};
  EXPECT_TRUE(gives("attention", {x, x, x, {Bool, {2, 2}, {0, 0, 0, 1}}}, {}, expected));
  EXPECT_TRUE(
      gives("attention", {x, x, x, {Float32, {2}, {-INFINITY, 0}}}, {{"causal", true}}, expected));
  const Values nothing{Float32, {0, 1}, {}};
  EXPECT_TRUE(gives("attention", {x, nothing, nothing}, {}, Values{Float32, {2, 1}, {0, 0}}));
  EXPECT_TRUE(gives("softmax", {{Float32, {1}, {-INFINITY}}}, {}, Values{Float32, {1}, {NAN}}));
}

TEST(Attention, ScalesAndMasks) {
  const Values q = random_values(Float32, {2, 3, 5, 4});
  const Values k = random_values(Float32, {2, 1, 7, 4});
  const Values v = random_values(Float32, {2, 1, 7, 3});
  const auto expected = [&](DType dtype, double scale,
                            const std::function<double(const Index&)>& extra) {
    return tabulated(dtype, {2, 3, 5, 3}, [&](const Index& i) {
      const auto weight = [&](const Index& j) {
        return std::exp(extra({i[2], j[0]}) + scale * total({4}, [&](const Index& d) {
                                                return q({i[0], i[1], i[2], d[0]}) *
                                                       k({i[0], 0, j[0], d[0]});
                                              }));
      };
      return total({7}, [&](const Index& j) { return weight(j) * v({i[0], 0, j[0], i[3]}); }) /
             total({7}, weight);
    });
  };
  EXPECT_TRUE(gives("attention", {q.as(Float16), k.as(Float16), v.as(Float16)}, {},
                    expected(Float16, 0.5, [](const Index&) { return 0; })));
  EXPECT_TRUE(
      gives("attention", {q, k, v}, {{"scale", 0.25}, {"causal", true}},
            expected(Float32, 0.25, [](const Index& i) { return i[1] <= i[0] ? 0 : -INFINITY; })));
  const Values added = random_values(Float32, {5, 7});
  EXPECT_TRUE(gives("attention", {q, k, v, added}, {}, expected(Float32, 0.5, added)));
  const Values kept{Bool, {7}, {0, 1, 1, 0, 1, 0, 0}};
  EXPECT_TRUE(gives("attention", {q, k, v, kept}, {},
                    expected(Float32, 0.5, [&](const Index& i) { return std::log(kept(i)); })));
}

}  // namespace
}  // namespace texc::test
