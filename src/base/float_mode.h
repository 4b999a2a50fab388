#pragma once

// A thread's floating-point mode: how it rounds, whether it flushes denormals to zero, and which
// exceptions trap. Hosts change it, as torch.set_flush_denormal and any library that is linked with
// -ffast-math do. A kernel's call follows its caller's mode, and the compiler follows none.
//
// <cfenv> knows nothing of flushing, and saving its whole environment takes longer than a call.

#include <cstdint>

namespace texc {

/// By default, the standard mode of IEEE 754: to nearest, with denormals and without traps.
class FloatMode {
 public:
  bool operator==(const FloatMode&) const = default;

#if defined(__x86_64__)
  static FloatMode of_this_thread() {
    FloatMode mode;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(mode.sse_), "=m"(mode.x87_));
    mode.sse_ &= ~sse_flags;
    return mode;
  }

  /// The flags of exceptions that have happened stay as they are.
  void install() const {
    std::uint32_t sse = 0;
    asm volatile("stmxcsr %0" : "=m"(sse));
    sse = (sse & sse_flags) | sse_;
    asm volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87_) : "memory");
  }

 private:
  static constexpr std::uint32_t sse_flags = 0x3F;
  std::uint32_t sse_ = 0x1F80;
  std::uint16_t x87_ = 0x037F;  ///< The C library asks this one how to round decimal numbers.
#else
  static FloatMode of_this_thread() {
    FloatMode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode.fpcr_));
    return mode;
  }

  void install() const { asm volatile("msr fpcr, %0" : : "r"(fpcr_) : "memory"); }

 private:
  std::uint64_t fpcr_ = 0;
#endif
};

/// While one lives, this thread has the mode, by default the standard one. Where it has that
/// already, this takes a few cycles.
class FloatModeScope {
 public:
  explicit FloatModeScope(FloatMode mode = {}) : differs_(mode != outer_) {
    if (differs_) mode.install();
  }
  ~FloatModeScope() {
    if (differs_) outer_.install();
  }
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;

 private:
  FloatMode outer_ = FloatMode::of_this_thread();
  bool differs_;
};

}  // namespace texc
