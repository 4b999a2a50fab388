#include "openmp.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <fstream>
#include <sstream>
#include <string>

namespace texc::python {
namespace {

/// Linux marks a process that has forked and not yet called `exec`; see proc_pid_stat(5).
bool was_forked_before_import() {
  constexpr unsigned forked_without_exec = 0x40;
  constexpr int fields_between_name_and_flags = 6;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int i = 0; i < fields_between_name_and_flags; ++i) fields >> line;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

bool is_forked = [] {
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return was_forked_before_import();
}();

/// What compilers call for `#pragma omp parallel`: part of the C interface of OpenMP's runtimes.
using RunTeam = void(void (*body)(void*), void* data, unsigned threads, unsigned flags);

RunTeam* find_run_team() {
  void* pytorch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  return pytorch != nullptr ? reinterpret_cast<RunTeam*>(dlsym(pytorch, "GOMP_parallel")) : nullptr;
}

}  // namespace

ParallelFor openmp_team(int threads) {
  static RunTeam* const run_team = find_run_team();
  if (run_team == nullptr || is_forked) return {};

  return [threads](std::int64_t count, const std::function<void(std::int64_t)>& task) {
    std::atomic<std::int64_t> next = 0;
    auto member = [&] {
      for (std::int64_t i = next++; i < count; i = next++) task(i);
    };
    // The team is whole even for fewer tasks, as OpenMP ends the threads that one leaves out.
    run_team([](void* body) { (*static_cast<decltype(member)*>(body))(); }, &member, threads, 0);
  };
}

}  // namespace texc::python
