#pragma once

// The outline of a module: its variables and functions, with their bodies left as tokens.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "machine/kernel.h"
#include "ptx/tokens.h"

namespace texc::sim {

struct Variable {
  std::string_view name;
  Space space = Space::Global;
  Type type;
  std::uint64_t alignment = 1;
  std::uint64_t bytes = 0;  ///< Zero for an array of unknown size.
};

/// Reads what follows the space, as in `.align 4 .b8 table[16]`.
Variable parse_variable(Cursor& cursor, Space space);

/// A kernel or a device function.
struct Routine {
  std::string_view name;
  bool is_entry = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  unsigned max_threads = 0;
  std::array<unsigned, 3> required_block{};
  std::optional<Cursor> body;
};

/// Reads what follows `.entry` or `.func`.
Routine parse_routine(Cursor& cursor, bool is_entry);

/// What the code of a module can name.
struct Declarations {
  int architecture = 0;
  std::map<std::string_view, Routine> routines;
  std::map<std::string_view, std::uint64_t> addresses;  ///< Of global and constant variables.
  std::map<std::string_view, Variable> shared;
};

}  // namespace texc::sim
