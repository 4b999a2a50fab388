// Saved kernels as files.

#include "base/entry_point.h"
#include "frontend/input_file.h"
#include "frontend/output_files.h"
#include "texc/error.h"
#include "texc/saved.h"

namespace texc {

void save_kernel(const std::string& path, const Kernel& kernel) {
  const std::string bytes = serialize(kernel);
  write_all_or_none({{path, {bytes}}});
}

Kernel load_kernel(const std::string& path) {
  return reporting_memory([&] {
    const std::string bytes = InputFile(path).read_rest();
    const SourceScope scope({path});
    return deserialize(bytes);
  });
}

}  // namespace texc
