#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/cuda/assertion.h"
#include "runtime/cuda/faults.h"
#include "runtime/cuda/image.h"
#include "runtime/cuda/program.h"
#include "runtime/cuda/replay.h"

namespace texc::runtime::cuda {

/// A kernel's program and device code. It needs no driver until it is first called, and is then
/// loaded on each device that it is called on.
class Module {
 public:
  /// What a module has on one device.
  struct Loaded {
    const Gpu* gpu;
    ModuleHandle handle;
    std::vector<FunctionHandle> functions;  ///< For each step; null unless it is a launch.
    /// The constants that the steps read, and what the setup has made of others.
    std::map<BufferId, Array> constants;
    mutable Replays replays;
    std::optional<Assertion> assertion;  ///< If the program has checks.

    Loaded(const Gpu& on, ModuleHandle module) : gpu(&on), handle(module) {}
    ~Loaded();
    Loaded(const Loaded&) = delete;
    Loaded& operator=(const Loaded&) = delete;
  };

  Module(Program program, Image image);

  const Program& program() const { return program_; }
  const Messages& messages() const { return messages_; }
  /// Whether a call has many launches, and nothing between them that needs the host.
  bool suits_graph() const { return suits_graph_; }

  /// The first call for a device uploads `constants`, which are the same in each call.
  const Loaded& on(const Queue& queue, const std::vector<Array>& constants) const;

 private:
  Program program_;
  Image image_;
  Messages messages_;
  bool suits_graph_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::unique_ptr<Loaded>> loaded_;
};

}  // namespace texc::runtime::cuda
