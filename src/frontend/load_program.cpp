#include "frontend/input_file.h"
#include "texc/program.h"

namespace texc {

Program load_program(const std::string& path) {
  return parse_program(InputFile(path).read_rest(), path);
}

}  // namespace texc
