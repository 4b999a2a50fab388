#pragma once

// Programs and schedules, to and from the `.te` language.

#include <string>
#include <string_view>

#include "texc/program.h"
#include "texc/schedule.h"

namespace texc {

/// The program as a `.te` file, with its schedule if it has one. The text has the same stages and
/// loops, so a schedule for either applies to the other. A large constant becomes a placeholder,
/// after the inputs. An extern stage is an error.
std::string to_string(const Program& program);
/// Writes that text to a file. A failure leaves no partial file.
void save_program(const std::string& path, const Program& program);

/// The schedule in one `schedule { ... }` block, as `to_string` and `texc tune` print it. Errors,
/// now and in `build`, point into `text` under the name `filename`.
Schedule parse_schedule(std::string_view text, std::string filename = "<schedule>");

}  // namespace texc
