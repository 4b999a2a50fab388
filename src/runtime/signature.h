#pragma once

// What a kernel expects of its arguments. It is plain data, so that it can be stored beside code.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "texc/view.h"

namespace texc::runtime {

/// The position of a term in `Signature::terms`, which stands for the formula that ends there.
using Formula = std::uint32_t;

/// One step of integer arithmetic over sizes. A condition is 0 or 1.
struct Term {
  enum class Op : std::uint8_t {
    Size,
    Constant,
    Add,
    Sub,
    Mul,
    FloorDiv,
    Mod,
    Min,
    Max,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Equal,
    Less,
    Select,
  };
  Op op;
  std::array<Formula, 3> operands{};  ///< Earlier terms. Those that `op` lacks repeat the first.
  std::int64_t constant = 0;
};

struct Signature {
  struct Size {
    std::string name;
    std::optional<std::int64_t> compiled_in;
    bool is_computed = false;  ///< By the kernel, as it runs.
  };
  struct Extent {
    Formula formula;
    std::string text;
  };
  struct Parameter {
    std::string name;
    DType dtype;
    std::vector<Extent> shape;
  };
  struct Condition {
    Formula holds;
    std::string message;  ///< Each `{}` shows the next of `values`.
    std::vector<Formula> values;

    /// The message, with `value_of(formula)` filled in for each of `values`.
    std::string text(const std::function<std::int64_t(Formula)>& value_of) const;
  };

  std::vector<Size> sizes;
  /// A `Size` term for each of `sizes`, in order, and then all that is made of them.
  std::vector<Term> terms;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;
  std::vector<Condition> conditions;
  /// The pairs (output, input) that may be the very same view.
  std::vector<std::pair<int, int>> in_place;
  /// Those of them that are, unless the caller gives that output memory of its own.
  std::vector<std::pair<int, int>> updates;
  Device device = Device::Cpu;

  bool computes_sizes() const { return std::ranges::any_of(sizes, &Size::is_computed); }
};

/// The value of a term, given those of its operands; nothing if it overflows.
std::optional<std::int64_t> evaluate(const Term& term, std::int64_t a, std::int64_t b,
                                     std::int64_t c);

/// Throws unless `name` is among `sizes` and `value` may be a size; returns its position.
std::size_t find_size(const std::vector<Signature::Size>& sizes, const std::string& name,
                      std::int64_t value);

}  // namespace texc::runtime
