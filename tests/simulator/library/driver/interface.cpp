// The simulator's own calls, for tests.

#include "simulator/interface.h"

#include <algorithm>

#include "driver/queue.h"

using texc::sim::driver;

void texc_sim_read_counters(texc_sim_counters* counters) {
  const std::lock_guard lock(driver().mutex);
  *counters = driver().counters;
}

void texc_sim_reset_counters() {
  const std::lock_guard lock(driver().mutex);
  driver().counters = {};
}

const char* texc_sim_report() {
  const std::lock_guard lock(driver().mutex);
  thread_local std::string copy;
  copy = driver().report;
  return copy.c_str();
}

void texc_sim_clear_fault() {
  const std::lock_guard lock(driver().mutex);
  driver().report.clear();
  for (texc::sim::Context& context : driver().contexts) {
    // The work behind a fault is dropped first.
    if (context.error != texc::sim::Result::Success) run_all(context);
    context.error = texc::sim::Result::Success;
  }
}

int texc_sim_set(const char* name, const char* value) {
  return static_cast<int>(texc::sim::enter_unchecked(__func__, [&] {
    texc::sim::settings().set(&texc::sim::non_null(name), value);
    return texc::sim::Result::Success;
  }));
}

std::uint64_t texc_sim_live_allocations() {
  const std::lock_guard lock(driver().mutex);
  return std::ranges::count_if(driver().memory.allocations(), [](const auto& entry) {
    const texc::sim::Allocation& allocation = *entry.second;
    return !allocation.free_requested &&
           (allocation.on_host() || allocation.kind == texc::sim::Allocation::Kind::Device);
  });
}

std::uint64_t texc_sim_pending_operations() {
  const std::lock_guard lock(driver().mutex);
  std::uint64_t count = 0;
  for (const texc::sim::Context& context : driver().contexts)
    for (const auto& stream : context.busy_streams) count += stream->pending.size();
  return count;
}
