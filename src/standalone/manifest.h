#pragma once

// What the compiler tells the runtime that it puts into a built kernel. Both come from one build of
// texc, so none of this needs a version.

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/abi.h"
#include "runtime/signature.h"

namespace texc::standalone {

struct Manifest {
  /// A part of `Embedded::constants`.
  struct Constant {
    std::int64_t offset;
    std::int64_t bytes;
  };

  std::string name;
  runtime::Signature signature;
  /// The sizes that the C function takes after the tensors.
  std::vector<std::string> passed_sizes;
  std::vector<Constant> constants;
  std::string cpu;
  std::vector<std::string> features;  ///< Of that CPU.
  int threads = 0;                    ///< 0 for as many as the process may run.
};

struct LoadedKernel;

/// The variable that a kernel's C function passes to the runtime.
struct Embedded {
  texc_entry entry;
  const char* manifest;  ///< As plain data.
  std::int64_t manifest_bytes;
  const char* constants;
  std::atomic<const LoadedKernel*> loaded;  ///< Null until the first call.
};

/// The runtime's one function: see call.cpp.
inline constexpr const char* call_symbol = "texc_call";

}  // namespace texc::standalone
