#pragma once

// Where the time of a call goes. docs/profiling.md explains the figures.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "texc/kernel.h"

namespace texc {

/// What `Kernel::profile` measures.
struct Profile {
  /// A fused group: a stage that is computed whole, with all that is computed inside its loops.
  struct Stage {
    /// The tensors that it computes, as in "H + Y". If it only prepares for one, the compiler's
    /// name for its result follows, as in "Y (W_packed)".
    std::string name;
    /// The positions in `stages` of those whose results it reads.
    std::vector<std::size_t> producers;
    /// The median over the calls. It is 0 on the simulator.
    double ms = 0;
    /// Its operations on floats. They are unknown for an extern stage, and where the length of a
    /// loop depends on data or on another loop.
    std::optional<double> flops;
    /// The size of the tensors that it takes and gives.
    double bytes = 0;
    /// What plain loops reach on this machine, in arithmetic and in streaming about as many bytes.
    std::optional<double> peak_gflops;
    std::optional<double> peak_gbps;

    /// Billions of `flops` and of `bytes` a second.
    std::optional<double> gflops() const;
    std::optional<double> gbps() const;
    /// The greater of those as a share of its peak, and which it is: "arithmetic" or "memory".
    std::optional<double> fraction_of_limit() const;
    std::optional<std::string> bound() const;
  };

  /// Those that ran, in order. What depends only on constants has run when the kernel was built.
  std::vector<Stage> stages;
  /// The median of a whole call, and how many were timed.
  double ms = 0;
  std::int64_t calls = 0;
};

/// A table with a row for each stage.
std::string to_string(const Profile& profile);
/// A Graphviz drawing of the stages, in which the slower are the redder.
std::string to_dot(const Profile& profile);

}  // namespace texc
