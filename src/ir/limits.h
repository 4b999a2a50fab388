#pragma once

// The limits on a program, which docs/language.md states, and recursion past them.

#include <cstddef>
#include <string_view>

#include "base/stack.h"
#include "ir/node.h"

namespace texc::ir {

/// Of an expression that a user writes. With that, no walk needs more stack than an entry point
/// has.
inline constexpr int max_expression_depth = 4000;
/// Of one stage, with the reduce axes around any part of it. Each is a loop inside the last.
inline constexpr std::size_t max_axes = 64;
/// Of a program, with its inputs and constants.
inline constexpr std::size_t max_stages = 200'000;

/// Throws if `e` is too deep. `what` names it for the message.
void check_depth(const Expr& e, std::string_view what);

/// `f()`, which walks the operands of `e`. It is for the walks that no limit bounds: those of an
/// expression that is not yet in a stage, or whose functions have been expanded.
template <typename F>
auto descend(const Expr& e, F&& f) {
  constexpr int shallow = 32;
  constexpr std::size_t room_for_shallow = 256 << 10;
  return e->depth <= shallow ? f() : with_stack(room_for_shallow, f);
}

}  // namespace texc::ir
