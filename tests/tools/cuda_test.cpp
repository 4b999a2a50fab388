// The command's side of CUDA.

#include "support/cuda.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/expected.h"
#include "texc/npy.h"
#include "tools/run_texc.h"

namespace texc::test {
namespace {

constexpr const char* no_gpu = "TEXC_SIM_DEVICES=0 CUDA_VISIBLE_DEVICES=";
constexpr const char* no_nvrtc = "TEXC_NVRTC=./missing.so";
constexpr std::string_view gathered = "Y: float32[2] = [60, 20]\n";

/// A folder with a program that gathers, and its data.
class Gather {
 public:
  Gather() {
    write_file(folder_ / "gather.te", R"(placeholder table: float32[n]
placeholder ids: int64[m]
compute Y[i: m] = 2 * table[ids[i]]
output Y
)");
    save_npy(folder_ / "table.npy", make_array(Float32, {3}, "10 20 30"));
    save_npy(folder_ / "good.npy", make_array(Int64, {2}, "2 0"));
    save_npy(folder_ / "bad.npy", make_array(Int64, {2}, "0 77"));
  }

  Outcome texc(const std::string& line, const std::string& variables = "") const {
    return run_texc({}, folder_, variables, line + " gather.te");
  }
  Outcome run(const std::string& flags, const std::string& variables = "") const {
    return texc("run --in table=table.npy ids=good.npy " + flags, variables);
  }
  std::vector<std::string> files() const { return folder_.names(); }

 private:
  TemporaryFolder folder_;
};

::testing::AssertionResult fails(const Outcome& outcome, int status,
                                 const std::vector<std::string>& words) {
  if (outcome.status == status && outcome.output.empty()) return mentions(outcome.errors, words);
  return ::testing::AssertionFailure()
         << "the status is " << outcome.status << ": " << outcome.output << outcome.errors;
}

TEST(WithoutCuda, TheCpuStillWorks) {
  EXPECT_EQ(Gather().run("", std::string(no_gpu) + " " + no_nvrtc).output, gathered);
}

TEST(WithoutCuda, CudaCIsStillPrinted) {
  const Outcome outcome = Gather().texc("lower --emit cuda", std::string(no_gpu) + " " + no_nvrtc);
  EXPECT_TRUE(mentions(outcome.output, {"__global__"})) << outcome.errors;
}

TEST(WithoutCuda, ARequestSaysWhatIsMissing) {
  const Gather gather;
  EXPECT_TRUE(fails(gather.texc("lower --emit ptx", no_nvrtc), 1, {"NVRTC", "pip install"}));
  EXPECT_TRUE(fails(gather.run("--target cuda", no_gpu), 1, {"driver", "note: "}));
  EXPECT_TRUE(fails(gather.texc("bench --target cuda --size n=3 m=2", no_gpu), 1, {"driver"}));
}

// PyTorch loads pip's NVRTC by its path, after which its bare name opens it too.
TEST(Nvrtc, FindsItsBuiltinsWhenItIsLoadedAlreadyOrLinkedTo) {
  const char* library = std::getenv("TEXC_NVRTC");
  if (library == nullptr) GTEST_SKIP() << "it needs the path of NVRTC in TEXC_NVRTC";
  const TemporaryFolder links;
  std::filesystem::create_symlink(library, links / "nvrtc.so");
  // A sanitizer's runtime need not be the first library here.
  const std::string preloaded =
      "ASAN_OPTIONS=verify_asan_link_order=0 TEXC_NVRTC= LD_PRELOAD=" + for_shell(library);
  for (const std::string& variables : {preloaded, "TEXC_NVRTC=" + for_shell(links / "nvrtc.so")}) {
    const Outcome outcome =
        Gather().texc("lower --emit ptx --arch sm_80", "LD_DEBUG=libs " + variables);
    EXPECT_TRUE(mentions(outcome.output, {".entry"})) << variables << "\n" << outcome.errors;
    // The loader's log shows that they are not those of a toolkit that it happens to know.
    const std::string folder = std::filesystem::canonical(library).parent_path();
    EXPECT_TRUE(mentions(outcome.errors, {"calling init: " + folder + "/libnvrtc-builtins"}));
  }
}

TEST(WithoutCuda, FlagsForTheWrongTargetAreRefused) {
  const Gather gather;
  EXPECT_TRUE(fails(gather.texc("lower --target cpu --emit ptx"), 2, {"--target cuda"}));
  EXPECT_TRUE(fails(gather.texc("lower --target cpu --arch sm_80"), 2, {"--target cuda"}));
  EXPECT_TRUE(fails(gather.texc("lower --target cuda --emit asm"), 2, {"--target cpu"}));
  EXPECT_TRUE(fails(gather.texc("lower --arch sm_60"), 1, {"sm_60 is too old"}));
}

class CudaCommand : public CudaTest {
 protected:
  Gather gather;
};

TEST_F(CudaCommand, PrintsPtxWithNoGpu) {
  EXPECT_TRUE(mentions(gather.texc("lower --emit ptx", no_gpu).output, {".target sm_80"}));
  EXPECT_TRUE(
      mentions(gather.texc("lower --emit ptx --arch sm_90", no_gpu).output, {".target sm_90"}));
}

TEST_F(CudaCommand, Runs) {
  for (const char* flags :
       {"--target cuda", "--target cuda --dynamic --repeatable", "--arch sm_75"}) {
    const Outcome outcome = gather.run(flags);
    EXPECT_EQ(outcome.output, gathered) << flags << ": " << outcome.errors;
  }
}

TEST_F(CudaCommand, ReportsABadIndexAndWritesNothing) {
  const std::vector<std::string> before = gather.files();
  const std::string flags = " --target cuda --in table=table.npy ids=bad.npy";
  EXPECT_TRUE(fails(gather.texc("run --out Y=y.npy" + flags), 1, {"table", "77"}));
  EXPECT_TRUE(fails(gather.texc("bench" + flags), 1, {"table", "77"}));
  EXPECT_EQ(gather.files(), before);
}

TEST_F(CudaCommand, GivesNoTimeOnTheSimulator) {
  if (!on_simulator()) GTEST_SKIP() << "this is a real GPU";
  const std::string line = "bench --target cuda --size n=3 m=2";
  const auto figures = nlohmann::json::parse(gather.texc(line + " --json").output);
  EXPECT_EQ(figures.at("simulated"), true);
  EXPECT_TRUE(figures.at("median_ms").is_null() && figures.at("min_ms").is_null());
  EXPECT_FALSE(figures.contains("gbps") || figures.contains("peak_gbps"));
  EXPECT_EQ(figures.at("bytes"), 36);

  const std::string text = gather.texc(line).output;
  EXPECT_TRUE(mentions(text, {"ran once on the simulator"}));
  EXPECT_EQ(text.find("/s"), std::string::npos) << text;
}

}  // namespace
}  // namespace texc::test
