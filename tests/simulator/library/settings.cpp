#include "settings.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>

#include "fault.h"

namespace texc::sim {
namespace {

constexpr Architecture kArchitectures[] = {
    {75, 40, 1024, 16, 64, 64, 4, 16},      // T4
    {80, 108, 2048, 32, 164, 163, 40, 40},  // A100
    {86, 82, 1536, 16, 100, 99, 6, 24},     // RTX 3090
    {89, 128, 1536, 24, 100, 99, 72, 24},   // RTX 4090
    {90, 132, 2048, 32, 228, 227, 50, 80},  // H100
    {120, 170, 1536, 24, 100, 99, 96, 32},  // RTX 5090
};

template <class T>
bool read_number(std::string_view text, T& number, T least = 0,
                 T most = std::numeric_limits<T>::max()) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && least <= number && number <= most;
}

bool read_architecture(Settings& settings, std::string_view text) {
  int number = 0;
  if (!text.starts_with("sm_") || !read_number(text.substr(3), number)) return false;
  const auto* found = std::ranges::find(kArchitectures, number, &Architecture::number);
  if (found == std::end(kArchitectures)) return false;
  settings.architecture = *found;
  return true;
}

bool read_max_grid(Settings& settings, std::string_view text) {
  const auto commas = std::ranges::count(text, ',');
  if (commas != 0 && commas != 2) return false;
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t comma = text.find(',');
    if (!read_number(text.substr(0, comma), settings.max_grid[axis], 1U)) return false;
    settings.max_grid[axis] = std::min(settings.max_grid[axis], kMaxGrid[axis]);
    if (comma != std::string_view::npos) text.remove_prefix(comma + 1);
  }
  return true;
}

bool read_order(Settings& settings, std::string_view text) {
  settings.reversed = text == "reversed";
  return settings.reversed || text == "forward";
}

bool read_pools(Settings& settings, std::string_view text) {
  settings.pools = text == "on";
  return settings.pools || text == "off";
}

bool read_unwritten(Settings& settings, std::string_view text) {
  settings.may_read_unwritten = text == "garbage";
  return settings.may_read_unwritten || text == "fault";
}

struct Option {
  const char* name;
  const char* by_default;
  const char* expected;
  bool (*read)(Settings&, std::string_view);
};

constexpr Option kOptions[] = {
    {"TEXC_SIM_ARCH", "sm_80", "sm_75, sm_80, sm_86, sm_89, sm_90 or sm_120", read_architecture},
    {"TEXC_SIM_ORDER", "forward", "forward or reversed", read_order},
    {"TEXC_SIM_MAX_GRID", "2147483647", "a positive number, or three as in 4,2,2", read_max_grid},
    {"TEXC_SIM_POOLS", "on", "on or off", read_pools},
    {"TEXC_SIM_UNWRITTEN", "fault", "fault or garbage", read_unwritten},
    {"TEXC_SIM_DEVICES", "2", "a number from 0 to 8",
     [](Settings& s, std::string_view v) { return read_number(v, s.devices, 0, kMaxDevices); }},
    {"TEXC_SIM_MEMORY", "0", "a number of bytes",
     [](Settings& s, std::string_view v) { return read_number(v, s.memory_limit); }},
    {"TEXC_SIM_WATCHDOG", "1000000000", "a number of instructions",
     [](Settings& s, std::string_view v) { return read_number(v, s.watchdog); }},
};

}  // namespace

std::uint64_t Settings::memory_bytes() const {
  return memory_limit != 0 ? memory_limit
                           : std::uint64_t{1024} * 1024 * 1024 * architecture.memory_gib;
}

void Settings::set(std::string_view name, const char* value) {
  const auto* option = std::ranges::find(kOptions, name, &Option::name);
  if (option == std::end(kOptions))
    fail(Result::InvalidValue, "there is no setting called {}", name);
  if (value == nullptr) value = std::getenv(option->name);
  if (value == nullptr || *value == '\0') value = option->by_default;
  Settings changed = *this;
  if (!option->read(changed, value))
    fail(Result::InvalidValue, "{} is '{}', but must be {}", name, value, option->expected);
  *this = changed;
}

Settings Settings::from_environment() {
  Settings settings;
  for (const Option& option : kOptions) settings.set(option.name, nullptr);
  return settings;
}

}  // namespace texc::sim
