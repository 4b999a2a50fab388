#include <fmt/core.h>

#include "commands.h"
#include "setup.h"

namespace texc::cli {

void lower_command(Request request) {
  const Program program = load_checked(request);
  const BuildOptions options = build_options(request, program, request.sizes);
  fmt::print("{}", lower(program.inputs, program.outputs, options, request.form));
}

}  // namespace texc::cli
