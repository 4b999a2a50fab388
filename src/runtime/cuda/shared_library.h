#pragma once

#include <dlfcn.h>

#include <optional>
#include <string>
#include <utility>

#include "base/diagnostics.h"

namespace texc::runtime::cuda {

/// A library that is loaded at run time and stays loaded.
class SharedLibrary {
 public:
  /// Gives nothing if it cannot be loaded, and then sets `problem` to the loader's words.
  static std::optional<SharedLibrary> open(const std::string& name, std::string& problem) {
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) return {{name, handle}};
    problem = dlerror();
    return std::nullopt;
  }

  template <typename Function>
  Function* find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (address == nullptr) {
      throw Error(fmt::format("{} lacks {}", name_, symbol), "texc needs CUDA 12 or later");
    }
    return reinterpret_cast<Function*>(address);
  }

 private:
  SharedLibrary(std::string name, void* handle) : name_(std::move(name)), handle_(handle) {}

  std::string name_;
  void* handle_;
};

}  // namespace texc::runtime::cuda
