// The fuzzer's programs, printed as `.te` text and read back.

#include <gtest/gtest.h>

#include "fuzz/draw/data.h"
#include "fuzz/draw/trials.h"
#include "support/printed.h"

namespace texc::fuzz {
namespace {

TEST(Printer, KeepsRandomPrograms) {
  int checked = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::string text;
    draw_trials(Device::Cpu, seed, [&](std::string_view topic, std::string_view reported) {
      if (topic == "trial") text = reported;
    });
    // Such a constant keeps the symbolic shape of its input in its readers, as no user's can.
    if (text.find("constant=") != std::string::npos) continue;
    const Trial trial(text);
    if (!trial.large_sizes.empty()) continue;
    std::vector<Array> inputs;
    inputs.reserve(trial.program.inputs.size());
    for (const Tensor& input : trial.program.inputs) inputs.push_back(draw_data(input, trial));
    EXPECT_TRUE(test::prints_faithfully(trial.program, trial.sizes, inputs)) << "seed " << seed;
    ++checked;
  }
  EXPECT_GT(checked, 200);
}

}  // namespace
}  // namespace texc::fuzz
