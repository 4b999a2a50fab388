#pragma once

#include <memory>

#include "runtime/code.h"
#include "runtime/fast_call.h"
#include "runtime/signature.h"

namespace texc::driver {
class CallVersions;
}

namespace texc::runtime {

namespace cuda {
class Module;
}

/// What a `Kernel` owns.
struct Executable {
  Signature signature;
  /// A CUDA kernel has only constants and host calls here.
  Code code;
  std::shared_ptr<const cuda::Module> cuda = nullptr;
  std::shared_ptr<const driver::CallVersions> versions = nullptr;
  FastCall fast_call{signature};
};

}  // namespace texc::runtime
