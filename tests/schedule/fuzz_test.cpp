// Random programs under random and automatic schedules, against the interpreter.
// TEXC_FUZZ_FIRST and TEXC_FUZZ_COUNT choose other seeds, or more of them.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "schedule/random_network.h"
#include "schedule/random_program.h"
#include "schedule/random_schedule.h"
#include "support/programs.h"
#include "support/simulator.h"
#include "texc/error.h"

namespace texc::test {
namespace {

unsigned setting(const char* name, unsigned usual) {
  const char* text = std::getenv(name);
  return text == nullptr ? usual : static_cast<unsigned>(std::stoul(text));
}

/// Any factor works on any size, so small sizes can test the schedule that large ones get. Nothing,
/// in the rare case that it relies on what only the large sizes prove.
std::string schedule_for_sizes(const std::string& text, const Sizes& large, const Sizes& small,
                               Device device) {
  const Program program = parse_program(text);
  std::string schedule = lower(program.inputs, program.outputs,
                               {.sizes = large, .target = device, .threads = 3}, Form::Schedule);
  try {
    lower(program.inputs, program.outputs,
          {.schedule = parse_program(text + schedule).schedule, .sizes = small, .target = device});
    return schedule;
  } catch (const Error&) {
    return "";
  }
}

enum class Scheduling : std::uint8_t { Random, Automatic, AutomaticForLargeSizes };

void fuzz(Scheduling scheduling, unsigned usual_count, Device device = Device::Cpu) {
  const unsigned first = setting("TEXC_FUZZ_FIRST", 0);
  const unsigned count = setting("TEXC_FUZZ_COUNT", usual_count);
  int failures = 0;
  // After a fault, a GPU refuses all further work.
  const int most_failures = device == Device::Cpu ? 3 : 1;
  for (unsigned seed = first; seed < first + count && failures < most_failures; ++seed) {
    std::mt19937 random(seed * 3 + static_cast<unsigned>(scheduling));
    std::string text = random_program(random);
    const auto draw_sizes = [&](const std::vector<std::int64_t>& choices) {
      Sizes sizes;
      for (const char* name : {"n", "m", "l"}) sizes[name] = choices[random() % choices.size()];
      return sizes;
    };
    const Sizes sizes = draw_sizes({0, 1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 19, 24, 33});
    const Trial trial{.dynamic = random() % 2 == 0,
                      .options = {.target = device, .threads = 3},
                      .seed = seed,
                      .tolerance = Tolerance{}};
    const std::string title =
        fmt::format("# seed {}, {} n={} m={} l={}\n", seed, trial.dynamic ? "symbolic" : "fixed",
                    sizes.at("n"), sizes.at("m"), sizes.at("l"));

    ::testing::AssertionResult result = ::testing::AssertionSuccess();
    try {
      const Program program = parse_program(text);
      if (scheduling == Scheduling::Random) {
        text += to_string(
            random_schedule(program, trial.dynamic ? Sizes() : sizes, random, {}, device));
      } else if (scheduling == Scheduling::AutomaticForLargeSizes) {
        text += schedule_for_sizes(text, draw_sizes({2, 8, 64, 300, 1000, 5000}),
                                   trial.dynamic ? Sizes() : sizes, device);
      }
      if (count == 1) std::cerr << title << text;  // In case of a crash.
      result = matches_interpreter(text, sizes, trial);
    } catch (const std::exception& error) {
      result = ::testing::AssertionFailure() << error.what();
    }
    failures += result ? 0 : 1;
    EXPECT_TRUE(result) << title << text;
  }
}

TEST(Fuzz, NetworksWithConstantWeights) {
  const unsigned first = setting("TEXC_FUZZ_FIRST", 0);
  for (unsigned seed = first; seed < first + setting("TEXC_FUZZ_COUNT", 30); ++seed) {
    std::mt19937 random(seed);
    const Network network = random_network(random);
    const Trial trial{.dynamic = random() % 3 == 0, .options = {.threads = 3}, .seed = seed};
    ::testing::AssertionResult result = ::testing::AssertionSuccess();
    try {
      result = matches_interpreter(network.program, network.sizes, trial);
    } catch (const std::exception& error) {
      result = ::testing::AssertionFailure() << error.what();
    }
    EXPECT_TRUE(result) << "seed " << seed << ": " << network.description;
  }
}

TEST(Fuzz, RandomSchedules) { fuzz(Scheduling::Random, 400); }
TEST(Fuzz, AutomaticSchedules) { fuzz(Scheduling::Automatic, 150); }
TEST(Fuzz, AutomaticSchedulesForLargeSizes) { fuzz(Scheduling::AutomaticForLargeSizes, 150); }

using CudaFuzz = SimulatorTest;

TEST_F(CudaFuzz, RandomSchedules) {
  // NVRTC moves some guarded loads out of their branch. Garbage that is used still shows.
  set("TEXC_SIM_UNWRITTEN", "garbage");
  fuzz(Scheduling::Random, 60, Device::Cuda);
}
TEST_F(CudaFuzz, AutomaticSchedules) { fuzz(Scheduling::Automatic, 30, Device::Cuda); }
TEST_F(CudaFuzz, AutomaticSchedulesForLargeSizes) {
  fuzz(Scheduling::AutomaticForLargeSizes, 30, Device::Cuda);
}

}  // namespace
}  // namespace texc::test
