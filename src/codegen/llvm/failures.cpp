#include "codegen/llvm/failures.h"

#include <llvm/Support/ErrorHandling.h>

#include <mutex>
#include <new>
#include <string>

#include "base/diagnostics.h"
#include "base/entry_point.h"

namespace texc::codegen {

void enter_llvm() {
  // Several times what setting up LLVM and compiling a usual kernel take.
  constexpr std::size_t headroom_bytes = std::size_t{8} << 20U;
  require_memory(headroom_bytes);

  static std::once_flag installed;
  std::call_once(installed, [] {
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
    llvm::install_fatal_error_handler(
        [](void*, const char* reason, bool) { bug(std::string("LLVM gives up: ") + reason); });
  });
}

}  // namespace texc::codegen
