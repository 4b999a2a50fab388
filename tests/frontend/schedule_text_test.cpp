// A schedule on its own, as text.

#include "support/errors.h"
#include "texc/kernel.h"
#include "texc/text.h"

namespace texc::test {
namespace {

std::string loops_under(std::string_view schedule, const Sizes& sizes = {}) {
  const Tensor a = placeholder({var("n"), var("row length")}, Float32, "A");
  const Tensor b = compute(a.shape(), [&](const Expr& i, const Expr& j) { return a(i, j); }, "B");
  return lower({a}, {b}, {.schedule = parse_schedule(schedule, "s.te"), .sizes = sizes});
}

TEST(ScheduleText, FindsSizesByName) {
  const std::string_view text =
      "\xEF\xBB\xBF# 1.5 ms\r\n\r\nschedule {\r\n  # Large ones\r\n"
      "  specialize minimum(n, 99) * \"row length\" > 1000 {\r\n"
      "    parallel B.i  # rows\r\n  }\r\n}\r\n# the end";
  EXPECT_TRUE(mentions(loops_under(text, {{"n", 50}, {"row length", 50}}), {"parallel"}));
  EXPECT_FALSE(mentions(loops_under(text, {{"n", 5}, {"row length", 50}}), {"parallel"}));
  const std::string printed = to_string(parse_schedule(text));
  EXPECT_EQ(to_string(parse_schedule(printed)), printed);
}

TEST(ScheduleText, ErrorsPointIntoIt) {
  const auto refused = [](std::string_view text, const std::vector<std::string>& words) {
    return refuses([&] { loops_under(text); }, words);
  };
  EXPECT_TRUE(refused("", {"s.te:1:1", "expected 'schedule'"}));
  EXPECT_TRUE(refused("split B.i 4", {"s.te:1:1", "expected 'schedule'"}));
  EXPECT_TRUE(refused("schedule {\n  splt B.i 4\n}", {"s.te:2:3", "did you mean split?"}));
  EXPECT_TRUE(refused("schedule {\n\n  split B.x 4\n}", {"s.te:3:3", "split B.x 4"}));
  EXPECT_TRUE(
      refused("schedule {\n  specialize q > 1 {\n  }\n}", {"s.te:2:3", "no size called q"}));
  EXPECT_TRUE(refused("schedule {\n", {"s.te:1:10", "never closed"}));
  EXPECT_TRUE(refused("schedule {\n}\nschedule {\n}", {"s.te:3:1", "nothing after the block"}));
}

}  // namespace
}  // namespace texc::test
