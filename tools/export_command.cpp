#include "commands.h"
#include "setup.h"
#include "texc/onnx.h"

namespace texc::cli {

void export_command(Request request) {
  const Program program = load_checked(request);
  save_onnx(request.output, program, request.sizes);
}

}  // namespace texc::cli
