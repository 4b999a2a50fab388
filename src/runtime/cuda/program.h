#pragma once

// What the host does in one call of a CUDA kernel. It is plain data, so that it can be stored.

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "runtime/signature.h"

namespace texc::runtime::cuda {

/// Every buffer that a device function is given starts at a multiple of this many bytes.
inline constexpr std::int64_t argument_alignment = 16;
/// The same for scratch memory, which may also be read for this many bytes past its end.
inline constexpr std::int64_t scratch_alignment = 256;

/// Where device code reports a failed check. The first thread to change `claimed` from 0 to 1 fills
/// in the rest.
struct Fault {
  std::int32_t claimed;
  std::int32_t message;  ///< A position in `Program::messages`.
  std::array<std::int64_t, 31> values;
};

/// Buffers count from 0: the inputs, the outputs, the constants, then scratch memory.
using BufferId = std::uint32_t;

/// Runs a device function, unless the grid is empty. It takes a pointer for each of `buffers`, an
/// `int64` for each of `scalars` and then, if it `can_fail`, a pointer to a `Fault`.
struct Launch {
  std::string function;
  /// The blocks wanted. Where that is past the device's limit, the blocks launched do the rest.
  std::array<Formula, 3> grid;
  std::array<std::int32_t, 3> block;
  std::int32_t shared_bytes = 0;  ///< Dynamic shared memory.
  std::vector<BufferId> buffers;
  std::vector<Formula> scalars;
  bool can_fail = false;
};

/// Scratch memory, which lasts until its `Release` or the end of the call.
struct Allocate {
  BufferId buffer;
  Formula bytes;
  bool is_zeroed = false;
};

struct Release {
  BufferId buffer;
};

/// Runs an extern stage. `extents` holds the shapes of all its buffers, one after another.
struct CallHost {
  std::int32_t function;
  std::vector<BufferId> buffers;
  std::vector<Formula> extents;
};

/// Waits for the device, and gives a size the value in a buffer, as `texc_runtime::take_size` does.
struct TakeSize {
  std::size_t size;
  BufferId buffer;
};

/// Tells a profiler that a fused group starts, as `texc_runtime::probe` does.
struct Probe {
  std::size_t step;
};

struct Step {
  Formula when;  ///< The step is skipped where this is 0.
  std::variant<Launch, Allocate, Release, CallHost, Signature::Condition, Probe, TakeSize> action;
};

struct Program {
  std::string source;  ///< CUDA C, which includes no header.
  /// A `Size` term for each size of the signature, in order, and then all that is made of them.
  std::vector<Term> terms;
  std::vector<Step> steps;
  /// Allocations and launches that depend on constants alone, as the packing of weights does. They
  /// run once for each device, and all their formulas are constants.
  std::vector<Step> setup;
  BufferId first_constant = 0;
  std::uint32_t scratch_buffers = 0;
  /// What each failed check says. Each `{}` shows the next of `Fault::values`.
  std::vector<std::string> messages;
};

}  // namespace texc::runtime::cuda
