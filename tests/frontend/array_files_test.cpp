#include "texc/array_files.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "support/errors.h"
#include "support/expected.h"
#include "support/files.h"
#include "texc/error.h"
#include "texc/kernel.h"
#include "texc/program.h"

namespace texc::test {
namespace {

class Archives : public ::testing::TestWithParam<std::string> {
 protected:
  Archives() { save_arrays({{path, "a/é", halves}, {path, "b", flags}, {path, "none", empty}}); }

  TemporaryFolder folder;
  std::string path = folder / ("arrays." + GetParam());
  Array halves = make_array(BFloat16, {2, 3}, "1 2 3 -4 inf nan");
  Array flags = make_array(Bool, {3}, "1 0 1");
  Array empty = Array(Float64, {0, 2});
};

TEST_P(Archives, KeepNamesTypesAndElements) {
  EXPECT_EQ(array_names(path), (std::vector<std::string>{"a/é", "b", "none"}));
  EXPECT_TRUE(arrays_agree(load_array(path, "a/é"), halves));
  EXPECT_TRUE(arrays_agree(load_array(path, "b"), flags));
  EXPECT_TRUE(arrays_agree(load_array(path, "none"), empty));
}

TEST_P(Archives, AreReadInAnyOrderByOneLoader) {
  const std::string other = folder / ("other." + GetParam());
  save_arrays({{other, "b", halves}, {other, "c", empty}});
  ArrayLoader loader;
  EXPECT_TRUE(arrays_agree(loader.load(path, "none"), empty));
  EXPECT_TRUE(refuses([&] { loader.load(path, "c"); }, {path}));
  EXPECT_TRUE(arrays_agree(loader.load(path, "a/é"), halves));
  EXPECT_TRUE(arrays_agree(loader.load(other, "b"), halves));
  EXPECT_TRUE(arrays_agree(loader.load(path, "b"), flags));
}

TEST_P(Archives, NeedNoNameForAnOnlyArray) {
  EXPECT_TRUE(refuses([&] { load_array(path, "weights"); }, {path, "weights", "b and none"}));
  save_arrays({{path, "b", flags}});
  EXPECT_TRUE(arrays_agree(load_array(path, "weights"), flags));
}

TEST_P(Archives, StayAsTheyWereIfSavingFails) {
  const std::string before = read_file(path);
  EXPECT_TRUE(
      refuses([&] { save_arrays({{path, "b", flags}, {path, "b", halves}}); }, {"two arrays"}));
  EXPECT_TRUE(refuses([&] { save_arrays({{path, "b", flags}, {folder / "no/c.npy", "", halves}}); },
                      {"no/c.npy"}));
  EXPECT_EQ(read_file(path), before);
}

TEST_P(Archives, ThatAreCutShortAreRefused) {
  const std::string whole = read_file(path);
  for (std::size_t length = 0; length < whole.size() - 4; length += 7) {
    write_file(path, whole.substr(0, length));
    EXPECT_TRUE(refuses([&] { load_array(path, "b"); }, {path})) << length;
  }
}

TEST_P(Archives, ThatAreDamagedGiveAnErrorOrAnArray) {
  const std::string whole = read_file(path);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): each run is alike.
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    write_file(path, damaged);
    try {
      for (const std::string& name : array_names(path)) load_array(path, name);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST_P(Archives, GiveAProgramItsConstants) {
  const auto program = [&](const std::string& constant) {
    return parse_program(
        fmt::format(fmt::runtime("constant " + constant + "\noutput W"), GetParam()),
        folder / "program.te");
  };
  EXPECT_TRUE(arrays_agree(
      build({}, program(R"(W: bool[3] = load("arrays.{}", "b"))").outputs).run({})[0], flags));
  EXPECT_TRUE(refuses([&] { program(R"(W: bool[4] = load("arrays.{}", "b"))"); },
                      {"bool[4]", "holds bool[3]"}));
  EXPECT_TRUE(refuses([&] { program(R"(W: bool[3] = load("arrays.{}"))"); },
                      {"program.te:1", "no array called \"W\""}));
  EXPECT_TRUE(refuses([&] { program(R"(W: bool[3] = load("../arrays.{}"))"); },
                      {"outside the program's folder"}));
}

INSTANTIATE_TEST_SUITE_P(, Archives, ::testing::Values("npz", "safetensors"),
                         [](const auto& info) { return info.param; });

TEST(Safetensors, AHeaderOfTooManyValuesIsRefused) {
  const TemporaryFolder folder;
  const std::string header(3 << 20, '[');
  write_file(folder / "deep.safetensors", std::string("\0\0\x30\0\0\0\0\0", 8) + header);
  EXPECT_TRUE(refuses([&] { array_names(folder / "deep.safetensors"); }, {"2000000 values"}));
}

}  // namespace
}  // namespace texc::test
