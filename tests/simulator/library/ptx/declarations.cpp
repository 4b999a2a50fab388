#include "ptx/declarations.h"

#include <algorithm>
#include <bit>

namespace texc::sim {
namespace {

std::vector<Variable> parse_parameters(Cursor& cursor) {
  std::vector<Variable> parameters;
  if (!cursor.accept("(") || cursor.accept(")")) return parameters;
  do {
    cursor.expect(".param");
    parameters.push_back(parse_variable(cursor, Space::Parameter));
  } while (cursor.accept(","));
  cursor.expect(")");
  return parameters;
}

std::array<unsigned, 3> parse_extent(Cursor& cursor) {
  std::array<unsigned, 3> extent = {1, 1, 1};
  for (unsigned& axis : extent) {
    axis = static_cast<unsigned>(cursor.take_integer());
    if (!cursor.accept(",")) break;
  }
  return extent;
}

}  // namespace

Variable parse_variable(Cursor& cursor, Space space) {
  Variable variable{.space = space};
  if (cursor.accept(".align")) variable.alignment = cursor.take_integer();
  if (!std::has_single_bit(variable.alignment)) refuse_ptx("an alignment must be a power of two");
  const std::string_view word = cursor.take();
  const std::optional<Type> type = type_named(word.substr(1));
  if (!type || type == kPredicate) refuse_ptx("a variable cannot be of the type '{}'", word);
  variable.type = *type;
  variable.bytes = type->bytes();
  variable.alignment = std::max(variable.alignment, variable.bytes);
  // What a pointer points to is only a hint.
  if (cursor.peek().starts_with(".ptr"))
    while (cursor.peek().starts_with('.') || cursor.at_number()) cursor.take();
  variable.name = cursor.take();
  while (cursor.accept("[")) {
    variable.bytes *= cursor.peek() == "]" ? 0 : cursor.take_integer();
    cursor.expect("]");
  }
  return variable;
}

Routine parse_routine(Cursor& cursor, bool is_entry) {
  Routine routine{.is_entry = is_entry};
  routine.results = parse_parameters(cursor);
  routine.name = cursor.take();
  routine.parameters = parse_parameters(cursor);
  for (;;) {
    if (cursor.accept(".maxntid")) {
      const auto [x, y, z] = parse_extent(cursor);
      routine.max_threads = x * y * z;
    } else if (cursor.accept(".reqntid")) {
      routine.required_block = parse_extent(cursor);
    } else if (cursor.accept(".minnctapersm") || cursor.accept(".maxnreg")) {
      cursor.take_integer();
    } else if (!cursor.accept(".noreturn")) {
      break;
    }
  }
  if (cursor.accept(";")) return routine;
  routine.body = cursor;
  cursor.skip_braces();
  return routine;
}

}  // namespace texc::sim
