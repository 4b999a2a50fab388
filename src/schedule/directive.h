#pragma once

#include <string>
#include <variant>
#include <vector>

#include "texc/error.h"
#include "texc/schedule.h"

namespace texc::schedule {

class Plan;
struct Command;

/// A row of the table of primitives, which the parser, the printer and the bindings all follow.
/// primitives/define.h makes one from a function.
struct Primitive {
  DirectiveForm form;
  /// A letter for each argument: `n` for a name, `l` for a loop, `e` for either, `p` for a positive
  /// number and `w` for any word. A last `*` allows any number of further words, and a last `?`
  /// one or none. So `split C.i 8` has "lp".
  std::string words;
  void (*apply)(const Command&, Plan&);
};

/// A use of a primitive. It holds only names and numbers, so it suits any plan with those names.
struct Command {
  const Primitive* primitive;
  std::vector<std::string> arguments = {};  ///< The words before any `as`.
  std::vector<std::string> new_names = {};  ///< The words after it.
};

struct Specialization {
  Expr condition;
  Schedule alternative;
};

struct Comment {
  std::string text;
};

/// One line of a schedule, or one block.
struct Directive {
  std::variant<Command, Specialization, Comment> content;
  SourceLocation location = SourceScope::current();

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&content);
  }
};

/// Adds a row to the table, which keeps it in place.
const Primitive& add_primitive(Primitive primitive);

/// Throws an `Error` that shows the right form, unless `line` has it.
Command parse_command(std::string_view line);
/// The line as `.te` files spell it.
std::string spelling(const Command& command);

/// Carries out the directive if it is a command, or throws an `Error` that says why it cannot and
/// what would do.
void apply(const Directive& directive, Plan& plan);
/// `plan` after the directives of `schedule` that apply where no specialization does.
Plan apply_schedule(Plan plan, const Schedule& schedule);

/// Whether a word of a command is a positive number below 10^9.
bool is_count(const std::string& word);

}  // namespace texc::schedule
