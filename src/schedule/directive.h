#pragma once

#include <string>
#include <vector>

#include "texc/error.h"
#include "texc/schedule.h"

namespace texc::schedule {

/// One line of a schedule.
struct Directive {
  enum class Kind : std::uint8_t { Primitive, Specialize, Comment };
  Kind kind = Kind::Primitive;
  std::string name;                    ///< The primitive, or the text of a comment.
  std::vector<std::string> arguments;  ///< The words before any `as`.
  std::vector<std::string> new_names;  ///< The words after it.
  Expr condition;                      ///< Of `specialize`.
  Schedule alternative;                ///< Likewise.
  SourceLocation location = SourceScope::current();
};

/// A primitive's line as `.te` files spell it.
std::string spelling(const Directive& directive);

}  // namespace texc::schedule
