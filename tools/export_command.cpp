#include <filesystem>

#include "base/diagnostics.h"
#include "commands.h"
#include "frontend/file_kinds.h"
#include "setup.h"
#include "texc/onnx.h"
#include "texc/text.h"

namespace texc::cli {

void export_command(Request request) {
  const Program program = load_checked(request);
  if (!has_ending(request.output, ".te")) return save_onnx(request.output, program, request.sizes);

  // An ONNX model has taken in its sizes by now.
  if (!request.sizes.empty()) {
    throw Error("--size cannot fix a size of one .te file in another",
                "give it to the command that compiles the file");
  }
  std::error_code absent;
  if (std::filesystem::equivalent(request.file, request.output, absent)) {
    fail("cannot write {}: that is the program itself, whose comments would be lost",
         request.output);
  }
  save_program(request.output, program);
}

}  // namespace texc::cli
