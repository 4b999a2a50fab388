#include "base/entry_point.h"
#include "frontend/file_kinds.h"
#include "frontend/input_file.h"
#include "texc/onnx.h"
#include "texc/program.h"

namespace texc {

Program load_program(const std::string& path) {
  return reporting_memory([&] {
    return is_onnx_file(path) ? load_onnx(path) : parse_program(InputFile(path).read_rest(), path);
  });
}

}  // namespace texc
