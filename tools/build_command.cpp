#include <filesystem>

#include "commands.h"
#include "setup.h"
#include "texc/standalone.h"

namespace texc::cli {

void build_command(Request request) {
  Program program = load_checked(request);
  const BuildOptions options = build_options(request, program, request.sizes);
  const std::string name =
      request.name.empty() ? std::filesystem::path(request.file).stem().string() : request.name;
  build_standalone(std::move(program.inputs), std::move(program.outputs), request.output, name,
                   options);
}

}  // namespace texc::cli
