#include "fuzz/draw/trials.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "fuzz/draw/schedules.h"
#include "fuzz/draw/stages.h"
#include "fuzz/judge/judge.h"
#include "ir/graph.h"

namespace texc::fuzz {
namespace {

/// The points of one loop nest, which the interpreter and the simulator must get through.
constexpr std::int64_t usual_budget = 8000;
constexpr std::int64_t large_budget = 200000;

class Drawing {
 public:
  Drawing(Device device, std::uint64_t seed, const Report& report)
      : device_(device), random_(Random(seed).branch(static_cast<int>(device))), report_(report) {
    draw_program();
  }

  void report_trials() {
    const std::string automatic = draw_settings() + " automatic\n" + program_;
    const std::string for_large_sizes =
        random_.one_in(3) ? "" : schedule_for_large_sizes(automatic);
    count("automatic", for_large_sizes);
    report_("trial", automatic + for_large_sizes);

    const std::string by_hand = draw_settings() + "\n" + program_;
    const std::string schedule = random_schedule(by_hand);
    count("random", schedule);
    report_("trial", by_hand + schedule);
  }

 private:
  void draw_program() {
    const bool is_network = random_.one_in(30);
    is_quantised_ = !is_network && random_.branch(1).one_in(16);
    is_tiled_ =
        !is_network && !is_quantised_ && random_.branch(2).one_in(device_ == Device::Cuda ? 5 : 40);
    Draft draft(random_, is_network || is_quantised_ || is_tiled_ || random_.one_in(40)
                             ? large_budget
                             : usual_budget);
    Words outputs;
    if (is_quantised_ ? add_narrow_product(draft, constants_)
                      : is_tiled_ && add_tiled_stages(draft))
      outputs.push_back(draft.tensors().back().name);
    for (auto wanted = is_quantised_ || is_tiled_ ? random_.pick({0, 0, 1})
                                                  : random_.pick({1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 5});
         wanted > 0 || outputs.empty();) {
      if (!(is_network && wanted > 0 ? add_layer(draft, constants_) : add_stage(draft))) {
        wanted -= is_network ? 1 : 0;
      } else if (--wanted <= 0 || random_.one_in(6)) {
        outputs.insert(outputs.begin(), draft.tensors().back().name);
      }
    }
    const std::string any = random_.pick(draft.tensors()).name;
    if (random_.one_in(15) && std::ranges::count(outputs, any) == 0) outputs.push_back(any);
    if (random_.one_in(3)) constants_.clear();
    const bool has_constants = random_.one_in(6);
    for (const Named& tensor : draft.tensors()) {
      if (has_constants && tensor.name.starts_with('X') && random_.one_in(2))
        constants_.push_back(tensor.name);
    }
    if (random_.one_in(4)) declare_in_place(draft, outputs.front());
    for (const auto& [name, value] : draft.sizes())
      program_ += fmt::format("{} {} = {}\n", size_prefix, name, value);
    program_ += draft.text() + "output " + join(outputs, ", ") + "\n";
  }

  /// Makes an output take the place of the first input, if the two are alike.
  void declare_in_place(const Draft& draft, std::string& output) const {
    const Named& input = draft.tensors().front();
    const Named& result = *std::ranges::find(draft.tensors(), output, &Named::name);
    if (result.dtype == input.dtype && spelled(result.shape) == spelled(input.shape) &&
        output != input.name && std::ranges::count(constants_, input.name) == 0)
      output += " in " + input.name;
  }

  std::string draw_settings() {
    Words words{std::string(settings_prefix), fmt::format("seed={}", random_.below(1000))};
    const auto sometimes = [&](int rarity, const std::string& word) {
      if (random_.one_in(rarity)) words.push_back(word);
    };
    if (device_ == Device::Cuda) {
      words.emplace_back("cuda");
      words.push_back(fill_in("arch=sm_{}", {random_.pick({"75", "80", "90"})}));
      sometimes(5, "repeatable");
    } else {
      sometimes(2, fill_in("cpu={}",
                           {random_.pick({"x86-64", "skylake-avx512", "znver4", "neoverse-n1"})}));
      sometimes(2, fmt::format("threads={}", random_.pick({2, 2, 3, 4, 7})));
    }
    sometimes(3, "dynamic");
    // A scale that has left its sum may give an infinity for NaN, if it is infinite itself.
    const char* extremes = is_quantised_ && program_.find("sum(float32(") != std::string::npos
                               ? "fractions"
                               : "extremes";
    if (!random_.one_in(3))
      words.push_back(fill_in("data={}", {random_.pick({"fractions", extremes, "scaled"})}));
    sometimes(5, "bad_index");
    sometimes(4, "strided");
    sometimes(program_.find(" in X") != std::string::npos ? 2 : 8, "in_place");
    for (const std::string& name : constants_) words.push_back("constant=" + name);
    return join(words, " ");
  }

  /// Any factor works on any size, so small sizes can test the schedule that large ones get.
  /// Nothing, if it relies on what only the large sizes prove.
  std::string schedule_for_large_sizes(const std::string& text) {
    std::string large(settings_prefix);
    for (const char* name : {"n", "m", "l"})
      large += fmt::format(" large.{}={}", name, random_.pick({2, 8, 64, 300, 1000, 1024, 5000}));
    large += "\n" + text;
    std::string schedule;
    try {
      report_("draft", large);
      schedule = schedule_of(Trial(large));
      report_("draft", text + schedule);
      schedule_of(Trial(text + schedule));
      return schedule;
    } catch (const Error&) {
      // The judge decides whether the large sizes or their schedule are to blame.
      if (schedule.empty()) report_("trial", large);
      return "";
    }
  }

  /// It starts from nothing, or from an automatic schedule, and may have two versions.
  std::string random_schedule(const std::string& text) {
    const std::string automatic = random_.one_in(5) ? schedule_for_large_sizes(text) : "";
    const auto announce = [&](const Schedule& schedule) {
      report_("draft", text + to_string(schedule));
    };
    try {
      const Trial trial(text + automatic);
      std::string schedule = to_string(draw_schedule(
          trial, trial.program.schedule.value_or(Schedule()), random_, announce, report_));
      if (trial.sizes.empty() || !random_.one_in(20)) return schedule;
      const std::string other = to_string(draw_schedule(trial, {}, random_, announce, report_));
      const std::size_t opening = schedule.find('\n');
      return schedule.insert(opening,
                             fmt::format("\nspecialize {} > 8 {}", trial.sizes.begin()->first,
                                         other.substr(opening - 1, other.size() - opening)));
    } catch (const Error&) {
      // A bad index that shows without running. The trial then checks that error.
      return to_string(Schedule());
    }
  }

  /// Counts the schedule once for each directive that it has.
  void count(std::string_view topic, const std::string& schedule) const {
    std::set<std::string> directives;
    std::istringstream lines(schedule);
    for (std::string word, rest; lines >> word && std::getline(lines, rest);)
      directives.insert(word);
    for (const std::string& directive : directives) {
      if (directive != "#" && directive != "}") report_(topic, directive);
    }
  }

  Device device_;
  Random random_;
  const Report& report_;
  std::string program_;
  Words constants_;
  bool is_quantised_ = false;
  bool is_tiled_ = false;
};

}  // namespace

void draw_trials(Device device, std::uint64_t seed, const Report& report) {
  report("doing", "drawing");
  Drawing(device, seed, report).report_trials();
}

}  // namespace texc::fuzz
