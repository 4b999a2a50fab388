#pragma once

// The file of a saved kernel, as docs/saved-kernels.md specifies it.

#include <string>
#include <string_view>

#include "driver/stored/sealed_code.h"
#include "texc/error.h"

namespace texc::stored {

struct SavedKernel {
  Record program;
  Digest program_digest;
  SealedCode code;

  std::string write() const;
  /// Any bytes are safe to read: those that `write` did not make are an `Error`.
  static SavedKernel read(std::string_view bytes);
};

/// Throws `cause`, which is about "it", as an error about a saved kernel.
[[noreturn]] void fail_as_damaged(const Error& cause);

}  // namespace texc::stored
