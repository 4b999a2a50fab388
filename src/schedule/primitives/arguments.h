#pragma once

// The types of a primitive's parameters. `Argument<T>` says which words spell a `T`, finds it in a
// plan by those words, and writes them for it.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/dot_products.h"
#include "schedule/directive.h"
#include "schedule/plan.h"

namespace texc::schedule {

/// A name after `as`. Where it is empty, the primitive makes one up.
struct NewName {
  std::string text = {};
};

/// Some loops of one nest, written "C k i j".
using Loops = std::vector<LoopId>;

/// What one nest reads of a buffer, written "C"; or just what varies along an axis, written "C.j".
struct Reads {
  NestId nest;
  Expr along = {};
};

/// A nest and the dimensions of its storage, written "P j/16 k j%16".
struct Layout {
  NestId nest;
  std::vector<StorageDimension> dimensions;
};

/// A dot-product instruction by its name, or null where that is left out.
using Instruction = const ir::DotInstruction*;

/// A count that is 1 where it is left out.
struct OptionalCount {
  std::int64_t value = 1;
};

/// The part of a command that is yet to be read. Its form has been checked.
struct Words {
  std::span<const std::string> arguments;
  std::span<const std::string> new_names;

  const std::string& take() { return std::exchange(arguments, arguments.subspan(1)).front(); }
};

/// `words` are as in `Primitive`.
template <typename T>
struct Argument;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define TEXC_ARGUMENT(T, spelled)                                     \
  template <>                                                         \
  struct Argument<T> {                                                \
    static constexpr std::string_view words = spelled;                \
    static T read(Words& from, const Plan& plan);                     \
    static void write(const T& value, const Plan& plan, Command& to); \
  }
// NOLINTEND(bugprone-macro-parentheses)

TEXC_ARGUMENT(std::int64_t, "p");
TEXC_ARGUMENT(NewName, {});
TEXC_ARGUMENT(NestId, "n");
TEXC_ARGUMENT(ir::BufferPtr, "n");
TEXC_ARGUMENT(LoopId, "l");
TEXC_ARGUMENT(Loops, "nn*");
TEXC_ARGUMENT(Reads, "e");
TEXC_ARGUMENT(Layout, "n*");
TEXC_ARGUMENT(ir::LoopKind, "w");
TEXC_ARGUMENT(ir::Buffer::Kind, "n");
TEXC_ARGUMENT(Instruction, "?");
TEXC_ARGUMENT(OptionalCount, "?");

#undef TEXC_ARGUMENT

}  // namespace texc::schedule
