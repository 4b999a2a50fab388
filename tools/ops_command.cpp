#include <fmt/core.h>

#include "commands.h"
#include "texc/ops.h"

namespace texc::cli {

void ops_command() {
  for (const std::string& name : operator_names()) {
    const Operator& op = find_operator(name);
    fmt::print("{}\n    {}\n", to_string(op), op.summary);
  }
}

}  // namespace texc::cli
