#pragma once

// LLVM ends the process when it runs out of memory or gives up. texc throws instead.
//
// LLVM is built without exceptions, so one that passes through it runs no destructors there. The
// objects that it was changing may then be in any state, and must be left alone.

#include <exception>
#include <memory>
#include <tuple>
#include <utility>

namespace texc::codegen {

/// Call this before each use of LLVM. It installs the handlers that throw, and throws itself where
/// memory is already short: LLVM's first use fills tables that all later ones need.
void enter_llvm();

/// Holds an object of LLVM's. If an exception ends its scope, the object is leaked.
template <typename T>
class LeakOnUnwind {
 public:
  template <typename... Arguments>
  explicit LeakOnUnwind(Arguments&&... arguments)
      : object_(std::make_unique<T>(std::forward<Arguments>(arguments)...)) {}
  ~LeakOnUnwind() {
    if (std::uncaught_exceptions() > exceptions_) std::ignore = object_.release();
  }
  LeakOnUnwind(const LeakOnUnwind&) = delete;
  LeakOnUnwind& operator=(const LeakOnUnwind&) = delete;

  T& operator*() const { return *object_; }
  T* operator->() const { return object_.get(); }

 private:
  std::unique_ptr<T> object_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace texc::codegen
