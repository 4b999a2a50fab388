#pragma once

#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/cuda/identifiers.h"
#include "codegen/cuda/index_ranges.h"
#include "codegen/cuda/prelude.h"
#include "ir/buffer.h"

namespace texc::codegen::cuda {

/// What the device functions of one program share.
struct Source {
  Prelude prelude;
  Identifiers function_names;
  std::string functions;
  std::vector<std::string> messages;  ///< Of the checks in them.
};

/// C's precedence, from loose to tight.
enum class Binding : std::uint8_t {
  Choice,
  Or,
  And,
  Bits,  ///< Shifts and bitwise operators, which always get brackets as operands.
  Comparison,
  Sum,
  Product,
  Unary,
  Atom,
};

/// An expression of CUDA C.
struct Code {
  std::string text;
  Binding binding = Binding::Atom;
  bool is_narrow = false;  ///< It stands for an `int64`, but is an `int`.

  std::string within(Binding outer) const { return binding < outer ? "(" + text + ")" : text; }
};

/// A device function as far as it is written, and what has been declared in it.
struct FunctionText {
  std::string text;
  std::string indent;
  Identifiers identifiers;
  IndexRanges ranges;
  std::unordered_map<const ir::Buffer*, std::string> buffers;
  ir::ExprMap<Code> variables;
  ir::ExprSet unrolled_counters;

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text += indent + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
};

/// Whether a buffer is declared as a plain variable, and not as an array.
inline bool is_scalar(const ir::Buffer& buffer) {
  return buffer.kind == ir::Buffer::Kind::Register && buffer.shape.empty();
}

}  // namespace texc::codegen::cuda
