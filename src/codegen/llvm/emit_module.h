#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ir/statement.h"
#include "ir/target.h"

namespace llvm {
class Module;
}

namespace texc::codegen {

/// Room after a scratch buffer for the widest vector that may start in it.
inline constexpr std::int64_t overhang_bytes = std::int64_t{256} * 8;

/// The symbol of the outlined function with this number.
inline std::string function_symbol(std::size_t number) {
  return "texc_function_" + std::to_string(number);
}

/// The flat functions that go into one object file.
struct Unit {
  /// The kernel's entry, if it is here.
  const ir::Function* entry = nullptr;
  /// Outlined functions (module.h) with their numbers. They take what an entry takes.
  std::vector<std::pair<std::size_t, const ir::Function*>> functions = {};
};

/// Adds to `module` the unit's functions, and a task for each parallel loop.
void emit_module(const Unit& unit, const ir::Target& target, llvm::Module& module);

}  // namespace texc::codegen
