#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/code.h"
#include "runtime/signature.h"

namespace texc::runtime {

/// The fast path of most calls on the CPU: the arguments are dense and apart, and each size is
/// compiled in or is an extent of one. It reports no errors: any other call falls back to
/// `Binding`, which checks it in full.
class FastCall {
 public:
  explicit FastCall(const Signature& signature);

  /// Runs `code` if this is such a call, passes every check, and has fewer bytes in its arguments
  /// than `limit`; tells whether it did.
  bool run(const Code& code, std::span<const View> inputs, std::span<const View> outputs,
           std::size_t limit = SIZE_MAX) const;

 private:
  /// Of buffers and of terms. A larger kernel does not notice the longer way.
  static constexpr std::size_t capacity = 64;

  struct Argument {
    DType dtype;
    std::size_t rank;
    std::size_t element_bytes;
  };
  struct Extent {
    Formula formula;
    bool is_first;  ///< Nothing before it gives the formula's value.
  };
  /// A term that is a constant, or a size that is compiled in.
  struct Fixed {
    Formula formula;
    std::int64_t value;
  };
  struct Derived {
    Formula formula;
    Term term;
    bool is_extent;  ///< An argument has claimed a value for it.
  };

  /// Evaluates the derived terms; tells whether the arguments and the conditions agree with them.
  bool derive(std::int64_t* values) const;

  bool is_possible_;
  std::size_t inputs_;
  std::vector<Argument> arguments_;
  std::vector<Extent> extents_;  ///< Of all arguments, in order.
  std::vector<Fixed> fixed_;
  std::vector<Derived> derived_;
  std::vector<Formula> conditions_;
};

}  // namespace texc::runtime
