// `texc bench --stages`, and what `perf` is told.

#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <regex>

#include "support/errors.h"
#include "tools/run_texc.h"

namespace texc::test {
namespace {

class Stages : public ::testing::Test {
 protected:
  Stages() {
    write_file(folder / "two.te", R"(placeholder X: float32[n]
compute E[i: n] = exp(X[i])
reduce_axis k: 0..n
compute S[] = sum(E[k], axis=k)
output S
)");
  }

  Outcome bench(const std::string& flags, const std::string& before = "") const {
    return run_texc({}, folder, before,
                    "bench two.te --size n=100 --schedule none --seconds 0 " + flags);
  }

  /// The map of a run with this setting, if it leaves one.
  std::optional<std::string> perf_map(const std::string& setting) const {
    const Outcome outcome =
        bench("--no-limits", "TEXC_PERF_MAP=" + setting + R"( sh -c 'echo $$; exec "$@"' sh )");
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    const std::string path = "/tmp/perf-" + std::to_string(std::stoi(outcome.output)) + ".map";
    if (!std::filesystem::exists(path)) return std::nullopt;
    std::string map = read_file(path);
    std::filesystem::remove(path);
    return map;
  }

  TemporaryFolder folder;
};

TEST_F(Stages, AreListedInJson) {
  const auto stages = nlohmann::json::parse(bench("--stages --json --dynamic").output).at("stages");
  ASSERT_EQ(stages.size(), 2);
  EXPECT_EQ(stages[0].at("name"), "E");
  EXPECT_EQ(stages[1].at("name"), "S");
  EXPECT_EQ(stages[1].at("flops"), 100);
  EXPECT_EQ(stages[1].at("bytes"), 404);
  for (const char* key : {"ms", "gflops", "gbps", "peak_gflops", "peak_gbps", "fraction_of_limit"})
    EXPECT_GT(stages[0].at(key), 0) << key;
  EXPECT_FALSE(nlohmann::json::parse(bench("--json --no-limits").output).contains("stages"));
}

TEST_F(Stages, AreATableOrADrawing) {
  EXPECT_TRUE(mentions(bench("--stages --no-limits").output, {"median", "share", " E\n", " S\n"}));
  const std::string drawing = bench("--emit dot --no-limits").output;
  EXPECT_TRUE(drawing.starts_with("digraph")) << drawing;
  EXPECT_TRUE(mentions(drawing, {"\"E\\n", "GB/s", "0 -> 1"}));
  EXPECT_EQ(bench("--emit dot --json").status, 2);
}

TEST_F(Stages, AreNamedForPerfOnlyOnRequest) {
  EXPECT_FALSE(perf_map("").has_value());
  const std::string map = perf_map("1").value_or("");
  const std::string place = "[0-9a-f]+ [1-9a-f][0-9a-f]* texc: ";
  EXPECT_TRUE(
      std::regex_match(map, std::regex(place + "between stages\n" + place + "E\n" + place + "S\n")))
      << map;
  EXPECT_TRUE(mentions(bench("", "TEXC_PERF_MAP=maybe ").errors, {"TEXC_PERF_MAP", "0 or 1"}));
}

}  // namespace
}  // namespace texc::test
