#pragma once

// The part of NVRTC's interface that texc uses, found and loaded at run time.

#include <cstddef>
#include <string>
#include <utility>

#include "runtime/cuda/shared_library.h"

namespace texc::codegen::cuda {

/// Each function returns 0 or an error, for `check`.
struct Nvrtc {
  using Handle = struct OpaqueProgram*;
  static constexpr int faulty_source = 6;

  /// One of the things that a compilation leaves.
  struct Result {
    int (*size)(Handle, std::size_t*);
    int (*get)(Handle, char*);
  };

  explicit Nvrtc(const runtime::cuda::SharedLibrary& library);

  void check(int status, const std::string& log_text = {}) const;
  std::pair<int, int> version() const;

  const char* (*error_text)(int);
  int (*get_version)(int* major, int* minor);
  int (*count_architectures)(int*);
  int (*architectures)(int*);
  int (*create)(Handle*, const char* source, const char* name, int headers,
                const char* const* header_texts, const char* const* header_names);
  int (*destroy)(Handle*);
  int (*compile)(Handle, int count, const char* const* options);
  Result log;
  Result ptx;
  Result cubin;
};

/// NVRTC; or else an `Error` that says how to get it.
const Nvrtc& nvrtc();

}  // namespace texc::codegen::cuda
