#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fuzz/trial.h"

namespace texc::fuzz {

/// A child process that serves requests, and is replaced when it dies. The process that owns one
/// must have no other threads.
class Worker {
 public:
  using Service = std::function<void(const std::string& request, const Report& report)>;

  /// All that was reported about one request. An exception, a crash or a hang is a "fault", and so
  /// is using more than the CPU time allowed.
  struct Reports {
    std::vector<std::pair<std::string, std::string>> items;

    /// The latest on this topic, or nothing.
    std::string last(std::string_view topic) const;
  };

  Worker(Service service, int cpu_seconds)
      : service_(std::move(service)), cpu_seconds_(cpu_seconds) {}
  ~Worker() { stop(); }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  Reports ask(const std::string& request);
  /// Ends the child, and returns its status. The next request gets a fresh one.
  int stop();

 private:
  void start();
  [[noreturn]] void serve() const;

  Service service_;
  int cpu_seconds_;
  pid_t child_ = 0;
  int socket_ = -1;
};

}  // namespace texc::fuzz
