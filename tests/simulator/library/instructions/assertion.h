#pragma once

#include <string_view>

#include "machine/kernel.h"

namespace texc::sim {

/// The driver's own function behind `assert`. It takes the condition's text, a file, a line, a
/// function and the size of a character.
inline constexpr std::string_view kAssertFail = "__assertfail";
inline constexpr std::size_t kAssertFailParameters = 5;

/// Stands for a call of it. Operand 0 is the local address of the first parameter.
void fail_assertion(Warp& warp, const Instruction& instruction, Lanes lanes);

}  // namespace texc::sim
