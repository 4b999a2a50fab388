#pragma once

// What the simulator offers beyond the driver's API. A test that has loaded libcuda.so.1 finds
// these with TEXC_SIM_FIND; with a real driver, it finds none of them.

#include <dlfcn.h>

#include <cstdint>

/// The function `name` of this header in the library that `dlopen` gave as `library`, or null.
#define TEXC_SIM_FIND(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

#pragma GCC visibility push(default)
extern "C" {

/// Totals over the kernels that have run. A kernel runs at a synchronisation, not at its launch.
struct texc_sim_counters {
  std::uint64_t launches;
  std::uint64_t instructions;  ///< Each counts once a warp.
  std::uint64_t barriers;      ///< Each counts once a block.
  std::uint64_t matrix_multiplies;

  /// The distinct 32-byte sectors of global memory in each request of a warp.
  std::uint64_t sectors_loaded;
  std::uint64_t sectors_stored;
  std::uint64_t sectors_updated;  ///< By atomics, which count here alone.

  /// Requests of a warp to shared memory, and the extra passes that bank conflicts cost them.
  /// Atomics count as stores.
  std::uint64_t shared_loads;
  std::uint64_t shared_stores;
  std::uint64_t load_conflicts;
  std::uint64_t store_conflicts;

  /// The same for `ldmatrix`, which counts here alone. Each 8 x 8 matrix takes a pass of its own.
  std::uint64_t matrix_loads;
  std::uint64_t matrix_load_conflicts;

  std::uint64_t graph_launches;
};

void texc_sim_read_counters(texc_sim_counters* counters);
void texc_sim_reset_counters();

/// The latest fault or refused call in words, or "". It is valid until this thread asks again.
const char* texc_sim_report();

/// Forgets the report, and lifts the sticky error of every context.
void texc_sim_clear_fault();

/// Sets what the environment variable `name` sets, such as TEXC_SIM_ORDER, for later calls. A null
/// `value` restores the setting that the process began with. Returns a `CUresult`.
int texc_sim_set(const char* name, const char* value);

/// How many allocations the program has made and not freed, pinned host memory included.
std::uint64_t texc_sim_live_allocations();

/// How many launches, copies and other operations wait in streams for a synchronisation.
std::uint64_t texc_sim_pending_operations();
}
#pragma GCC visibility pop
