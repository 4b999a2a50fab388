#include <gtest/gtest.h>

#include "support/errors.h"
#include "tools/run_texc.h"

namespace texc::test {
namespace {

using Words = std::vector<std::string>;

class StoredCode : public ::testing::Test {
 protected:
  StoredCode() { write_file(folder / "ramp.te", "var n\ncompute R[i: n] = 2 * i\noutput R\n"); }

  Outcome texc(const std::string& line, const std::string& before = "") const {
    return run_texc({}, folder, before, line);
  }

  const TemporaryFolder folder;
};

TEST_F(StoredCode, BuildWritesALibraryAndAHeader) {
  const Outcome outcome = texc("build ramp.te -o lib.so");
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  write_file(folder / "main.c", R"(#include "lib.h"
    int main(void) {
      int64_t r[4], n = 4;
      return ramp(&(texc_tensor){r, TEXC_INT64, 1, &n}, 0) ? -1 : r[3];
    })");
  EXPECT_EQ(run_shell("cc main.c ./lib.so && ./a.out", folder).status, 6);
}

TEST_F(StoredCode, OnlyALibraryNeedsACCompiler) {
  EXPECT_TRUE(mentions(texc("build ramp.te -o k.so", "PATH= CC=").errors, {"C compiler cc", ".o"}));
  EXPECT_TRUE(mentions(texc("build ramp.te -o k.so", "CC='cc --no-such-flag'").errors,
                       {"cannot link", "no-such-flag"}));
  EXPECT_EQ(folder.names(), Words{"ramp.te"});
  EXPECT_EQ(texc("build ramp.te -o k.o --name steps --size n=5", "PATH= CC=").status, 0);
  EXPECT_TRUE(mentions(read_file(folder / "k.h"), {"int steps(", "int64[n]", "n = 5"}));
}

TEST_F(StoredCode, BuildRefusesWrongUsage) {
  for (const char* flags : {"", "-o k.a", "-o k.o --name a-b"}) {
    EXPECT_EQ(texc(std::string("build ramp.te ") + flags).status, 2) << flags;
  }
  EXPECT_EQ(texc("build ramp.te -o nowhere/k.o").status, 1);
}

TEST_F(StoredCode, RunUsesTheCacheAndBenchDoesNot) {
  const std::string cached = "TEXC_CACHE=on TEXC_CACHE_DIR=cache";
  const std::string bench = "bench ramp.te --size n=3 --seconds 0 --no-limits --time-passes";
  EXPECT_EQ(texc(bench, cached).status, 0);
  EXPECT_EQ(folder.names(), Words{"ramp.te"});
  for (const char* step : {"generate machine code", "read stored code"}) {
    const Outcome outcome = texc("run ramp.te --size n=3 --time-passes", cached);
    EXPECT_TRUE(mentions(outcome.output, {"[0, 2, 4]"}));
    EXPECT_TRUE(mentions(outcome.errors, {step}));
  }
  EXPECT_TRUE(mentions(texc(bench, cached).errors, {"generate machine code"}));
}

}  // namespace
}  // namespace texc::test
