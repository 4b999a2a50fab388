#include "ops/reference.h"

namespace texc::test {
namespace {

TEST(Creation, Full) {
  EXPECT_TRUE(gives("full", {}, {{"", {2, 1}}, {"", 1.5}}, Values{Float32, {2, 1}, {1.5, 1.5}}));
  EXPECT_TRUE(gives("full", {}, {{"", Shape{}}, {"", 1}, {"", Bool}}, Values{Bool, {}, {1}}));
  EXPECT_EQ(refusal("full", {}, {{"", 2}, {"", 300}, {"", Int8}}),
            "full: the literal 300 does not fit int8");
}

TEST(Creation, Range) {
  EXPECT_TRUE(gives("range", {}, {{"", 3}}, Values{Int64, {3}, {0, 1, 2}}));
  EXPECT_TRUE(gives("range", {}, {{"", 3}, {"start", 1}, {"step", -0.25}, {"dtype", Float16}},
                    Values{Float16, {3}, {1, 0.75, 0.5}}));
  EXPECT_EQ(refusal("range", {}, {{"", 2}, {"dtype", Bool}}), "range: a range cannot be bool");
}

}  // namespace
}  // namespace texc::test
