#pragma once

#include "runtime/code.h"
#include "runtime/signature.h"

namespace texc::runtime {

/// What a `Kernel` owns.
struct Executable {
  Signature signature;
  Code code;
};

}  // namespace texc::runtime
