#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/image.h"

namespace texc::runtime::cuda {

/// The variants of one of the runtime's own device functions, which are written in PTX. Each is
/// loaded on a device when it is first needed there, and stays loaded.
template <typename Variant>
class BuiltinFunction {
 public:
  explicit BuiltinFunction(const char* name) : name_(name) {}

  /// `write_ptx()` gives the code of this variant.
  template <typename WritePtx>
  FunctionHandle on(const Gpu& gpu, const Variant& variant, WritePtx write_ptx) {
    const std::lock_guard lock(mutex_);
    FunctionHandle& function = loaded_[{gpu.ordinal(), variant}];
    if (function == nullptr) {
      const Image image{.architecture = oldest_architecture, .ptx = write_ptx()};
      driver().find_function(&function, load(image, gpu), name_);
    }
    return function;
  }

 private:
  const char* name_;
  std::mutex mutex_;
  std::map<std::pair<int, Variant>, FunctionHandle> loaded_;
};

}  // namespace texc::runtime::cuda
