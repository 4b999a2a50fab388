// texc_fuzz: the long runs of `./dev fuzz`. docs/testing.md describes it.

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <random>

#include "fuzz/campaign.h"
#include "support/files.h"

namespace texc::fuzz {
namespace {

constexpr const char* usage = R"(Usage: texc_fuzz [OPTIONS]    Try random programs
       texc_fuzz FILE.te      Try one trial again, and shrink it if it fails

  --cuda        Compile for the GPU, and run on the driver that is found
  --count N     How many programs; by default 50000, or 2000 with --cuda
  --seed N      The seed of the first; by default a fresh one
  --keep-going  Go on after a fault
  --as-drawn    Save a failing trial without shrinking it
  --show        Print the trials, and do not run them
  --out FOLDER  Where shrunk trials go; by default build/fuzz

`./dev fuzz --plant` plants faults in a copy of the source, and finds each.
)";

struct Options {
  Device device = Device::Cpu;
  std::uint64_t count = 0;
  std::uint64_t first = std::random_device()();
  bool keeps_going = false;
  bool shrinks = true;
  bool only_shows = false;
  std::filesystem::path folder = "build/fuzz";
  std::string file;
};

Options read_options(const std::vector<std::string>& words) {
  Options options;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool has_value = i + 1 < words.size();
    if (word == "--cuda") {
      options.device = Device::Cuda;
    } else if (word == "--count" && has_value) {
      options.count = std::stoull(words[++i]);
    } else if (word == "--seed" && has_value) {
      options.first = std::stoull(words[++i]);
    } else if (word == "--out" && has_value) {
      options.folder = words[++i];
    } else if (word == "--as-drawn") {
      options.shrinks = false;
    } else if (word == "--keep-going" || word == "--show") {
      (word == "--show" ? options.only_shows : options.keeps_going) = true;
    } else if (word.ends_with(".te")) {
      options.file = word;
    } else {
      throw std::invalid_argument(word);
    }
  }
  if (options.count == 0) options.count = options.device == Device::Cuda ? 2000 : 50000;
  return options;
}

std::string with_fault(const Failure& failure) {
  return "# " + failure.fault.substr(0, failure.fault.find('\n')) + "\n" + failure.trial;
}

void print(const Campaign::Tally& tally) {
  for (const auto& [topic, counts] : tally) {
    fmt::print("  {}:", topic);
    for (const auto& [what, count] : counts) fmt::print(" {} {};", what, count);
    fmt::print("\n");
  }
}

int replay(const std::string& file) {
  Campaign campaign;
  const std::optional<Failure> failure = campaign.replay(test::read_file(file));
  if (failure) fmt::print("{}", with_fault(campaign.shrunk(*failure)));
  print(campaign.tally());
  return failure ? 1 : 0;
}

int run(const Options& options) {
  Campaign campaign;
  const std::string_view device = options.device == Device::Cuda ? "cuda" : "cpu";
  const std::uint64_t between_reports = options.device == Device::Cuda ? 100 : 1000;
  std::uint64_t faults = 0;
  for (std::uint64_t done = 1; done <= options.count; ++done) {
    const std::uint64_t seed = options.first + done - 1;
    if (options.only_shows) {
      fmt::print("{}", campaign.show(options.device, seed));
      continue;
    }
    if (const std::optional<Failure> failure = campaign.run(options.device, seed)) {
      ++faults;
      const std::filesystem::path path = options.folder / fmt::format("{}_{}.te", device, seed);
      fmt::print("program {}, seed {}: {}\n", done, seed, failure->fault);
      std::filesystem::create_directories(options.folder);
      test::write_file(path, with_fault(*failure));
      if (options.shrinks) test::write_file(path, with_fault(campaign.shrunk(*failure)));
      fmt::print("  saved as {}\n", path.string());
      if (!options.keeps_going) return 1;
    }
    if (done % between_reports != 0 && done != options.count) continue;
    fmt::print("{} {} programs from seed {}: {} faults\n", done, device, options.first, faults);
    print(campaign.tally());
  }
  return faults > 0 ? 1 : 0;
}

}  // namespace
}  // namespace texc::fuzz

int main(int count, char** words) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const texc::fuzz::Options options = texc::fuzz::read_options({words + 1, words + count});
    return options.file.empty() ? texc::fuzz::run(options) : texc::fuzz::replay(options.file);
  } catch (const std::invalid_argument&) {
    std::fputs(texc::fuzz::usage, stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "texc_fuzz: %s\n", error.what());
  }
  return 2;
}
