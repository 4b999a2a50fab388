#include "driver/state.h"

#include <cstdio>
#include <new>

namespace texc::sim {

Driver& driver() {
  static Driver* const instance = [] {
    auto* made = new Driver;
    for (int device = 0; device < kMaxDevices; ++device)
      made->contexts.push_back({.device = device, .primary = true});
    return made;
  }();
  return *instance;
}

Settings& settings() {
  if (!driver().settings) driver().settings = Settings::from_environment();
  return *driver().settings;
}

void report(const std::string& text) {
  driver().report = text;
  std::fprintf(stderr, "GPU simulator: %s\n", text.c_str());
}

Result enter_unchecked(const char* call, const std::function<Result()>& body) {
  const std::lock_guard lock(driver().mutex);
  try {
    return body();
  } catch (const Fault& fault) {
    if (!fault.cause.empty()) report(fmt::format("{}: {}", call, fault.cause));
    return fault.result;
  } catch (const std::bad_alloc&) {
    return Result::OutOfMemory;
  }
}

void check_device(int device) {
  if (device < 0 || device >= settings().devices)
    fail(Result::InvalidDevice, "there is no device {}", device);
}

void check_healthy(const Context& context) {
  // It was reported when it happened.
  if (context.error != Result::Success) throw Fault{context.error, {}};
}

}  // namespace texc::sim
